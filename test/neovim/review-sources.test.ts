import { expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { openReview } from "../support/review.ts";
import { edit, numbered } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

test("a turn's review undoes the working tree's discard, and lists its comments at today's lines", async () => {
  const world = await createWorld();
  world.write("a.txt", numbered(20));
  await world.sh("git init -q; git add .; git commit -qm one; echo mine > mine.txt");
  const id = await world.turn([edit("a.txt", "line 10;", "ten")]);
  await (await openReview(world, ["session", id, "1"])).call("comment", { path: "a.txt", first: 10, text: "Why?" });
  await (await openReview(world)).call("revert", { path: "mine.txt" });
  world.write("a.txt", `x\ny\nz\n${world.read("a.txt")}`);

  const editor = await startEditor(world, { width: 160 });
  await editor.command(`AgentWorkbenchReview session ${id} 1`);
  await editor.sees("You: Why?");
  await editor.type("u");
  await editor.sees("Undid the discard in mine.txt");
  expect(world.read("mine.txt")).toBe("mine\n");
  await editor.type("Q");
  await editor.sees(/a\.txt\|13\S*\| You: Why\?/);
});
