// Floods the worksheet and Neovim's own :terminal with output.
//
//   scripts/bench shell [RUNS]
import { createScratch, ROOT } from "../test/support/scratch.ts";
import { median, printHeader, printRow } from "./figures.ts";
import { inNeovim } from "./neovim.ts";

const [runs = 3] = process.argv.slice(2).map(Number);

type Report = Record<"seq_ms" | "stall_ms" | "quiet_interrupt_ms" | "interrupt_ms" | "early_mb" | "late_mb", number>;

const scratch = await createScratch();
try {
  const [terminal, worksheet]: [Report[], Report[]] = [[], []];
  for (let run = 0; run < runs; run++) {
    terminal.push(await inNeovim(scratch, "shell", { plugin: ROOT, surface: "terminal" }));
    worksheet.push(await inNeovim(scratch, "shell", { plugin: ROOT, surface: "worksheet" }));
    await scratch.awb("kill-server");
  }
  const of = (reports: Report[], figure: keyof Report) => median(reports.map((report) => report[figure]));
  const rows: [string, number, number][] = [
    ["`seq 1000000` (ms); `:terminal`", of(terminal, "seq_ms"), of(worksheet, "seq_ms")],
    ["Its longest stall (ms); `:terminal`", of(terminal, "stall_ms"), of(worksheet, "stall_ms")],
    [
      "From `<C-c>` to the end of `yes` (ms); of `sleep`",
      of(worksheet, "quiet_interrupt_ms"),
      of(worksheet, "interrupt_ms"),
    ],
    ["The daemon after 30 s of `yes` (MB); after 10 s", of(worksheet, "early_mb"), of(worksheet, "late_mb")],
  ];
  printHeader();
  for (const [name, base, own] of rows) {
    printRow(name, base, own);
  }
} finally {
  await scratch.remove();
}
