// Makes the manual's screenshots from the running product, with real pi and the scripted model.
//
//   node scripts/screenshots.ts [FOLDER]
import { join } from "node:path";
import type { Locator, Page } from "playwright-core";
import sharp from "sharp";
import { SAMPLE_FILES } from "../src/cli/demo/script.ts";
import { launchChromium } from "../test/support/chromium.ts";
import { AWB, createScratch, put, ROOT } from "../test/support/scratch.ts";

const [folder = join(ROOT, "docs/images")] = process.argv.slice(2);
const edit = (oldText: string, newText: string) => [
  { name: "edit", args: { path: "cart.mjs", edits: [{ oldText, newText }] } },
];
const check = [{ name: "bash", args: { command: "node check.mjs" } }];

const FIX = "The cart's total is wrong. Find out why, and fix it.";
const EMPTY = "An empty cart should say so.";
const HUNKS_HEIGHT = 204;
const FORMAT = "Show prices with a currency sign.";

async function save(name: string, subject: Page | Locator, height?: number): Promise<void> {
  const whole = sharp(await subject.screenshot({ animations: "disabled" }));
  const { width } = await whole.metadata();
  const image = await (height ? whole.extract({ left: 0, top: 0, width, height }) : whole)
    .png({ palette: true })
    .toBuffer();
  put(join(folder, `${name}.png`), image);
}

const [scratch, browser] = await Promise.all([createScratch(), launchChromium()]);
try {
  for (const [name, text] of Object.entries(SAMPLE_FILES)) scratch.write(name, text);
  await scratch.exec("sh", [
    "-c",
    "git init; git add .; git -c user.name=t -c user.email=t@example.com commit -qm one",
  ]);
  scratch.script(FIX, [
    { text: "I'll read the cart first.", tools: [{ name: "read", args: { path: "cart.mjs" } }] },
    {
      text: "`total` ignores each item's **quantity**.",
      tools: edit("sum + item.price,", "sum + item.price * item.quantity,"),
    },
    { tools: check },
    { text: "The check passes now: two at 2.50 and one at 1.00 come to 6.00." },
  ]);
  const command = `sed -i -e 's/^export function format(cents)/export function format(cents, empty = "Empty")/' -e '/toFixed/i\\  if (cents === 0) return empty;' cart.mjs`;
  scratch.script(EMPTY, [{ tools: [{ name: "bash", args: { command } }] }]);
  scratch.script(FORMAT, [
    { tools: edit("return (cents / 100).toFixed(2);", 'return "$" + (cents / 100).toFixed(2);') },
  ]);
  await scratch.awb("run", "Explain how the checkout works");
  const { id } = await scratch.json("run", FIX, "--allow", "write,shell", "--name", "Fix the cart's total");
  const { url } = await scratch.json("desk", "--no-open");
  const page = await browser.newPage({ viewport: { width: 1440, height: 860 } });
  const press = (name: string) => page.getByRole("button", { name, exact: true }).click();
  await page.goto(url);
  await page.getByRole("button", { name: "Fix the cart's total" }).click();

  await press("Review");
  await press("Open a tab");
  await page.getByRole("option", { name: "Terminal" }).click();
  await press("Expand the panel");
  await page.locator(".xterm-screen").click();
  await page.keyboard.type(`${AWB}\n`);
  await page.locator(".xterm").getByText("ready").waitFor();
  await page.keyboard.press("Control+c");
  await page.keyboard.type(":edit cart.mjs\n");
  await page.locator(".xterm").getByText("The price of everything").waitFor();
  await page.keyboard.type(":AgentWorkbenchContinue layout=side\n");
  await page.locator(".xterm").getByText("done in").waitFor();
  await save("neovim", page.locator(".terminal-frame"));
  await scratch.awb("run", EMPTY, "--allow", "shell", "--name", "Handle an empty cart");
  await page.keyboard.press("Control+c");
  await page.keyboard.type(":AgentWorkbenchToggleChat\n:set number\n:AgentWorkbenchHunks\n");
  await page.locator(".xterm").getByText("Handle an empty cart").first().waitFor();
  await save("hunks", page.locator(".terminal-frame"), HUNKS_HEIGHT);
  await scratch.awb("hunks", "cart.mjs:6", "--revert");
  await press("Shrink the panel");
  await press("Close Terminal");
  await press("End and close");

  await scratch.awb("run", FORMAT, "--session", id);
  await page.locator(".request .diff").waitFor();
  await save("desk-light", page);
  await page.emulateMedia({ colorScheme: "dark" });
  await page.getByRole("button", { name: "cart.mjs", exact: true }).first().click();
  await page.locator(".source").waitFor();
  await page.getByRole("treeitem", { name: "check.mjs" }).waitFor();
  await save("desk-dark", page);
  await page.setViewportSize({ width: 390, height: 760 });
  await press("Back to the conversation");
  await page.locator(".feed").evaluate((feed) => feed.scrollTo(0, 0));
  await page.locator(".to-end").waitFor({ state: "detached" });
  await save("desk-phone", page);
} finally {
  await browser.close();
  await scratch.remove();
}
