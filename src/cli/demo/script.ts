// Holds the demo's sample project, and what its scripted model says about it.
import { type ChatMessage, type Step, textOf } from "./scripted-model.ts";

const FAULTY = "  return items.reduce((sum, item) => sum + item.price, 0);";
const FIXED = "  return items.reduce((sum, item) => sum + item.price * item.quantity, 0);";

export const SAMPLE_FILES: Record<string, string> = {
  "cart.mjs": `/** The price of everything in the cart, in cents. */
export function total(items) {
${FAULTY}
}

export function format(cents) {
  return (cents / 100).toFixed(2);
}
`,
  "check.mjs": `import { format, total } from "./cart.mjs";

const got = format(total([{ price: 250, quantity: 2 }, { price: 100, quantity: 1 }]));
console.log(got === "6.00" ? "ok: the total is 6.00" : "FAILED: expected 6.00, got " + got);
process.exitCode = got === "6.00" ? 0 : 1;
`,
};

const PACE = { chunk: 6, delayMs: 20 };

export function demoStep(messages: ChatMessage[]): Step {
  return { ...PACE, ...nextStep(messages) };
}

function nextStep(messages: ChatMessage[]): Step {
  const turn = messages.slice(messages.findLastIndex(({ role }) => role === "user"));
  const results = turn.filter(({ role }) => role === "tool").map(textOf);
  const last = results.at(-1) ?? "";

  if (results.length === 0) {
    return {
      thinking: "The total is computed in cart.mjs, so that is the place to start.",
      text: "**This is a scripted demo.** pi and its tools are real, but the model is a recording that does not read your prompt.\n\nI'll look at the cart first.",
      tools: [{ name: "read", args: { path: "cart.mjs" } }],
    };
  }
  if (last.startsWith("The user rejected")) {
    return {
      text: "Nothing was changed. A real model would act on your note; send any prompt to play the script again.",
    };
  }
  if (results.length === 1 && last.includes(FAULTY)) {
    return {
      text: "`total` ignores each item's **quantity**. Here is a fix, which you can change before you accept it.",
      tools: [{ name: "edit", args: { path: "cart.mjs", edits: [{ oldText: FAULTY, newText: FIXED }] } }],
    };
  }
  if (!/^(ok|FAILED):|exited with code/m.test(last) && results.length < 3) {
    return {
      text: "Now the test. Commands ask first too.",
      tools: [{ name: "bash", args: { command: "node check.mjs" } }],
    };
  }
  if (!last.startsWith("ok:")) return { text: "The test fails, as shown above. A real model would try again." };
  return {
    text: `## The test passes\n\nMy proposal was:\n\n\`\`\`js\nexport function total(items) {\n${FIXED}\n}\n\`\`\`\n\n- \`<Esc>\` and \`<C-w>k\` go up to the history, where \`<CR>\` expands a step\n- \`/race\` has three scripted models compete on another bug\n- \`:qa\` ends the demo`,
  };
}
