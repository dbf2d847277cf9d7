// Times our plugin and the floor plugin in a real terminal, with real pi: resume a saved session,
// stream a 40 KB answer into it, then reopen it in a new Neovim.
//
//   scripts/bench editor [TURNS] [RUNS]
import { join } from "node:path";
import { savePiSession, section } from "../test/support/saved-session.ts";
import { createScratch, ROOT } from "../test/support/scratch.ts";
import { median, printHeader, printRow } from "./figures.ts";
import { inNeovim, LIMIT_MS } from "./neovim.ts";

interface Phase {
  shown_ms: number | null;
  stall_p99_ms: number;
  cpu_ms: number;
}

interface Report {
  resume: Phase;
  stream: Phase;
  rss_mb: number;
}

interface Run {
  first: Report;
  second: Report;
  /** The reopening with `vim.loader`, which lazy.nvim turns on, once its cache is filled. */
  cached: Report;
}

const FIGURES: Record<string, (run: Run) => number | null> = {
  "First resume, daemon not running (ms)": ({ first }) => first.resume.shown_ms,
  "Reopen in a new Neovim (ms)": ({ second }) => second.resume.shown_ms,
  "The same with `vim.loader` (ms)": ({ cached }) => cached.resume.shown_ms,
  "Neovim CPU while streaming (ms)": ({ first }) => first.stream.shown_ms && first.stream.cpu_ms,
  "99th percentile stall while streaming (ms)": ({ first }) => first.stream.stall_p99_ms,
  "Neovim memory (MB)": ({ first }) => first.rss_mb,
};

async function measure(plugin: string, turns: number): Promise<Run> {
  const scratch = await createScratch();
  try {
    savePiSession(scratch, turns);
    const answer = Array.from({ length: 200 }, (_, n) => section(n)).join("");
    scratch.script("long", [{ text: `${answer}END-OF-ANSWER`, chunk: 16, delayMs: 4 }]);
    const streaming = { resumed_text: "END-OF-HISTORY", prompt: "play:long", streamed_text: "END-OF-ANSWER" };
    const first = await inNeovim<Report>(scratch, "editor", { plugin, ...streaming });
    const reopen = (loader: boolean) =>
      inNeovim<Report>(scratch, "editor", { plugin, loader, resumed_text: "END-OF-ANSWER" });
    const second = await reopen(false);
    await reopen(true);
    return { first, second, cached: await reopen(true) };
  } finally {
    await scratch.remove();
  }
}

function middle(values: (number | null)[]): number {
  const known = values.filter((value) => value !== null);
  if (known.length < values.length) throw new Error(`The text did not appear within ${LIMIT_MS} ms.`);
  return median(known);
}

const [turns = 2000, runs = 3] = process.argv.slice(2).map(Number);
const floor: Run[] = [];
const ours: Run[] = [];
const longer: Run[] = [];
// The runs alternate, so that a slow spell of the machine affects all of them.
for (let run = 0; run < runs; run++) {
  floor.push(await measure(join(ROOT, "bench/floor-plugin"), turns));
  ours.push(await measure(ROOT, turns));
  longer.push(await measure(ROOT, turns * 10));
}

for (const [title, base, own] of [
  [`${turns} saved turns; the floor plugin`, floor, ours],
  [`${turns * 10} saved turns; ${turns}`, ours, longer],
] as const) {
  printHeader(title);
  for (const [name, figure] of Object.entries(FIGURES))
    printRow(name, middle(base.map(figure)), middle(own.map(figure)));
  console.log();
}
