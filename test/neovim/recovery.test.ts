import { expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { held } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

test("one key retries a failed turn, and a usage limit leads to a wait or a hand-over; a side answer becomes a prompt @slow", async () => {
  const world = await createWorld();
  world.script("task", [{ status: 500 }]);
  const editor = await startEditor(world);
  await editor.open();
  await editor.type("play:task<CR>");
  await editor.sees("✗ failed: <CR> retries");
  world.script("task", [{ status: 429, error: { message: "Usage limit reached. Try again in 90 min." } }]);
  await editor.type("<CR>");
  await editor.sees(/○ usage limit, resets at \d\d:\d\d: <CR> chooses/);
  await editor.type("<CR>");
  await editor.sees(/1: Wait, and go on by itself[\s\S]*Hand over[\s\S]*Retry now/);
  await editor.type("1<CR>");
  await editor.sees(/○ waiting, goes on at \d\d:\d\d/);
  await editor.type("<Esc>:AgentWorkbenchRetry cancel<CR>");
  await editor.sees("○ usage limit");
  await editor.type(":AgentWorkbenchSessions<CR>");
  await editor.sees(/<C-g> retry/);
  world.script("task", [{ status: 429, error: { message: "Usage limit reached." } }]);
  await editor.type("<C-g>");
  await editor.until(
    () => /retry/.test(editor.screen.text) && !/resets at/.test(editor.screen.text) && world.modelCalls.length === 3,
  );
  await editor.type("<C-c>");
  await editor.sees("○ usage limit: <CR> chooses");

  await editor.type("<Esc>:AgentWorkbenchHandoff<CR>");
  await editor.sees(/Hand over to[\s\S]*1: pi +\(afresh/);
  await editor.type("<CR>");
  await editor.sees(/Took over from pi[\s\S]*● ready/);
  await editor.type("<Esc>:AgentWorkbenchLinkedSession<CR>");
  await editor.sees(/Handed over to pi[\s\S]*○ handed over to pi: <C-g>l opens/);
  await editor.type("<C-g>l");
  await editor.sees(/Took over from pi[\s\S]*● ready/);
  world.script("next", [{ text: "Taken over." }]);
  await editor.type("<Esc>iplay:next<CR>");
  await editor.sees("Taken over.");
  expect(world.modelSaw()).toMatch(/<handover>.*play:task/s);

  const slow = held("Use **tabs**");
  world.script("slow", [slow.step]);
  await editor.type("/btw play:slow<CR>");
  await editor.sees(/Asking pi…[\s\S]*<C-c> cancel/);
  await editor.type("q");
  await editor.until(() => !editor.screen.text.includes("Side question"));
  slow.finish(" here.");
  await editor.sees("The side question has its answer");
  await editor.type("<Esc>:AgentWorkbenchBtw<CR>");
  await editor.sees(/Use tabs here\.[\s\S]*p make it a prompt/);
  await editor.type("p");
  await editor.sees(/● ready.*\nUse \*\*tabs\*\* here\./);
});
