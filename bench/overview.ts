// Times moving in the overview among many stored and streaming sessions, and measures the memory of the whole set-up.
//
//   scripts/bench overview [STORED] [MOVES]
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { connectIfRunning } from "../src/cli/client/connect.ts";
import { savePiSession, section } from "../test/support/saved-session.ts";
import { createScratch, ROOT, type Scratch } from "../test/support/scratch.ts";
import { median, megabytesOf, printHeader, printRow } from "./figures.ts";
import { inNeovim } from "./neovim.ts";

const [stored = 1000, moves = 190] = process.argv.slice(2).map(Number);
const AGENTS = 10;
/** Memory is measured this long after the last agent has begun to stream. */
const SETTLE_MS = 10_000;
/** Each agent streams 800 characters a second, for longer than the benchmark runs. */
const STREAM = { text: Array.from({ length: 1000 }, (_, n) => section(n)).join(""), chunk: 16, delayMs: 20 };

interface Report {
  moves: { ms: number; name: string }[];
  opening: number;
  megabytes: number;
}

/** Lists these processes and all their descendants, each with its memory. Shared pages are divided among their users. */
function memoryOf(roots: number[]): { pid: number; command: string; megabytes: number }[] {
  const table = execFileSync("ps", ["-Aww", "-o", "pid=,ppid=,args="], { encoding: "utf8" });
  const rows = [...table.matchAll(/^ *(\d+) +(\d+) (.*)$/gm)];
  const under = (pid: number): number[] => [
    pid,
    ...rows.filter(([, , parent]) => Number(parent) === pid).flatMap(([, child]) => under(Number(child))),
  ];
  return roots.flatMap(under).map((pid) => ({
    pid,
    command: rows.find(([, own]) => Number(own) === pid)?.[3] ?? "",
    megabytes: megabytesOf(pid),
  }));
}

const total = (processes: { megabytes: number }[]) => processes.reduce((sum, { megabytes }) => sum + megabytes, 0);

async function inScratch<T>(work: (scratch: Scratch) => Promise<T>): Promise<T> {
  const scratch = await createScratch();
  scratch.script("stream", [STREAM]);
  try {
    return await work(scratch);
  } finally {
    await scratch.remove();
  }
}

function measure(idle: number, streaming: number) {
  return inScratch(async (scratch) => {
    for (let count = 0; count < idle; count++) savePiSession(scratch, 3);
    // The first search imports every saved session into the store.
    await scratch.awb("search", "END-OF-HISTORY");
    const client = await connectIfRunning(join(scratch.state, "daemon.json"));
    if (!client) throw new Error("The daemon did not start.");
    const listed = await client.call("sessions.overview", { limit: idle });
    if (listed.filter(({ turns }) => turns > 0).length < idle) throw new Error("Some sessions were not stored.");
    for (const [index, { id }] of listed.slice(0, 200).entries())
      await client.call("sessions.rename", { session: id, name: `idle-${index}` });
    for (let index = 0; index < streaming; index++)
      await scratch.awb("run", "play:stream", "--detach", "--name", `streaming-${index}`);
    await scratch.modelCalled(streaming);
    await sleep(streaming && SETTLE_MS);
    const { pid } = await client.call("daemon.status", {});
    const processes = memoryOf([pid]);
    const report = await inNeovim<Report>(scratch, "overview", { plugin: ROOT, moves, rows: AGENTS + streaming });
    if ((await client.call("overview.count", {})).working < streaming) throw new Error("A stream ended too soon.");
    client.close();
    return { ...report, processes };
  });
}

function bareAgents(): Promise<number> {
  return inScratch(async ({ project, env, modelCalled }) => {
    const start = () => spawn("pi", ["-p", "play:stream"], { cwd: project, env, stdio: "ignore" });
    const agents = Array.from({ length: AGENTS }, start);
    await modelCalled(AGENTS);
    await sleep(SETTLE_MS);
    const megabytes = total(memoryOf(agents.flatMap(({ pid }) => pid ?? [])));
    await Promise.all(agents.map((agent) => agent.kill("SIGKILL") && once(agent, "exit")));
    return megabytes;
  });
}

const [few, many, bare] = [await measure(AGENTS, 0), await measure(stored, AGENTS), await bareAgents()];
const timesOf = (report: Report, kind = "") =>
  report.moves.filter(({ name }) => name.startsWith(kind)).map(({ ms }) => ms);
const ninetieth = (times: number[]) => times.toSorted((a, b) => a - b)[Math.floor(times.length * 0.9)] ?? Number.NaN;

printHeader(`${stored} stored sessions and ${AGENTS} streaming, compared with ${AGENTS} idle ones`);
printRow("From a key to the next preview, median (ms)", median(timesOf(few)), median(timesOf(many)));
printRow("The same, onto a streaming session (ms)", median(timesOf(few)), median(timesOf(many, "streaming")));
printRow("The same, onto a stored session (ms)", median(timesOf(few)), median(timesOf(many, "idle")));
printRow("The 90th percentile of all moves (ms)", ninetieth(timesOf(few)), ninetieth(timesOf(many)));
printRow("Opening the overview (ms)", few.opening, many.opening);
printRow(
  "Memory of everything, Neovim included (MB); the same agents run bare",
  bare,
  total(many.processes) + many.megabytes,
);
const [daemon, ...children] = many.processes;
const observers = total(children.filter(({ command }) => command.includes("observer.cjs")));
const parts = {
  agents: total(children) - observers,
  observers,
  daemon: daemon?.megabytes ?? 0,
  Neovim: many.megabytes,
};
const shares = Object.entries(parts).map(([name, megabytes]) => `${name} ${Math.round(megabytes)} MB`);
console.log(`\nThe memory by part: ${shares.join(", ")}.`);
