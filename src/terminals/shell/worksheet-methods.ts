// Serves worksheets and their terminals.
import { createReadStream, statSync } from "node:fs";
import { text as readText } from "node:stream/consumers";
import { Refusal } from "../../protocol/errors.ts";
import type { Router } from "../../protocol/methods.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { serveTerminals } from "./terminal-methods.ts";
import { WorksheetView } from "./view.ts";
import type { Worksheet } from "./worksheet.ts";

const KEYS = { interrupt: "\x03", suspend: "\x1a", "end-of-input": "\x04" };

const MAX_INLINE_BYTES = 4 * 2 ** 20;

async function endOf(path: string): Promise<string> {
  const start = Math.max(0, statSync(path).size - MAX_INLINE_BYTES);
  const text = await readText(createReadStream(path, { start }));
  return start > 0 ? `[Only the last 4 MB are shown.]\n${text.slice(text.indexOf("\n") + 1)}` : text;
}

export interface Shells {
  anyBusy(): boolean;
  /** Counts the plain terminals that were opened for a session. */
  terminalsOf(session: string): number;
  endAll(): Promise<unknown>;
}

export function serveShells(router: Router, sessions: Sessions): Shells {
  const all = new Map<string, Worksheet>();
  const plain = serveTerminals(
    router,
    sessions,
    (id) => all.values().find((each) => each.terminal?.id === id)?.terminal,
  );

  function find(id: string): Worksheet {
    const worksheet = all.get(id);
    if (!worksheet) throw new Refusal("That worksheet has ended. Open it again.");
    return worksheet;
  }

  async function end(worksheet: Worksheet): Promise<void> {
    if (all.delete(worksheet.id)) await worksheet.end();
  }

  router.handle("worksheet.open", async ({ session: ref, ...options }, peer) => {
    // The terminal emulator is loaded on demand, because it is slow to load and many daemons never need it.
    const { Worksheet } = await import("./worksheet.ts");
    const { id: session, cwd } = sessions.find(ref).info();
    // A worksheet that nobody has open is reused, so that a restarted Neovim finds the build that it left running.
    const unattended = [...all.values()].filter(({ directory, isOpen }) => directory === cwd && !isOpen);
    const worksheet =
      all.values().find((each) => each.session === session) ??
      unattended.findLast(({ isBusy }) => isBusy) ??
      unattended.at(-1) ??
      new Worksheet(session, cwd);
    worksheet.session = session;
    all.set(worksheet.id, worksheet);
    const view = new WorksheetView(worksheet, peer, () => {
      if (!worksheet.isOpen && !worksheet.wasUsed) void end(worksheet);
    });
    peer.hold(`worksheet:${worksheet.id}`, view);
    worksheet.startAhead(options);
    return view.opening;
  });

  router.handle("worksheet.close", ({ worksheet }, peer) => {
    peer.drop(`worksheet:${worksheet}`);
    return null;
  });
  router.handle("worksheet.end", ({ worksheet }) => end(find(worksheet)).then(() => null));
  router.handle("worksheet.enter", (params) => find(params.worksheet).enter(params));
  router.handle("worksheet.press", async ({ worksheet, key }) => {
    await find(worksheet).press(KEYS[key]);
    return null;
  });
  router.handle("worksheet.complete", ({ worksheet, text }) => find(worksheet).complete(text));
  router.handle("worksheet.output", async ({ worksheet, cell, inline }) => {
    const path = await find(worksheet).cells.find(cell).export();
    return { path, text: inline ? await endOf(path) : undefined };
  });
  router.handle("worksheet.quote", ({ worksheet, cell }) => find(worksheet).cells.find(cell).quote());

  return {
    terminalsOf: (session) => plain(session).length,
    anyBusy: () => plain().length > 0 || all.values().some(({ isBusy }) => isBusy),
    endAll: () => Promise.all([...all.values().map(end), ...plain().map((terminal) => terminal.end())]),
  };
}
