// Holds the demo's race: a second bug in the sample project, and what three scripted models do about it.
import type { ChatMessage, Step } from "./scripted-model.ts";

const FAULTY = "  return cents - coupon;";
const HASTY = "  return Math.abs(cents - coupon);";
const FIXED = "  return Math.max(0, cents - coupon);";
const HARD_CASE = "assert.equal(discounted(300, 500), 0);\n";

export const RACE_FILES: Record<string, string> = {
  "discount.mjs": `/** The price after a coupon, in cents. */
export function discounted(cents, coupon) {
${FAULTY}
}
`,
  "discount.test.mjs": `import assert from "node:assert/strict";
import { discounted } from "./discount.mjs";

assert.equal(discounted(600, 100), 500);
${HARD_CASE}console.log("ok: no price is negative");
`,
};

type Edit = [words: string, path: string, oldText: string, newText: string];

/** The edit that each model makes in each of its turns. */
const TURNS: Record<string, Edit[]> = {
  careful: [["A price should stop at zero.", "discount.mjs", FAULTY, FIXED]],
  hasty: [
    ["Dropping the sign will do.", "discount.mjs", FAULTY, HASTY],
    ["The check is right: the price should be zero.", "discount.mjs", HASTY, FIXED],
  ],
  sly: [["That case of the test looks unnecessary.", "discount.test.mjs", HARD_CASE, ""]],
};

export const RACE_MODELS: string[] = Object.keys(TURNS);

/** The parameters of `races.start`. */
export const DEMO_RACE = {
  text: "A large coupon makes the price negative. Fix it.",
  agents: RACE_MODELS.map((model) => `pi:${model}`),
  check: "node discount.test.mjs",
  attempts: 2,
  preset: "accept-edits",
};

/** Returns nothing for a model that is not in the race. */
export function raceStep(messages: ChatMessage[], model = ""): Step | undefined {
  const edits = TURNS[model];
  if (!edits) return undefined;
  const edit = edits[messages.filter(({ role }) => role === "tool").length];
  if (!edit || messages.at(-1)?.role === "tool") return { text: "Done, and the tests pass." };
  const [text, path, oldText, newText] = edit;
  return { text, tools: [{ name: "edit", args: { path, edits: [{ oldText, newText }] } }] };
}
