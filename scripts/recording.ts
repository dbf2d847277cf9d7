// Makes the README's recording by playing `awb demo` in the desk's terminal.
//
//   node scripts/recording.ts [FILE]
import { join } from "node:path";
import sharp from "sharp";
import { launchChromium } from "../test/support/chromium.ts";
import { AWB, createScratch, put, ROOT } from "../test/support/scratch.ts";

const [file = join(ROOT, "docs/images/demo.gif")] = process.argv.slice(2);
const CAPTION_HEIGHT = 44;
const STREAMING_FRAME_MS = 350;

/** Each scene presses some keys, waits for the screen to show a text, and stays on that screen for a while. */
const SCENES: [caption: string, keys: string, shows: string | RegExp, holdMs: number][] = [
  ["Ask for a change", "", "The cart total is wrong", 2000],
  ["The edit waits for you, as a diff that you can change", "\r", "da accept", 3500],
  ["Commands ask first, and run in a sandbox", "\\da", "<CR> choose", 3000],
  ["Every turn ends with what it changed", "\r", "1 file +1 -1", 3000],
  ["Take any turn back. Your own edits stay", "/rewind 1\r", "<CR> choose", 3500],
  ["Take any turn back. Your own edits stay", "\r", "Rewound to before", 1500],
  ["Let several agents compete, each in its own worktree", "\x15/race\r", "<CR> choose", 2500],
  ["Your tests judge them, and you pick one", "\r", /hasty +done +passed/, 5000],
];

const [scratch, browser] = await Promise.all([createScratch(), launchChromium()]);
try {
  scratch.env.TMPDIR = scratch.root;
  // The desk opens terminals beside a session, so it needs one.
  await scratch.awb("run", "Open the demo");
  const page = await browser.newPage({ viewport: { width: 1240, height: 480 }, colorScheme: "dark" });
  await page.goto((await scratch.json("desk", "--no-open")).url);
  await page.getByRole("button", { name: "Open the demo" }).first().click();
  for (const name of ["Work panel", "Open a tab"]) await page.getByRole("button", { name, exact: true }).click();
  await page.getByRole("option", { name: "Terminal" }).click();
  await page.getByRole("button", { name: "Expand the panel" }).click();
  await page.locator(".xterm-screen").click();
  await page.keyboard.type(`${AWB} demo; echo "over $?"\n`);
  const shown = (text: string | RegExp) => page.locator(".xterm-rows").filter({ hasText: text });
  await shown("scripted-demo").waitFor();

  const frames: { image: Buffer; delay: number }[] = [];
  async function capture(caption: string, delay: number): Promise<void> {
    const screen = await page.locator(".xterm-screen").screenshot({ animations: "disabled" });
    const text = `<span foreground="white"><b>${caption}</b></span>`;
    const image = await sharp(screen)
      .extend({ top: CAPTION_HEIGHT, background: "#27476e" })
      .composite([{ input: { text: { text, font: "sans 19", rgba: true } }, left: 14, top: 13 }])
      .png()
      .toBuffer();
    frames.push({ image, delay });
  }

  for (const [caption, keys, shows, holdMs] of SCENES) {
    for (const key of keys) await page.keyboard.press({ "\r": "Enter", "\x15": "Control+u" }[key] ?? key);
    const reached = shown(shows).waitFor({ timeout: 60_000 });
    // A frame a second is kept of the way there, and played faster than it happened.
    while (await Promise.race([reached.then(() => false), page.waitForTimeout(1000).then(() => true)]))
      await capture(caption, STREAMING_FRAME_MS);
    await page.waitForTimeout(1000);
    await capture(caption, holdMs);
  }
  await page.keyboard.type(":qa!\n");
  await shown("over 0").waitFor();

  const film = sharp(
    frames.map(({ image }) => image),
    { join: { animated: true } },
  );
  put(file, await film.gif({ delay: frames.map(({ delay }) => delay), colours: 64, dither: 0 }).toBuffer());
} finally {
  await browser.close();
  await scratch.remove();
}
