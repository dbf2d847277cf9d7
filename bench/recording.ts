// Times what recording changes costs, against bare pi, and how long a rewind or merge holds up other clients.
//
//   scripts/bench recording [RUNS] [inferred]
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../src/cli/client/client.ts";
import { connectIfRunning } from "../src/cli/client/connect.ts";
import type { Step } from "../src/cli/demo/scripted-model.ts";
import { awbCommand } from "../src/platform/install.ts";
import { allPids, environmentOf } from "../src/platform/procfs.ts";
import { createScratch } from "../test/support/scratch.ts";
import { isStandby } from "../test/support/standby.ts";
import { median, mediansOf, megabytesOf, printHeader, printRow, timed } from "./figures.ts";

const [FILES, REWRITTEN, MERGED] = [20_000, 10_000, 2000];
/** How long to wait after each of our turns, while the daemon loads a spare observer and a standby pi, which would slow the baseline. */
const REST_MS = 1500;
const runs = Number(process.argv[2] ?? 5);
const scratch = await createScratch();
const { project, env } = scratch;
const launch = { env };
const nameOf = (n: number) => `${n < REWRITTEN ? "first" : "second"}/module${Math.floor(n / 100)}/file${n}.ts`;
const calling = (name: string, args: object): Step => ({ tools: [{ name, args }] });
const sh = (script: string, cwd = project) => execFileSync("sh", ["-ec", script], { cwd, env }).toString();

async function check(ran: Promise<{ code: number; stdout: string; stderr: string }>): Promise<string> {
  const { code, stdout, stderr } = await ran;
  if (code !== 0) throw new Error(stderr);
  return stdout;
}

let scripts = 0;
function promptFor(steps: Step[]): string {
  scratch.script(`s${++scripts}`, steps);
  return `play:s${scripts}`;
}
const bare = (steps: Step[], cwd = project) =>
  check(scratch.exec("sh", ["-c", 'exec pi -p "$0" < /dev/null', promptFor(steps)], { cwd }));
async function ours(steps: Step[], args: string[] = [], cwd = project): Promise<string> {
  const words = ["run", promptFor(steps), "--allow", "write,shell", "--json", ...args];
  return JSON.parse(await check(scratch.exec(awbCommand, words, { cwd }))).id;
}

let edited = 0;
function everydayTurn(): Step[] {
  return Array.from({ length: 10 }, () => {
    const path = nameOf(REWRITTEN + edited++);
    return [
      calling("read", { path }),
      calling("edit", { path, edits: [{ oldText: "// top", newText: "// edited" }] }),
      calling("bash", { command: `echo '// checked' >> ${path}` }),
    ];
  }).flat();
}

/** Prints the time of an everyday turn. `prepare` runs untimed before each pair of turns, and names their folder. */
async function everydayRow(name: string, args: string[] = [], prepare?: () => Promise<string>): Promise<void> {
  const [base, own]: [number[], number[]] = [[], []];
  for (let run = 0; run < 3 * runs; run++) {
    const cwd = await prepare?.();
    await sleep(REST_MS);
    base.push(await timed(() => bare(everydayTurn(), cwd)));
    own.push(await timed(() => ours(everydayTurn(), args, cwd)));
  }
  printRow(`${name} (ms)`, median(base), median(own));
}

async function restartDaemon(): Promise<string> {
  await scratch.awb("kill-server");
  await scratch.awb("ls");
  return project;
}

async function changeEnvironment(): Promise<string> {
  env.CLIENT = `${scripts}`;
  return project;
}

/** Returns the proportional set size of the daemon's standby pi, in MB. */
function standbyMemory(): number {
  const isOurs = (pid: number) => environmentOf(pid).includes(`HOME=${env.HOME}`);
  return megabytesOf(allPids().find((pid) => isOurs(pid) && isStandby(pid)) as number);
}

let copies = 0;
async function copyRepository(): Promise<string> {
  const copy = join(scratch.root, `copy${++copies}`);
  await check(scratch.exec("sh", ["-c", 'cp -a . "$0" && sync', copy]));
  return copy;
}

/** Prints the time of a command, which it measures itself, and of its whole turn, in bare pi and in ours. */
async function commandRows(name: string, command: string): Promise<void> {
  const steps = [calling("bash", { command: `s=$(date +%s%N); ${command}; echo $(($(date +%s%N) - s)) > took` })];
  const took: [number[], number[]] = [[], []];
  const noting = (side: number[], run: () => Promise<unknown>) => () =>
    run().then(() => side.push(Number(readFileSync(join(project, "took"), "utf8")) / 1e6));
  const turn = await mediansOf(
    runs,
    noting(took[0], () => bare(steps)),
    noting(took[1], () => ours(steps)),
    REST_MS,
  );
  printRow(`A command that ${name} (ms)`, median(took[0]), median(took[1]));
  printRow("The whole turn around it (ms)", ...turn);
}

/** Measures the longest that one of another client's calls waits while `work` runs. */
async function longestWait(client: Client, work: () => Promise<unknown>): Promise<{ wait: number; took: number }> {
  let [isRunning, wait] = [true, 0];
  const working = timed(work).finally(() => {
    isRunning = false;
  });
  for (; isRunning; await sleep(2)) wait = Math.max(wait, await timed(() => client.call("daemon.status", {})));
  return { wait, took: await working };
}

try {
  const recording = { observe: process.argv[3] !== "inferred" };
  scratch.config(JSON.stringify({ recording }));
  for (let n = 0; n < FILES; n++) {
    mkdirSync(dirname(join(project, nameOf(n))), { recursive: true });
    writeFileSync(join(project, nameOf(n)), `// top\n${`export const value${n} = ${n};\n`.repeat(20)}// end a\n`);
  }
  sh("git init -q; git add .; git -c user.name=bench -c user.email=bench@example.com -c gc.auto=0 commit -qm all");
  // These fill Node's and pi's compile caches, which happens once for each installation.
  await bare([]);
  await ours([]);

  printHeader(`${FILES} files, median of ${3 * runs} turns or ${runs} commands; against bare pi`);
  await everydayRow("A turn of 10 reads, 10 edits and 10 commands, in a new session");
  await everydayRow("The same, as the first in its repository", [], copyRepository);
  await everydayRow("The same, in a session whose agent runs", ["--session", await ours([])]);
  const standby = recording.observe ? standbyMemory() : 0;
  scratch.config(JSON.stringify({ recording, agents: { pi: { command: "pi" } } }));
  await everydayRow("The same, in a new session with the user's own pi");
  scratch.config(JSON.stringify({ recording }));
  await everydayRow("The same, from a new environment, so with no standby", [], changeEnvironment);
  await everydayRow("The same, as the first of a daemon", [], restartDaemon);
  await commandRows("reads every file ten times", "for n in 0 1 2 3 4 5 6 7 8 9; do grep -r absent first second; done");
  const rewrite = (folders: string) => `find ${folders} -type f | xargs sed -i '$s/$/a/'`;
  await commandRows(`rewrites ${REWRITTEN} files`, rewrite("first"));

  console.log(`\nThe standby pi took ${standby.toFixed(0)} MB.`);

  const reach = async () => (await connectIfRunning(join(scratch.state, "daemon.json"))) as Client;
  const [worker, other] = [await reach(), await reach()];
  const session = await ours([calling("bash", { command: rewrite("first") })]);
  sh("git checkout -q .");
  const modules = Array.from({ length: MERGED / 100 }, (_, n) => `second/module${150 + n}`).join(" ");
  const worktree = await ours([calling("bash", { command: rewrite(modules) })], ["--worktree"]);
  const again = await ours([calling("bash", { command: rewrite("first") })], ["--session", session]);
  sh(`find ${modules} -type f | xargs sed -i 's,// top,// mine,'`);

  const idle = await longestWait(other, () => sleep(3000));
  const jobs = {
    [`rewind of ${REWRITTEN} files`]: () => worker.call("rewind.to", { session: again, turn: 2, apply: true }),
    "undo of it": () => worker.call("rewind.undo", { session: again, apply: true }),
    [`merge of ${MERGED} files that both sides changed`]: () =>
      worker.call("worktree.merge", { session: worktree, apply: true, launch }),
  };
  console.log(
    "\n| Another client's longest wait during the | Idle (ms) | Meanwhile (ms) | Files | The job (s) |\n|---|---|---|---|---|",
  );
  for (const [name, job] of Object.entries(jobs)) {
    let files = 0;
    const { wait, took } = await longestWait(other, async () => {
      files = (await job()).files.length;
    });
    console.log(`| ${name} | ${idle.wait.toFixed(0)} | ${wait.toFixed(0)} | ${files} | ${(took / 1000).toFixed(1)} |`);
  }
  for (const client of [worker, other]) client.close();

  const big = Array.from({ length: 90_000 }, (_, n) => `line ${n};\n`).join("");
  scratch.write("big.txt", big);
  const used = () => Number.parseInt(sh(`du -sk ${scratch.state}`), 10) / 1024;
  const before = used();
  const edits = Array.from({ length: 200 }, (_, n) => ({
    name: "edit",
    args: { path: "big.txt", edits: [{ oldText: `line ${400 * n};`, newText: "edited" }] },
  }));
  await ours([{ tools: edits }]);
  console.log(
    `\n200 one-line edits of a ${(big.length / 1e6).toFixed(1)} MB file added ${(used() - before).toFixed(1)} MB.`,
  );
} finally {
  await scratch.remove();
}
