// Times the blame of a whole file against `git blame`, where every recorded change is also a commit.
//
//   scripts/bench blame [LINES] [CHANGES] [RUNS]
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { ChangeLog } from "../src/changes/change-log.ts";
import { keep, PLAIN } from "../src/changes/versions.ts";
import type { Client } from "../src/cli/client/client.ts";
import { connectIfRunning } from "../src/cli/client/connect.ts";
import { Database } from "../src/store/database.ts";
import { createScratch } from "../test/support/scratch.ts";
import { median, mediansOf, printHeader, printRow, timed } from "./figures.ts";

const [lines = 10_000, changes = 200, runs = 7] = process.argv.slice(2).map(Number);

const scratch = await createScratch();
try {
  const path = join(scratch.project, "long.ts");
  const git = (...args: string[]) =>
    scratch.exec("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args]);
  const block = (name: string) => [
    `export function ${name}(input: Input): number {`,
    `  const total = sum(input.items, "${name}");`,
    "  return total;",
    "}",
    "",
  ];
  const rows = Array.from({ length: lines / 5 }, (_, index) => block(`step${index}`)).flat();
  const { id: session } = await scratch.json("run", "Write the steps");
  await scratch.awb("kill-server");

  const log = new ChangeLog(new Database(join(scratch.state, "store.db")));
  async function commit() {
    const bytes = Buffer.from(`${rows.join("\n")}\n`);
    scratch.write("long.ts", `${bytes}`);
    await git("add", ".");
    await git("commit", "--message=Change");
    return keep(log.db, { bytes, mode: PLAIN });
  }
  await git("init");
  let before = await commit();
  for (let change = 1; change <= changes; change++) {
    // Each change adds a function and edits two others, far apart. The user edits before every fifth.
    const place = (salt: number) => (((change * 7919 + salt * 733) % (rows.length / 5)) | 0) * 5;
    const edit = (salt: number) => rows.splice(place(salt) + 1, 1, `  const total = count("${randomUUID()}");`);
    if (change % 5 === 0 && edit(0)) before = await commit();
    for (const salt of [1, 2]) edit(salt);
    rows.splice(place(3), 0, ...block(`added${change}`));
    const after = await commit();
    log.add({ session, turn: change, seq: change, kind: "agent", path, before, after, at: Date.now() });
    before = after;
  }
  log.db.close();
  await git("gc");

  async function restart(): Promise<Client> {
    await scratch.awb("kill-server");
    await scratch.awb("requests");
    return (await connectIfRunning(join(scratch.state, "daemon.json"))) as Client;
  }
  const gitBlame = () => git("blame", "long.ts");
  const first = { git: [] as number[], own: [] as number[] };
  for (let run = 0; run < runs; run++) {
    (await restart()).close();
    first.git.push(await timed(gitBlame));
    first.own.push(await timed(() => scratch.awb("blame", "long.ts")));
  }
  const client = await restart();
  const ranges = await client.call("blame.file", { path });
  if (new Set(ranges.map(({ turn }) => turn)).size <= changes) throw new Error("Some turns own no line.");

  printHeader(`${lines} lines and ${changes} changes, median of ${runs}; \`git blame\``);
  printRow("`awb blame`, the first time since the daemon started (ms)", median(first.git), median(first.own));
  printRow("`awb blame`, again (ms)", ...(await mediansOf(runs, gitBlame, () => scratch.awb("blame", "long.ts"))));
  const asked = await mediansOf(runs, gitBlame, () => client.call("blame.file", { path }));
  printRow("The call that Neovim and the desk make, again (ms)", ...asked);
  client.close();
} finally {
  await scratch.remove();
}
