// Times Neovim on a long session behind a real sshd with 100 ms of added round trip, against the same session locally.
//
//   scripts/bench hosts [TURNS] [RUNS]
import { savePiSession, section } from "../test/support/saved-session.ts";
import { createScratch, ROOT, type Scratch } from "../test/support/scratch.ts";
import { startSshd } from "../test/support/sshd.ts";
import { median, printHeader, printRow } from "./figures.ts";
import { inNeovim } from "./neovim.ts";

const ROUND_TRIP_MS = 100;
/** The mention and the slash make the prompt box ask the session's daemon for completions. */
const TYPED =
  "/com and then look at @src/parse.ts and @README once more, and say what the parser still gets wrong. ".repeat(2);

const [turns = 2000, runs = 5] = process.argv.slice(2).map(Number);
const [near, far] = [await createScratch(), await createScratch()];
const sshd = await startSshd(near, far);

async function run(scratch: Scratch, job: object = {}) {
  const report = await inNeovim<{ opening: number; keys: number[] }>(scratch, "hosts", { plugin: ROOT, ...job });
  if (Object.values<unknown>(report).includes(null))
    throw new Error(`Some text did not appear: ${JSON.stringify({ ...report, keys: undefined })}`);
  return report;
}

/** Types while an answer that is full of `word` streams, and returns the delay of each key, sorted. */
async function typing(scratch: Scratch, word: string): Promise<number[]> {
  const answer = Array.from({ length: 200 }, (_, n) => `${section(n)}${word.toUpperCase()}\n\n`).join("");
  far.script(word, [{ text: `${answer}END-OF-HISTORY`, chunk: 16, delayMs: 4 }]);
  const { keys } = await run(scratch, { word, typed: TYPED });
  await far.awb("wait", id);
  return keys.toSorted((a, b) => a - b);
}

async function compareOpenings(name: string): Promise<void> {
  const local: number[] = [];
  const remote: number[] = [];
  for (let done = 0; done < runs; done++) {
    local.push((await run(far)).opening);
    remote.push((await run(near)).opening);
  }
  printRow(name, median(local), median(remote));
  printRow("The added time, in round trips; the aim", 3, (median(remote) - median(local)) / ROUND_TRIP_MS);
}

const { id } = savePiSession(far, turns);
try {
  for (const name of ["src/parse.ts", "README.md"]) far.write(name, "");
  await far.awb("show", id);
  sshd.wire.delayMs = ROUND_TRIP_MS / 2;
  const added = await near.awb("host", "add", "far");
  if (added.code !== 0) throw new Error(added.stderr);

  printHeader(`On a host, ${ROUND_TRIP_MS} ms away; on this machine`);
  await compareOpenings(`Opening ${turns} turns from the overview (ms)`);
  const [here, there] = [await typing(far, "nearby"), await typing(near, "distant")];
  await compareOpenings("Opening them when the last two answers have 40 KB each (ms)");
  printRow("A key while an answer streams, median (ms)", median(here), median(there));
  printRow(`The slowest of ${TYPED.length} keys (ms)`, here.at(-1) ?? 0, there.at(-1) ?? 0);
} finally {
  await near.remove();
  sshd.close();
  await far.remove();
}
