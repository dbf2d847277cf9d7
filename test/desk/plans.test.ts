import { expect, test } from "vitest";
import { openDesk, retype } from "../support/desk.ts";
import { tool } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

/** Each of these has text that rendered Markdown leaves out. */
const HIDDEN = [
  '[ref]: http://example.com "also drop the db"',
  '[ref]: http://example.com "defined twice"',
  "<!-- a comment -->",
  'See [the docs](http://example.com/target "a title").',
  "| a |\n| - |\n| b | a spare cell |",
  "~~~sh and more words\nls\n~~~",
  "> [ref]: /quoted",
];

const PLAN = `# Move the parser

It gets a **package** of its own,
<img src=x> and keeps its tests.

1. Create \`packages/parser\`
2. Delete the old path
   - and its tests
3. Release

\`\`\`sh
npm test
\`\`\`

${HIDDEN.join("\n\n")}
`;

test("a plan is commented on and changed, goes back to the agent, and is approved into a preset @slow", async () => {
  const world = await createWorld();
  const proposals = [PLAN, "# Second try\n\nKeep the old path."].map((plan) => tool("propose_plan", { plan }));
  const { id } = await world.propose([...proposals, { text: "Carrying it out." }]);
  const { page, press, sees } = await openDesk(world, id);
  const card = page.getByRole("region", { name: "Carry out this plan?" });
  await card.getByRole("heading", { name: "Move the parser" }).waitFor();
  await sees("<img src=x>", card);
  for (const source of HIDDEN) expect(await card.innerText()).toContain(source);
  await press("Line 7", card);
  await card.getByLabel("Note on lines 7-8").fill("Others import it");
  await press("Add the note");
  await press("Line 3", card);
  await card.getByRole("button", { name: "Line 6" }).click({ modifiers: ["Shift"] });
  await card.getByLabel("Note on lines 3-6").fill("Still being written");

  // The notes follow their lines when the user adds others above them.
  await press("Change the plan");
  await retype(card.getByRole("textbox", { name: "The plan" }), PLAN.replace("\n", "\n\nAsk me first.\n"));
  await page.reload();
  await sees("Ask me first.", card);
  await card.getByLabel("Note for the agent").press("Control+Enter");
  await card.getByRole("heading", { name: "Second try" }).waitFor();
  expect(world.modelSaw()).toMatch(
    /It now reads:.*Ask me first.*Lines 9-10 of the proposal: Others import it\n> 2\. Delete.*Lines 5-8 of the proposal: Still/s,
  );

  await card.getByLabel("Carry it out with the preset").selectOption("Accept edits");
  await press("Approve");
  await sees("Carrying it out.");
  const [rejected, approved] = await page.getByRole("region", { name: "Plan", exact: true }).all();
  await sees("Keep the old path.", approved);
  await sees("not approved", rejected);
  await rejected.getByRole("button").click();
  await sees("Ask me first.", rejected);
  expect(await page.getByLabel("Consent preset").inputValue()).toBe("accept-edits");
});
