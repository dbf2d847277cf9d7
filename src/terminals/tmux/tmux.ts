// Drives the tmux server that holds all benches as windows. It shares neither socket nor settings with the user's own.
import { execFile, spawn } from "node:child_process";
import { hash } from "node:crypto";
import { once } from "node:events";
import { basename } from "node:path";
import { promisify } from "node:util";
import { findProgram } from "../../platform/find-program.ts";
import { pathWithTools } from "../../platform/install.ts";
import { stateDir } from "../../platform/paths.ts";
import { shellQuoted } from "../../platform/quoting.ts";
import { Refusal } from "../../protocol/errors.ts";

export const HOST_SESSION = "awb";
const SETTINGS = { mouse: "on", "focus-events": "on", "escape-time": "10", "default-terminal": "tmux-256color" };
/** These variables are not passed on, because tmux sets them for each pane. */
const PANES_OWN = ["TMUX", "TMUX_PANE", "TERM"];
/** Wraps a pane's program so that the pane goes on as a shell when the program ends. */
const THEN_SHELL = ["/bin/sh", "-c", 'trap : INT; "$@"; [ -x "$SHELL" ] || SHELL=/bin/sh; exec "$SHELL"', "sh"];

export const socketName = (): string => `awb-${hash("sha256", stateDir()).slice(0, 12)}`;

/** Escapes text for an argument in which tmux expands formats. */
const literal = (text: string) => text.replaceAll("#", "##");

function program(): string {
  const found = findProgram("tmux", pathWithTools());
  if (!found) throw new Refusal("Benches need tmux 3.0 or later on PATH. Install it.");
  return found;
}

async function tmux(commands: string[][], env: NodeJS.ProcessEnv = process.env): Promise<string[]> {
  // An argument that ends in a semicolon would end its command.
  const words = commands.flatMap((command) => [";", ...command.map((word) => word.replace(/;$/, "\\;"))]).slice(1);
  const running = promisify(execFile)(program(), ["-u", "-L", socketName(), "-f", "/dev/null", ...words], { env });
  const { stdout } = await running.catch((error) => {
    throw new Refusal(`tmux: ${String(error.stderr || error.message).trim()}`);
  });
  return stdout.split("\n").filter(Boolean);
}

/** Queries tmux. If its server is not running, the answer is empty. */
function ask(command: string[]): Promise<string[]> {
  program();
  return tmux([command]).catch(() => []);
}

/**
 * Returns the command for new panes. They inherit the first bench's environment, so each asks its window for its id.
 */
function ownBenchShell(): string {
  const script =
    'AWB_BENCH=$("$0" display-message -p -t "$TMUX_PANE" "#{@awb_bench}"); export AWB_BENCH; exec "$SHELL"';
  return shellQuoted(["exec", "/bin/sh", "-c", script, program()]);
}

export function benchIds(): Promise<string[]> {
  return ask(["list-windows", "-t", `=${HOST_SESSION}`, "-F", "#{@awb_bench}"]);
}

export interface WindowPlan {
  id: string;
  name: string;
  cwd: string;
  env: NodeJS.ProcessEnv;
  editor: string[];
  harness?: string[];
}

/**
 * Opens a bench's window. It is made in a session of its own and then moved, because only a new session takes the
 * caller's environment, and does so without showing its values on a command line.
 */
export async function openWindow({
  id,
  name,
  cwd,
  env,
  editor,
  harness,
}: WindowPlan): Promise<{ window: string; harnessPid?: number }> {
  const known = (await ask(["show-environment", "-g"])).map((row) => row.split("=", 1)[0] as string);
  const variables = [...new Set([...known, ...Object.keys(env)])].filter(
    (each) => /^\w+$/.test(each) && !PANES_OWN.includes(each),
  );
  const hasHost = (await ask(["list-sessions", "-F", "#{session_name}"])).includes(HOST_SESSION);
  const [temporary, place] = [`new-${id}`, ["-d", "-P", "-c", literal(cwd)]];
  const size = ["-x", `${process.stdout.columns || 200}`, "-y", `${(process.stdout.rows || 50) - 1}`];
  const [window = "", pid] = await tmux(
    [
      ["start-server"],
      ...Object.entries(SETTINGS).map((setting) => ["set-option", "-g", ...setting]),
      // This option is set with -q, because tmux before 3.2 lacks it.
      ["set-option", "-gq", "extended-keys", "on"],
      ["set-option", "-g", "default-command", ownBenchShell()],
      ["set-option", "-g", "update-environment", variables.join(" ")],
      [
        "new-session",
        ...place,
        ...size,
        "-F",
        "#{window_id}",
        "-s",
        temporary,
        "-n",
        literal(name),
        ...THEN_SHELL,
        ...editor,
      ],
      ["set-option", "-gu", "update-environment"],
      ["set-option", "-w", "-t", `=${temporary}:`, "@awb_bench", id],
      ...(harness
        ? [
            [
              "split-window",
              ...place,
              "-h",
              "-l",
              "40%",
              "-F",
              "#{pane_pid}",
              "-t",
              `=${temporary}:`,
              ...THEN_SHELL,
              ...harness,
            ],
          ]
        : []),
      hasHost
        ? ["move-window", "-d", "-s", `=${temporary}:`, "-t", `=${HOST_SESSION}:`]
        : ["rename-session", "-t", `=${temporary}`, HOST_SESSION],
    ],
    env,
  );
  return { window, harnessPid: pid ? Number(pid) : undefined };
}

export async function focusWindow(window: string): Promise<void> {
  await tmux([["select-window", "-t", window]]);
}

/** Attaches to the benches' tmux session, and resolves when the user detaches. Inside a bench it does nothing. */
export async function attach(): Promise<void> {
  if (basename(process.env.TMUX?.split(",")[0] ?? "") === socketName()) return;
  const args = ["-L", socketName(), "attach-session", "-t", `=${HOST_SESSION}`];
  await once(spawn(program(), args, { stdio: "inherit", env: { ...process.env, TMUX: undefined } }), "exit");
}
