// Runs the programs that tell the user: the desktop's notifier and `notify.command`. Nothing waits for them.
import { spawn } from "node:child_process";
import { homedir } from "node:os";
import { log } from "../../platform/log.ts";
import { withHome } from "../../platform/paths.ts";
import type { Banner } from "../../protocol/notifications.ts";
import type { Launch } from "../../protocol/sessions.ts";
import { type News, sentenceOf } from "./news.ts";

const LIMIT_MS = 30_000;
const MAX_LOGGED_CHARACTERS = 500;

/** These name the desktop that the user is at. The daemon's own may be those of an earlier login. */
const DESKTOP_VARIABLES = ["DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR"];

/** Resolves with whether the program succeeded. A failure is logged, and a program that hangs is ended with its children. */
function run([command = "", ...args]: string[], input: string, clientEnv: Launch["env"]): Promise<boolean> {
  const desktop = Object.entries(clientEnv).filter(([name]) => DESKTOP_VARIABLES.includes(name));
  const env = { ...process.env, ...Object.fromEntries(desktop) };
  return new Promise<string | undefined>((resolve) => {
    const child = spawn(withHome(command), args, {
      env,
      cwd: homedir(),
      detached: true,
      stdio: ["pipe", "ignore", "pipe"],
    });
    let complaint = "";
    const timer = setTimeout(() => {
      complaint = `It was ended after ${LIMIT_MS / 1000} seconds.`;
      if (child.pid) process.kill(-child.pid, "SIGKILL");
    }, LIMIT_MS).unref();
    function end(problem?: string): void {
      clearTimeout(timer);
      resolve(problem);
    }
    child.on("error", ({ message }) => end(message));
    child.on("exit", (code, signal) => end(code === 0 ? undefined : `${signal ?? `exit code ${code}`}. ${complaint}`));
    child.stderr.on("data", (chunk) => (complaint = (complaint + chunk).slice(0, MAX_LOGGED_CHARACTERS)));
    // A program need not read its input.
    child.stdin.on("error", () => {}).end(input);
  })
    .catch(String)
    .then((problem) => {
      if (problem) log(`the notifier ${command} failed: ${problem.trim()}`);
      return !problem;
    });
}

export function notifyDesktop({ title, body }: Banner, clientEnv: Launch["env"]): Promise<boolean> {
  if (process.platform === "darwin") {
    const script = ["on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run"];
    return run(["osascript", ...script.flatMap((line) => ["-e", line]), "--", title, body], "", clientEnv);
  }
  // notify-send reads backslash escapes in the body, and the desktop then reads it as markup.
  const text = body.replaceAll("\\", "\\\\").replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  return run(["notify-send", "--app-name=Agent Workbench", "--", title, text], "", clientEnv);
}

export function notifyCommand(command: string[], news: News, clientEnv: Launch["env"]): Promise<boolean> {
  return run(command, `${JSON.stringify({ ...news, title: sentenceOf(news) })}\n`, clientEnv);
}
