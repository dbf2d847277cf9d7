import "./styles/base.css";
import "./styles/lanes.css";
import "./styles/conversation.css";
import "./styles/code.css";
import "./styles/panel.css";
import { createRoot } from "react-dom/client";
import { messageOf } from "../src/protocol/errors.ts";
import { App } from "./app.tsx";
import { start } from "./daemon/connection.ts";
import { notify } from "./ui/toasts.tsx";

// Every action that the daemon refuses is told here, so handlers need not catch.
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  notify(messageOf(event.reason), "error");
});

createRoot(document.getElementById("desk") as HTMLElement).render(<App />);
start();
