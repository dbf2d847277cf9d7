// A signed-in page of the desk. A script error or a breach of the content policy fails the test.

import { expect, onTestFinished } from "vitest";
import { launchChromium } from "./chromium.ts";
import { WAIT_LIMIT_MS } from "./wait-limit.ts";

/** One Chromium serves every test of a worker, and ends with that worker. */
let browser: ReturnType<typeof launchChromium> | undefined;

export async function openDesk(world, session?: string, options = {}) {
  browser ??= launchChromium();
  const { url } = await world.json("desk", "--no-open");
  const context = await (await browser).newContext({
    viewport: { width: 1500, height: 900 },
    reducedMotion: "reduce",
    ...options,
  });
  context.setDefaultTimeout(WAIT_LIMIT_MS);
  const page = await context.newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
  onTestFinished(async ({ task }) => {
    // The page goes into the error itself, because the end of a run's output is often all that CI keeps.
    const [error] = task.result?.errors ?? [];
    if (error) error.message += `\n${await page.locator("body").ariaSnapshot()}`;
    await context.close();
    expect(faults).toEqual([]);
  });
  await page.goto(url);
  const button = (name, within = page) => within.getByRole("button", { name, exact: true });
  await page.getByRole("navigation", { name: "Sessions" }).waitFor();
  if (session) await page.goto(`${new URL(url).origin}/#session=${session}`);
  const shown = (text, within) => within.getByText(text).filter({ visible: true }).first();
  const prompt = page.getByRole("textbox", { name: "Prompt" });
  if (session) await page.getByRole("heading", { level: 1 }).waitFor();
  return {
    page,
    url,
    button,
    prompt,
    dialog: page.getByRole("dialog"),
    view: page.locator(".tab-view:not(.behind)"),
    press: (name, within = page) => button(name, within).click(),
    sees: (text, within = page) => shown(text, within).waitFor(),
    loses: (text, within = page) => shown(text, within).waitFor({ state: "detached" }),
    pick: (name) => page.getByRole("dialog").getByRole("option", { name }).first().click(),
    async send(text, key = "Enter") {
      await prompt.fill(text);
      await prompt.press(key);
      await page.waitForFunction(() => document.querySelector("[aria-label=Prompt]").value === "");
    },
    async command(label) {
      await page.keyboard.press("Control+k");
      await page.getByRole("dialog").waitFor();
      await page.keyboard.type(label);
      await page.locator("[cmdk-item][aria-selected=true]", { hasText: label }).waitFor();
      await page.keyboard.press("Enter");
    },
  };
}

/**
 * Replaces the text of a code editor as a user would. Playwright's `fill` selects through the DOM, and that selection is
 * lost if the editor's colours arrive before the editor has read it.
 */
export async function retype(editor, text: string) {
  await editor.press("ControlOrMeta+a");
  await editor.page().keyboard.insertText(text);
}

/** Pastes a small PNG into `box`, and does not wait for it to be attached. */
export function pasteImage(box, name: string) {
  return box.evaluate(async (element, fileName) => {
    const canvas = new OffscreenCanvas(40, 30);
    Object.assign(canvas.getContext("2d"), { fillStyle: "red" }).fillRect(0, 0, 40, 30);
    const clipboardData = new DataTransfer();
    clipboardData.items.add(new File([await canvas.convertToBlob()], fileName, { type: "image/png" }));
    element.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
  }, name);
}

/** Like `expect`, but reads the value again until it fits, for as long as a page waits for anything. */
export const eventually = (read) => expect.poll(read);
