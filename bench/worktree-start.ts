// Times how soon a session in a new worktree is ready, against `git worktree add` plus the start of bare pi.
//
//   scripts/bench worktree-start [RUNS] [FILES]
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { connectIfRunning } from "../src/cli/client/connect.ts";
import { createScratch } from "../test/support/scratch.ts";
import { mediansOf, printHeader, printRow } from "./figures.ts";

const [runs, files] = [Number(process.argv[2] ?? 5), Number(process.argv[3] ?? 20_000)];
const scratch = await createScratch();
const { project, env } = scratch;
const launch = { env };

async function sh(script: string, cwd = project): Promise<void> {
  const { code, stderr } = await scratch.exec("sh", ["-ec", script], { cwd });
  if (code !== 0) throw new Error(stderr);
}

let checkouts = 0;
async function addWorktree(): Promise<string> {
  const name = `bare-${++checkouts}`;
  await sh(`git worktree add -q -b ${name} ../${name}`);
  return join(project, "..", name);
}

/** pi counts as started once it answers a call. */
async function bareStart(): Promise<void> {
  const pi = spawn("pi", ["--mode", "rpc"], { cwd: await addWorktree(), env, stdio: ["pipe", "pipe", "inherit"] });
  pi.stdin.write('{"type":"get_state"}\n');
  await once(pi.stdout, "data");
  pi.kill();
}

try {
  for (let n = 0; n < files; n++) {
    const path = join(project, `module${Math.floor(n / 100)}/file${n}.ts`);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, `export const value${n} = ${n};\n`.repeat(20));
  }
  await sh(
    "git init -q; git add .; git -c user.name=bench -c user.email=bench@example.com -c gc.auto=0 commit -qm all",
  );
  await sh("git repack -adq");
  // This warm-up has pi compile our extension, which happens once for each installation.
  await scratch.json("run", "hello");
  const client = await connectIfRunning(join(scratch.state, "daemon.json"));
  if (!client) throw new Error("The daemon is not running.");
  const ready = (withChanges: boolean) => async () => {
    const { id: session } = await client.call("worktree.create", { cwd: project, withChanges, launch });
    // Unlike `sessions.warm`, this is answered by the agent itself.
    await client.call("agent.choices", { session, launch });
  };

  printHeader(`${files} files, median of ${runs}; against \`git worktree add\` and bare pi`);
  printRow("Until the agent can take a prompt (ms)", ...(await mediansOf(runs, bareStart, ready(false))));
  printRow(
    "Until `awb run --worktree` has its answer (ms)",
    ...(await mediansOf(
      runs,
      async () => sh("exec pi -p hello < /dev/null", await addWorktree()),
      () => scratch.json("run", "hello", "--worktree"),
    )),
  );
  await sh('for file in module0/*; do echo "// edited" >> "$file"; done');
  await sh("echo .env > .gitignore; echo .env > .worktreeinclude; touch .env");
  printRow(
    "The first again, with 100 changed files and a `.worktreeinclude` (ms)",
    ...(await mediansOf(runs, bareStart, ready(true))),
  );
  client.close();
} finally {
  await scratch.remove();
}
