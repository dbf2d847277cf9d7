// Times a snapshot after one edit against `git status`, in the same large repository.
//
//   scripts/bench snapshot [FILES] [RUNS]
import { execFileSync } from "node:child_process";
import { appendFileSync, mkdtempSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { SnapshotRepository } from "../src/changes/snapshots/repository.ts";
import { put } from "../test/support/scratch.ts";
import { median } from "./figures.ts";

const [files = 50_000, runs = 11] = process.argv.slice(2).map(Number);
const root = realpathSync(mkdtempSync(join(tmpdir(), "awb-bench-")));
const project = join(root, "project");
process.env = { PATH: process.env.PATH, HOME: root, AWB_HOME: join(root, "state") };
const git = (...args: string[]) => execFileSync("git", args, { cwd: project, env: process.env, maxBuffer: 2 ** 28 });
const pathOf = (n: number) => join(project, `package${n % 50}/module${n % 1000}/file${n}.ts`);

async function timed(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return Math.round(performance.now() - start);
}

try {
  for (let n = 0; n < files; n++) put(pathOf(n), `export const value${n} = ${n};\n`.repeat(20));
  // git compares the contents of files that are as new as its index, which would slow both sides down.
  await sleep(1100);
  git("init", "--quiet");
  git("-c", "core.bigFileThreshold=0", "add", ".");
  git(
    "-c",
    "user.name=bench",
    "-c",
    "user.email=bench@example.com",
    "-c",
    "gc.auto=0",
    "commit",
    "--quiet",
    "-m",
    "all",
  );

  const repository = new SnapshotRepository(project);
  const take = () => repository.take({ files: files + 1, bytes: 2 ** 30, seconds: 600 });
  const first = await timed(take);
  const times = { status: [] as number[], edited: [] as number[], unchanged: [] as number[] };
  for (let run = 0; run < runs; run++) {
    appendFileSync(pathOf(run), "// edited\n");
    times.status.push(await timed(() => git("status", "--porcelain")));
    times.edited.push(await timed(take));
    times.unchanged.push(await timed(take));
  }

  const status = median(times.status);
  console.log(`| ${files} files, median of ${runs} | git status | Snapshot | Ratio |\n|---|---|---|---|`);
  const rows = {
    "After one edit": median(times.edited),
    "With nothing changed": median(times.unchanged),
    "The first, once": first,
  };
  for (const [name, ms] of Object.entries(rows))
    console.log(`| ${name} (ms) | ${status} | ${ms} | ${(ms / status).toFixed(2)}x |`);
} finally {
  execFileSync("rm", ["-rf", root]);
}
