import "./styles/base.css";
import "./styles/lanes.css";
import "./styles/conversation.css";
import "./styles/code.css";
import "./styles/panel.css";
import "./styles/inbox.css";
import { createRoot } from "react-dom/client";
import { messageOf } from "../src/protocol/errors.ts";
import { App } from "./app.tsx";
import { on, start, useConnection } from "./daemon/connection.ts";
import { notify, useProgress } from "./state/notices.ts";
import { keepFocus } from "./ui/focus.ts";

// Every action that fails is shown as an error here, so event handlers need not catch.
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  notify(messageOf(event.reason), "error");
});

on("work.progress", ({ text }) => useProgress.setState({ text }));
useConnection.subscribe(() => useProgress.setState({ text: undefined }));

createRoot(document.getElementById("desk") as HTMLElement).render(<App />);
keepFocus();
start();
