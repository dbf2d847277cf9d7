// Times listing a review of many files against git's own count of them.
//
//   scripts/bench review [FILES] [RUNS]
import { createScratch, ROOT } from "../test/support/scratch.ts";
import { median, printHeader, printRow } from "./figures.ts";
import { inNeovim } from "./neovim.ts";

const [files = 2000, runs = 5] = process.argv.slice(2).map(Number);

type Report = Record<"git_ms" | "shown_ms" | "stall_max_ms" | "edit_stall_ms", number>;

const scratch = await createScratch();
try {
  function writeAll(word: string): void {
    for (let file = 0; file < files; file++) {
      const lines = Array.from(
        { length: 100 },
        (_, line) => `export const value${line} = "${file} ${line % 30 ? "" : word}";\n`,
      );
      scratch.write(`mod${file % 50}/part${file}.ts`, lines.join(""));
    }
  }
  writeAll("old");
  await scratch.exec("sh", [
    "-c",
    "git init; git add .; git -c user.name=t -c user.email=t@example.com commit -qm one",
  ]);
  writeAll("new");
  await scratch.awb("requests");

  const reports: Report[] = [];
  for (let run = 0; run < runs; run++) reports.push(await inNeovim(scratch, "review", { plugin: ROOT, files }));
  const of = (figure: keyof Report) => median(reports.map((report) => report[figure]));
  const allowed = 2 * of("git_ms") + 100;
  printHeader(`${files} changed files, median of ${runs}`);
  for (const [name, base, own] of [
    ["Listed in Neovim (ms); `git diff --numstat`", of("git_ms"), of("shown_ms")],
    ["The same; twice git's time plus 100 ms", allowed, of("shown_ms")],
    ["Longest stall (ms); opening one of the files", of("edit_stall_ms"), of("stall_max_ms")],
  ] as const) {
    printRow(name, base, own);
  }
} finally {
  await scratch.remove();
}
