// Times keys in a long file that is full of unreviewed hunks, against the same file with the feature off.
//
//   scripts/bench hunks [LINES] [HUNKS] [RUNS]
import { createScratch, ROOT } from "../test/support/scratch.ts";
import { median, printHeader, printRow } from "./figures.ts";
import { inNeovim } from "./neovim.ts";

const [lines = 10_000, hunks = 500, runs = 5] = process.argv.slice(2).map(Number);
const STYLES = [false, "signs", "full"] as const;

type Report = Record<"slowest" | "usual" | "cpu" | "opening" | "stall" | "shown", number>;

/** The keys scroll, type inside and between hunks, delete lines and undo. */
const KEYS = [
  ...["<C-d>", "<C-d>", "<C-f>", "G", "<C-u>", "gg", "50%", "zz", ..."jjjjjjjjjjkkkkk"],
  ...[
    "A",
    ..." // why",
    "<CR>",
    ..."mine",
    "<Esc>",
    "j",
    "dd",
    "u",
    "<C-f>",
    "O",
    ..."more",
    "<Esc>",
    "20dd",
    "u",
    "u",
  ],
  ...["gg", "o", ..."top", "<Esc>", "<C-f>", "x", "u"],
];

const scratch = await createScratch();
try {
  const textWith = (word: string) =>
    Array.from({ length: lines }, (_, line) => {
      if (line % 10 === 0) return `export function step${line}(input) {\n`;
      const own = line % Math.floor(lines / hunks) === 5 ? word : "old";
      return line % 10 === 9 ? "}\n" : `  input = apply(input, "${own}", ${line});\n`;
    }).join("");
  for (const name of ["long.js", "plain.js"]) scratch.write(name, textWith("old"));
  scratch.write("next.txt", textWith("new"));
  scratch.script("Change it", [{ tools: [{ name: "bash", args: { command: "cat next.txt > long.js" } }] }]);
  await scratch.awb("run", "Change it", "--allow", "shell");

  const reports = STYLES.map((): Report[] => []);
  for (let run = 0; run < runs; run++)
    for (const [index, show] of STYLES.entries())
      reports[index]?.push(await inNeovim(scratch, "hunks", { plugin: ROOT, show, hunks, keys: KEYS }));
  if (reports.flat().some(({ shown }) => shown === null)) throw new Error("The hunks never showed.");
  const of = (style: number, figure: keyof Report) => median((reports[style] ?? []).map((report) => report[figure]));
  printHeader(`${hunks} hunks in ${lines} lines, compared with the feature off`);
  printRow("Slowest key, with signs (ms)", of(0, "slowest"), of(1, "slowest"));
  printRow("Slowest key, with the old text (ms)", of(0, "slowest"), of(2, "slowest"));
  printRow("Most CPU for a key and the pause before it, with signs (ms)", of(0, "cpu"), of(1, "cpu"));
  printRow("The same, with the old text (ms)", of(0, "cpu"), of(2, "cpu"));
  printRow("Median key, with signs (ms)", of(0, "usual"), of(1, "usual"));
  printRow("Median key, with the old text (ms)", of(0, "usual"), of(2, "usual"));
  printRow("Opening a file that no agent changed (ms)", of(0, "opening"), of(1, "opening"));
  printRow("Longest stall while the long file opens, with the old text (ms)", of(0, "stall"), of(2, "stall"));
  console.log(`\nThe hunks were known ${of(1, "shown")} ms after the long file was opened.`);
} finally {
  await scratch.remove();
}
