// Times the merge and the removal of a worktree against git's own, and how long another client waits meanwhile.
//
//   scripts/bench worktree-merge [FILES] [CHANGED] [RUNS]
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../src/cli/client/client.ts";
import { connectIfRunning } from "../src/cli/client/connect.ts";
import { createScratch } from "../test/support/scratch.ts";
import { median, printHeader, printRow, timed } from "./figures.ts";

const [files = 20_000, changed = 2000, runs = 3] = process.argv.slice(2).map(Number);
const LINES = 40;

const scratch = await createScratch();
try {
  async function sh(script: string, cwd = scratch.project): Promise<string> {
    const { code, stdout, stderr } = await scratch.exec("sh", ["-ec", script], { cwd });
    if (code !== 0) throw new Error(`${script}: ${stderr}`);
    return stdout;
  }
  const nameOf = (index: number) => `src/part${index % 200}/file${index}.ts`;
  for (let index = 0; index < files; index++) {
    const rows = Array.from({ length: LINES }, (_, row) => `export const value${row} = compute(${index}, ${row});\n`);
    scratch.write(nameOf(index), rows.join(""));
  }
  const step = Math.floor(files / changed);
  scratch.write("changed", Array.from({ length: changed }, (_, at) => `${nameOf(at * step + (at % step))}\n`).join(""));
  await sh(`git config --global user.name t; git config --global user.email t@example.com; git config --global gc.auto 0
    git init -qb main; git add -A; git commit -qm Start; git tag start; git gc -q`);

  await scratch.awb("requests");
  const connect = async () => (await connectIfRunning(join(scratch.state, "daemon.json"))) as Client;
  const [client, other] = [await connect(), await connect()];
  const launch = { env: scratch.env };
  const { pid } = JSON.parse(readFileSync(join(scratch.state, "daemon.json"), "utf8"));
  /** The CPU time of a process and of the children that it has waited for, in milliseconds. */
  function cpuOf(process: number | "self", ownToo: boolean): number {
    const fields = readFileSync(`/proc/${process}/stat`, "utf8").split(") ")[1]?.split(" ") ?? [];
    return 10 * fields.slice(ownToo ? 11 : 13, 15).reduce((sum, ticks) => sum + Number(ticks), 0);
  }

  /** Returns the longest that another client waited for an answer while `work` ran. */
  async function longestWait(work: Promise<unknown>): Promise<number> {
    let [longest, isDone] = [0, false];
    const ended = work.finally(() => {
      isDone = true;
    });
    while (!isDone) {
      longest = Math.max(longest, await timed(() => other.call("requests.list", {})));
      await sleep(5);
    }
    await ended;
    return longest;
  }

  const rows = new Map<string, [number[], number[]]>();
  function add(name: string, side: 0 | 1, value: number): void {
    rows.set(name, rows.get(name) ?? [[], []]);
    rows.get(name)?.[side].push(value);
  }
  async function ofGit(name: string, script: string): Promise<void> {
    const cpu = cpuOf("self", false);
    add(`${name} (ms)`, 0, await timed(() => sh(script)));
    add(`${name}, CPU (ms)`, 0, cpuOf("self", false) - cpu);
    add(`${name}: another client's longest wait (ms); when idle`, 0, await longestWait(sleep(1000)));
  }
  async function ofOurs(name: string, work: () => Promise<boolean>): Promise<void> {
    const cpu = cpuOf(pid, true);
    const time = timed(async () => (await work()) || Promise.reject(new Error(`${name} was refused.`)));
    add(`${name}: another client's longest wait (ms); when idle`, 1, await longestWait(time));
    add(`${name} (ms)`, 1, await time);
    add(`${name}, CPU (ms)`, 1, cpuOf(pid, true) - cpu);
  }

  for (let run = 0; run < runs; run++) {
    for (const isShared of [false, true]) {
      const title = isShared ? "Merge, both sides changed the files" : "Merge, only the worktree changed them";
      const change = (line: number, word: string) =>
        `xargs sed -i '${line}s/compute/${word}${run}${isShared}/' < changed`;
      const plain = join(scratch.root, "plain");
      await sh(`git reset -q --hard start; git worktree add -q -B plain ${plain} start`);
      await sh(`${change(3, "agent")}; git commit -qam Agent`, plain);
      scratch.script("work", [{ tools: [{ name: "bash", args: { command: change(3, "agent") } }] }]);
      const { id: session } = await scratch.json("run", "play:work", "--worktree", "--allow", "shell,write");
      if (isShared) await sh(`${change(LINES - 3, "user")}; git commit -qam User`);
      const head = await sh("git rev-parse HEAD; sync");

      await ofGit(title, "git merge -q --no-edit plain");
      const expected = await sh("git diff start | cksum");
      await sh(`git reset -q --hard ${head}sleep 1; git status; sync`);
      await ofOurs(title, async () => (await client.call("worktree.merge", { session, launch, apply: true })).applied);
      if ((await sh("git diff start | cksum; sync")) !== expected) throw new Error("The merge differs from git's.");

      await ofGit("Removal", `git worktree remove ${plain}`);
      await ofOurs("Removal", async () => (await client.call("worktree.remove", { session, launch })).removed);
    }
  }
  // A removal ends the agent, whose whole life then counts as the CPU time of that moment.
  rows.delete("Removal, CPU (ms)");
  printHeader(`${files} files, ${changed} changed, median of ${runs}; \`git merge\` or \`git worktree remove\``);
  for (const [name, [base, own]] of rows) printRow(name, median(base), median(own));
  client.close();
  other.close();
} finally {
  await scratch.remove();
}
