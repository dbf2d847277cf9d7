// The daemon at scale: many stored sessions, standing idle, and many sessions streaming at once.
//
//   scripts/bench daemon [STORED] [STREAMING]
import assert from "node:assert";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../src/cli/client/client.ts";
import { connectIfRunning } from "../src/cli/client/connect.ts";
import { savePiSession, section } from "../test/support/saved-session.ts";
import { createScratch } from "../test/support/scratch.ts";
import { mediansOf, printHeader, printRow, timed } from "./figures.ts";

const [stored = 1000, streaming = 20] = process.argv.slice(2).map(Number);
const IDLE_MS = 30_000;
const MS_A_TICK = 10;

const megabytesOf = (pid: number) =>
  Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024;
function cpuMsOf(pid: number): number {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1]?.split(" ").slice(11, 13) ?? [];
  return (Number(user) + Number(system)) * MS_A_TICK;
}

const scratch = await createScratch();
try {
  const launch = { env: scratch.env };
  async function restart(): Promise<Client> {
    await scratch.awb("kill-server");
    await scratch.awb("ls");
    return (await connectIfRunning(join(scratch.state, "daemon.json"))) as Client;
  }

  async function atRest(what: string): Promise<void> {
    const client = await restart();
    const bare = () => scratch.exec("node", ["-e", "0"]);
    printRow(`\`awb ls\` with ${what} (ms); \`node -e 0\``, ...(await mediansOf(21, bare, () => scratch.awb("ls"))));
    const { pid, agents } = await client.call("daemon.status", {});
    assert.equal(agents, 0);
    await sleep(IDLE_MS);
    const before = cpuMsOf(pid);
    await sleep(IDLE_MS);
    printRow("The daemon's memory after a minute idle (MB); the budget", 80, megabytesOf(pid));
    printRow("Its CPU in the second half of that minute (ms); the time", IDLE_MS, cpuMsOf(pid) - before);
  }

  /** Times `count` sessions streaming at once, and throws unless a subscriber gets each answer whole and in order. */
  async function stream(count: number): Promise<number> {
    const client = await restart();
    const sessions = new Map<string, { answer: string; seen: string; ended: PromiseWithResolvers<void> }>();
    client.on("blocks.changed", ({ session, changes }) => {
      const own = sessions.get(session);
      assert(own);
      for (const change of changes) {
        if (change.op === "append") own.seen += change.text;
        else if (change.op === "put" && change.block.kind === "end") own.ended.resolve();
        else if (change.op === "put" && change.block.kind === "answer" && !change.block.done)
          own.seen = change.block.text;
      }
    });
    for (let index = 0; index < count; index++) {
      const { id: session } = await client.call("sessions.create", { cwd: scratch.project });
      const answer = Array.from({ length: 50 }, (_, n) => section(index * 100 + n)).join("");
      scratch.script(session, [{ text: answer, chunk: 16, delayMs: 10 }]);
      sessions.set(session, { answer, seen: "", ended: Promise.withResolvers() });
      await client.call("sessions.subscribe", { session });
      await client.call("agent.choices", { session, launch });
    }
    const turns = () =>
      [...sessions].map(([session, { ended }]) =>
        client.call("sessions.prompt", { session, text: session, launch }).then(() => ended.promise),
      );
    const ms = await timed(() => Promise.all(turns()));
    for (const { answer, seen } of sessions.values()) assert.equal(seen, answer);
    return ms;
  }

  printHeader();
  for (let count = 0; count < 10; count++) savePiSession(scratch, 3);
  await atRest("10 sessions");
  for (let count = 10; count < stored; count++) savePiSession(scratch, 3);
  await scratch.awb("search", "takes them all into the store");
  await atRest(`${stored} sessions`);
  printRow(
    `${streaming} real sessions streaming 10 KB each, checked whole and in order (ms); one`,
    await stream(1),
    await stream(streaming),
  );
} finally {
  await scratch.remove();
}
