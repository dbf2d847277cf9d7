// Times opening a long session in the desk against a short one, and watches the main thread while an answer streams.
//
//   scripts/bench desk [TURNS] [RUNS]
import { launchChromium } from "../test/support/chromium.ts";
import { savePiSession, section } from "../test/support/saved-session.ts";
import { createScratch } from "../test/support/scratch.ts";
import { median, printHeader, printRow } from "./figures.ts";

const [turns = 2000, runs = 7] = process.argv.slice(2).map(Number);
const SHORT_TURNS = 20;

/** Counts tasks over 50 ms, and notes the most that a timer of 5 ms was late, which may span several tasks. */
const WATCH_TASKS = `{
  let last = performance.now();
  window.longest = window.longTasks = 0;
  new PerformanceObserver((list) => (window.longTasks += list.getEntries().length)).observe({ type: "longtask" });
  setInterval(() => {
    window.longest = Math.max(window.longest, performance.now() - last - 5);
    last = performance.now();
  }, 5);
}`;
const SCRIPT_BYTES = `performance.getEntriesByType("resource").filter(({ name }) => name.endsWith(".js"))
  .reduce((sum, { encodedBodySize }) => sum + encodedBodySize, 0)`;
const shows = (text: string) =>
  `document.querySelector(".turn:last-of-type")?.textContent.includes("${text}") && performance.now()`;

const [scratch, browser] = await Promise.all([createScratch(), launchChromium()]);
try {
  const sessions = [SHORT_TURNS, turns].map((count) => savePiSession(scratch, count).id);
  for (const id of sessions) await scratch.awb("show", id);
  const { url } = await scratch.json("desk", "--no-open");
  const context = await browser.newContext({ bypassCSP: true });
  const first = await context.newPage();
  await first.goto(url);
  await first.getByRole("navigation").waitFor();
  await first.close();

  async function open(id: string | undefined) {
    const page = await context.newPage();
    await page.goto(`${new URL(url).origin}/#session=${id}`, { waitUntil: "commit" });
    return { page, ms: Number(await (await page.waitForFunction(shows("END-OF-HISTORY"))).jsonValue()) };
  }
  const times = sessions.map((): number[] => []);
  for (let run = 0; run < runs; run++) {
    for (const [index, id] of sessions.entries()) {
      const { page, ms } = await open(id);
      times[index]?.push(ms);
      await page.close();
    }
  }

  const { page } = await open(sessions[1]);
  const kilobytes = Number(await page.evaluate(SCRIPT_BYTES)) / 1000;
  const answer = Array.from({ length: 200 }, (_, n) => section(n)).join("");
  scratch.script("long", [{ text: `${answer}END-OF-ANSWER`, chunk: 16, delayMs: 4 }]);
  await scratch.awb("run", "Warm up", "--session", `${sessions[1]}`);
  await page.evaluate(WATCH_TASKS);
  await scratch.awb("run", "play:long", "--session", `${sessions[1]}`);
  await page.waitForFunction(shows(`Turn ${turns + 2} `));

  const [short = 0, long = 0] = times.map(median);
  printHeader();
  for (const [name, base, own] of [
    [`Loading the page on ${turns} turns (ms); on ${SHORT_TURNS}`, short, long],
    ["Longest stall while 40 KB streams (ms); a long task", 50, Number(await page.evaluate("window.longest"))],
    ["Compressed script of the first load (KB); the budget", 300, kilobytes],
  ] as const) {
    printRow(name, base, own);
  }
  console.log(`\nTasks over 50 ms while streaming: ${await page.evaluate("window.longTasks")}`);
} finally {
  await browser.close();
  await scratch.remove();
}
