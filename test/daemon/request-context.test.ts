import { expect, test } from "vitest";
import { write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

test("a request names its session, its place in a batch, and the agent's last words @slow", async () => {
  const world = await createWorld({ pi: "real" });
  const tools = ["a", "b", "c"].flatMap((name) => write(name, "x\n").tools);
  const text = "I have read it all.\n\nThree files\nare missing.";
  const { id, request } = await world.propose([{ text, tools }, write("d", "x\n")], "--name", "Fill the gaps");
  const lastWords = "Three files are missing.";
  expect(request).toMatchObject({ sessionTitle: "Fill the gaps", batch: { index: 1, total: 3 }, lastWords });
  expect((await world.answer(id)).batch).toEqual({ index: 2, total: 3 });
  expect((await world.answer(id, "deny", "--note", "no")).batch).toEqual({ index: 3, total: 3 });

  const alone = await world.answer(id);
  expect(alone).toMatchObject({ title: "Create d", lastWords });
  expect(alone.batch).toBeUndefined();
});
