// Serves terminals: plain ones with the user's shell, and those of worksheets.
import which from "which";
import { Refusal } from "../../protocol/errors.ts";
import type { Router } from "../../protocol/methods.ts";
import { requirePrimary } from "../../sessions/roots.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { shellEnvironment } from "./environment.ts";
import { ScreenFeed, withoutReplies } from "./screen-feed.ts";
import type { Terminal } from "./terminal.ts";

/** Serves the terminal methods, and returns a function that lists the plain terminals, of one session or of all. */
export function serveTerminals(
  router: Router,
  sessions: Sessions,
  ofWorksheet: (id: string) => Terminal | undefined,
): (session?: string) => Terminal[] {
  const plain = new Map<string, { session: string; terminal: Terminal }>();

  const list = (id?: string) =>
    [...plain.values()].flatMap(({ session, terminal }) => (session === (id ?? session) ? [terminal] : []));

  function terminalOf(id: string): Terminal {
    const terminal = plain.get(id)?.terminal ?? ofWorksheet(id);
    if (!terminal) throw new Refusal("That terminal has closed.");
    return terminal;
  }

  router.handle("terminal.open", async ({ session, size, launch: { env } }) => {
    const { Terminal } = await import("./terminal.ts");
    const { record } = sessions.find(session);
    requirePrimary(record);
    const file = await which(env.SHELL || "bash", { path: env.PATH, nothrow: true });
    if (!file)
      throw new Refusal(`The shell ${env.SHELL || "bash"} was not found. Set SHELL and run \`awb desk\` again.`);
    const terminal = new Terminal({ file, args: [], cwd: record.cwd, size, env: shellEnvironment(env) });
    plain.set(terminal.id, { session: record.id, terminal });
    terminal.once("exit", (status) => {
      plain.delete(terminal.id);
      router.broadcast("terminal.exited", { terminal: terminal.id, status });
    });
    return { terminal: terminal.id };
  });
  router.handle("terminal.list", ({ session }) => list(sessions.find(session).id).map(({ id }) => id));
  router.handle("terminal.programs", ({ terminal }) => plain.get(terminal)?.terminal.programs() ?? []);
  router.handle("terminal.close", async ({ terminal }) => {
    await plain.get(terminal)?.terminal.end();
    return null;
  });

  router.handle("terminal.attach", ({ terminal: id, size, scrollback }, peer) => {
    terminalOf(id).resize(size);
    peer.hold(`terminal:${id}`, new ScreenFeed(terminalOf(id), peer, scrollback));
    return null;
  });
  router.handle("terminal.detach", ({ terminal }, peer) => {
    peer.drop(`terminal:${terminal}`);
    return null;
  });
  router.handle("terminal.write", ({ terminal, data }) => {
    const target = terminalOf(terminal);
    // The client's terminal may not know yet that the program which asked for focus reports has left.
    const isFocusReport = data === "\x1b[I" || data === "\x1b[O";
    if (!isFocusReport || target.screen.modes.sendFocusMode) target.write(withoutReplies(data));
    return null;
  });
  router.handle("terminal.resize", ({ terminal, size }) => {
    terminalOf(terminal).resize(size);
    return null;
  });

  sessions.on("deleted", ({ id }) => {
    for (const terminal of list(id)) void terminal.end();
  });
  return list;
}
