// Edits of a selection and drafted messages, with the real agents.
import { expect, test } from "vitest";
import { addAgents } from "../support/agents.ts";
import { DIALECTS } from "../support/contract.ts";
import { startEditor } from "../support/editor.ts";
import { held, numbered } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

test.each(["pi", "claude"])("%s edits a selection, and drafts its commit @slow", async (agent) => {
  const world = addAgents(await createWorld({ pi: "real" }));
  const does = DIALECTS[agent];
  const file = world.write("a.txt", numbered(9));
  await world.sh(
    "git init -q; git config user.name t; git config user.email t@example.com; git add .; git commit -qm one",
  );
  const ending = held("Both are done.");
  const steps = [
    ...does.edit(file, "line 8;", "outside"),
    ...does.edit(file, "line 2;", "two"),
    does.own("nvim_edit_buffer", { edits: [{ oldText: "line 3;", newText: "play:message" }] }),
    ending.step,
  ];
  world.script("selection", steps);
  world.script("message", [{ text: "Name two lines" }]);
  const editor = await startEditor(world, { args: ["a.txt"], options: `{ agent = "${agent}" }`, waitMs: 90_000 });
  await editor.type("GAmine<Esc>2GVj:AgentWorkbenchEdit play:selection<CR>");
  await world.modelCalled(steps.length);
  expect(world.modelSaw()).toContain("change only lines 2-3 of a.txt");
  ending.finish("");
  await editor.sees("Edited. Both are done.");
  await editor.until(async () => (await editor.api("hunk_count()")) === 1);
  expect(world.read("a.txt")).toBe(numbered(9));
  await editor.command("write");
  await editor.sees("written");
  const changed = numbered(9).replace("line 2;\nline 3;", "two\nplay:message");
  expect(world.read("a.txt")).toBe(changed.replace("line 9;", "line 9;mine"));

  const { session } = await world.json("blame", "a.txt:2");
  await world.json("commit", session, "--no-edit");
  expect(await world.sh("git log -1 --format=%s; git show HEAD:a.txt")).toBe(`Name two lines\n${changed}`);
  await editor.until(async () => (await editor.api("hunk_count()")) === 0);
  expect(await world.json("ls")).toEqual([]);
});
