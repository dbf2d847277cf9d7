// Times seeking in a timeline, importing a Claude Code transcript, and searching.
//
//   scripts/bench history [MEGABYTES]
import { appendFileSync, createReadStream, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Client } from "../src/cli/client/client.ts";
import { connectIfRunning } from "../src/cli/client/connect.ts";
import { splitLines } from "../src/platform/json-lines.ts";
import { claudeRows } from "../test/support/claude-transcript.ts";
import { section } from "../test/support/saved-session.ts";
import { createScratch, ROOT, type Scratch } from "../test/support/scratch.ts";
import { median, medianOf, mediansOf, printHeader, printRow, timed } from "./figures.ts";
import { inNeovim } from "./neovim.ts";

const [megabytes = 200] = process.argv.slice(2).map(Number);
const STEPS_A_TURN = 5;
const BLOCKS_A_TURN = STEPS_A_TURN + 3;

const lines = (count: number, line: (n: number) => string) =>
  Array.from({ length: count }, (_, n) => `${line(n)}\n`).join("");

/** Writes turns until `isDone`. `bookkeeping` is how many bytes of Claude Code's own rows each has. */
function writeTranscript(scratch: Scratch, isDone: (turns: number, bytes: number) => boolean, bookkeeping = 0): string {
  const rows = claudeRows(scratch.project);
  const file = scratch.write(`${rows.sessionId}.jsonl`, "");
  const own = lines(bookkeeping / 8 / 50, (n) => `"Rule ${n}": follow the project's conventions.`.padEnd(46));
  for (let turn = 0; !isDone(turn, statSync(file).size); turn++) {
    const source = lines(60, (n) => `export const value${n} = parse("case${turn}");`);
    const parts = [
      rows.prompt(`Fix case ${turn}`),
      ...Array.from({ length: own ? 8 : 0 }, () => rows.bookkeeping(own)),
      rows.read(`src/case${turn}.ts`, source),
      rows.call(
        "Grep",
        { pattern: `case${turn}` },
        lines(5, (n) => `src/case${turn}.ts:${n}`),
      ),
      rows.bash(
        `npm test -- case${turn}`,
        lines(30, (n) => `\x1b[32mok\x1b[0m ${n} - parses row ${n} of case ${turn}`),
      ),
      rows.edit(`src/case${turn}.ts`, source.split("\n")[1] ?? "", "// fixed", source),
      rows.bash("git status --short", ` M src/case${turn}.ts\n`),
      rows.answer(section(turn)),
    ];
    appendFileSync(file, parts.join(""));
  }
  return file;
}

async function inScratch<T>(work: (scratch: Scratch, client: Client) => Promise<T>): Promise<T> {
  const scratch = await createScratch();
  try {
    await scratch.awb("requests");
    return await work(scratch, (await connectIfRunning(join(scratch.state, "daemon.json"))) as Client);
  } finally {
    await scratch.remove();
  }
}

function seeking(steps: number): Promise<number> {
  return inScratch(async (scratch, client) => {
    await client.call("sessions.watch", { file: writeTranscript(scratch, (turns) => turns * STEPS_A_TURN >= steps) });
    return median(await inNeovim<number[]>(scratch, "timeline", { plugin: ROOT, steps, seeks: 100 }));
  });
}

function importing(name: string, bookkeeping: number): Promise<void> {
  return inScratch(async (scratch, client) => {
    const file = writeTranscript(scratch, (_, bytes) => bytes >= megabytes * 2 ** 20, bookkeeping);
    const parsing = await medianOf(3, async () => {
      const feed = splitLines(2 ** 30, { line: (line) => void JSON.parse(line), overflow() {} });
      for await (const chunk of createReadStream(file)) feed(chunk);
    });
    const { pid } = await client.call("daemon.status", {});
    const peak = () => Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024;
    const before = peak();
    let took: number | undefined;
    let slowest = 0;
    const watching = timed(() => client.call("sessions.watch", { file })).then((ms) => {
      took = ms;
    });
    while (took === undefined) slowest = Math.max(slowest, await timed(() => client.call("requests.list", {})));
    await watching;
    printRow(`Importing ${megabytes} MB, ${name} (ms); parsing its lines`, parsing, took);
    printRow("The slowest other call meanwhile (ms); the import", took, slowest);
    printRow("The daemon's peak memory (MB); before", before, peak());
  });
}

function searching(blocks: number): Promise<void> {
  return inScratch(async (scratch, client) => {
    const file = writeTranscript(scratch, (turns) => turns * BLOCKS_A_TURN >= blocks);
    await client.call("sessions.watch", { file });
    const launch = { env: scratch.env };
    const indexing = await timed(() => client.call("search.query", { text: "anything", launch }));
    for (const text of ["case7777", "of case 4242", "parses", "no such words"]) {
      const [ripgrep, own] = await mediansOf(
        5,
        () => scratch.exec("rg", ["-iFc", text, file]),
        () => client.call("search.query", { text, launch }),
      );
      printRow(`Searching ${blocks} blocks for "${text}" (ms); ripgrep`, ripgrep, own);
      if (text === "case7777") printRow("Indexing them, once (ms); ripgrep", ripgrep, indexing);
    }
  });
}

printHeader();
printRow("A seek among 5000 steps (ms); among 50", await seeking(50), await seeking(5000));
await importing("three quarters bookkeeping", 48_000);
await importing("all conversation", 0);
await searching(100_000);
