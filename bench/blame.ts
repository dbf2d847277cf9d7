// Times the blame of a whole file against `git blame`, where each of the agent's turns is also a commit.
//
//   scripts/bench blame [LINES] [TURNS] [RUNS]
import { join } from "node:path";
import type { Client } from "../src/cli/client/client.ts";
import { connectIfRunning } from "../src/cli/client/connect.ts";
import { createScratch } from "../test/support/scratch.ts";
import { median, mediansOf, printHeader, printRow, timed } from "./figures.ts";

// A checkpoint is stored every tenth change, so with 99 turns the most is left to replay.
const [lines = 10_000, turns = 99, runs = 7] = process.argv.slice(2).map(Number);

const scratch = await createScratch();
try {
  const git = (...args: string[]) =>
    scratch.exec("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args]);
  const header = (name: string) => `export function ${name}(input: Input): number {\n`;
  const sum = (name: string) => `sum(input.items, "${name}")`;
  const block = (name: string) => `${header(name)}  const total = ${sum(name)};\n  return total;\n}\n\n`;
  const names = Array.from({ length: lines / 5 }, (_, index) => `step${index}`);
  const path = scratch.write("long.ts", names.map(block).join(""));
  await git("init");
  await git("add", ".");
  await git("commit", "--message=Start");

  let session: string[] = [];
  for (let turn = 1; turn <= turns; turn++) {
    // Each turn adds a function and edits two others, far apart. The user edits before every fifth.
    const take = (salt: number) => names.splice((turn * 7919 + salt * 733) % names.length, 1)[0] as string;
    const [added = "", ...edited] = [1, 2, 3].map(take);
    if (turn % 5 === 0) scratch.write("long.ts", scratch.read("long.ts").replace(sum(take(0)), "byHand()"));
    const edits = [
      { oldText: header(added), newText: block(`added${turn}`) + header(added) },
      ...edited.map((name) => ({ oldText: sum(name), newText: `count(${turn})` })),
    ];
    scratch.script(`turn-${turn}`, [{ tools: [{ name: "edit", args: { path, edits } }] }]);
    session = ["--session", (await scratch.json("run", `play:turn-${turn}`, "--allow", "write", ...session)).id];
    await git("commit", "--all", "--message=Change");
  }
  await git("gc");

  const gitBlame = () => git("blame", "long.ts");
  const first = { git: [] as number[], own: [] as number[] };
  for (let run = 0; run < runs; run++) {
    await scratch.awb("kill-server");
    await scratch.awb("requests");
    first.git.push(await timed(gitBlame));
    first.own.push(await timed(() => scratch.awb("blame", "long.ts")));
  }
  const client = (await connectIfRunning(join(scratch.state, "daemon.json"))) as Client;
  const ranges = await client.call("blame.file", { path });
  if (new Set(ranges.map(({ turn }) => turn)).size <= turns) throw new Error("Some turns own no line.");

  printHeader(`${lines} lines and ${turns} turns, median of ${runs}; \`git blame\``);
  printRow("`awb blame`, the first time since the daemon started (ms)", median(first.git), median(first.own));
  printRow("`awb blame`, again (ms)", ...(await mediansOf(runs, gitBlame, () => scratch.awb("blame", "long.ts"))));
  const asked = await mediansOf(runs, gitBlame, () => client.call("blame.file", { path }));
  printRow("The call that Neovim and the desk make (ms)", ...asked);
  client.close();
} finally {
  await scratch.remove();
}
