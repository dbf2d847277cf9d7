// Times loading the plugin, typing while files are completed, and sessions that stream unseen.
//
//   scripts/bench workbench [RUNS]
import { linkSync } from "node:fs";
import { join } from "node:path";
import { section } from "../test/support/saved-session.ts";
import { createScratch, ROOT } from "../test/support/scratch.ts";
import { median, printHeader, printRow } from "./figures.ts";
import { inNeovim } from "./neovim.ts";

const FILES = 50_000;
const [runs = 3] = process.argv.slice(2).map(Number);

const COMPARISONS: [name: string, baseline: object, measured: object, repeats: number][] = [
  [
    "Loading and `setup()`; the floor plugin",
    { scene: "load", plugin: join(ROOT, "bench/floor-plugin") },
    { scene: "load" },
    5,
  ],
  [
    `Slowest key while completing among ${FILES} files; plain text`,
    { scene: "typing", text: "_mod12/part499" },
    { scene: "typing", text: "@mod12/part499" },
    1,
  ],
  [
    "CPU for ten hidden streams; one visible",
    { scene: "streaming", sessions: 1 },
    { scene: "streaming", sessions: 10, hidden: true },
    1,
  ],
];

const scratch = await createScratch();
try {
  for (let folder = 0; folder < FILES / 500; folder++) {
    const first = scratch.write(`mod${folder}/part0.ts`, "");
    for (let file = 1; file < 500; file++) linkSync(first, join(scratch.project, `mod${folder}/part${file}.ts`));
  }
  await scratch.exec("git", ["init"]);
  scratch.script("long", [{ text: Array.from({ length: 200 }, (_, n) => section(n)).join(""), chunk: 16, delayMs: 4 }]);

  async function time(job: object): Promise<number> {
    const { ms } = await inNeovim<{ ms: number }>(scratch, "workbench", { plugin: ROOT, ...job });
    await scratch.exec("rm", ["-rf", join(scratch.home, ".local/state/nvim")]);
    await scratch.awb("kill-server");
    return ms;
  }

  printHeader();
  for (const [name, baseline, measured, repeats] of COMPARISONS) {
    const pairs: [number, number][] = [];
    for (let run = 0; run < runs * repeats; run++) pairs.push([await time(baseline), await time(measured)]);
    const [base, own] = [median(pairs.map(([ms]) => ms)), median(pairs.map(([, ms]) => ms))];
    printRow(name, base, own);
  }
} finally {
  await scratch.remove();
}
