import { existsSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { addAgents } from "../support/agents.ts";
import { drive } from "../support/contract.ts";
import { bash, held, read, tool, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

test("a side question is answered from a running turn, can only read, and leaves only its cost", async () => {
  const world = await createWorld();
  world.write("a.txt", "CONTENT\n");
  const working = held("I chose walnut");
  world.script("task", [working.step]);
  const { id } = await world.json("run", "play:task", "--preset", "auto", "--detach");
  await world.shows(id, "walnut");

  const acts = [
    write("b.txt", ""),
    bash("touch b.txt"),
    tool("propose_plan", { plan: "x" }),
    tool("nvim_clear_highlights"),
  ];
  world.script("why", [...acts, read("a.txt"), { text: "Because of the quince." }]);
  expect(await world.json("ask", id, "play:why", "the", "medlar?")).toEqual({
    session: id,
    answer: "Because of the quince.",
  });
  expect(world.modelSaw()).toMatch(/I chose walnut.*still running.*the medlar\?.*CONTENT/s);
  expect([world.modelSaw().match(/may only read/g).length, existsSync(`${world.project}/b.txt`)]).toEqual([4, false]);

  const client = await world.connect();
  world.script("slow", [held("Hm").step]);
  const asking = client.call("sessions.ask", { session: id, question: "play:slow", launch: world.launch });
  await expect.poll(() => world.modelSaw()).toContain("play:slow");
  await client.call("sessions.cancelAsk", { session: id });
  await expect(asking).rejects.toThrow("cancelled");
  world.script("fail", [{ status: 500 }]);
  expect(await world.awb("ask", id, "play:fail")).toMatchObject({
    code: 1,
    stderr: expect.stringMatching("gave no answer: .*500"),
  });
  expect((await world.awb("ask", id, " ")).stderr).toMatch("empty");

  working.finish(".");
  await world.awb("wait", id);
  await world.turn([], "--session", id);
  const { blocks, usage, file } = await world.json("show", id);
  expect(JSON.stringify([blocks, world.modelSaw(), readFileSync(file, "utf8")])).not.toMatch(/medlar|quince/);
  expect(usage.input).toBe(100 * (2 + acts.length + 2));
  expect([await world.json("search", "quince"), (await world.json("ls", "--all")).length]).toEqual([[], 1]);
});

// Each of these starts its agent twice, so all but Claude's are left to the longer run.
const AGENTS = process.env.AWB_TRIALS ? ["pi", "claude", "codex", "gemini", "opencode"] : ["claude"];

test.each(AGENTS)("%s does not offer a side question for resuming @slow", { timeout: 300_000 }, async (agent) => {
  const world = addAgents(await createWorld({ pi: "real" }));
  const { call, turn } = await drive(world, agent);
  await turn([{ text: "I chose walnut." }]);
  world.script("why", [{ text: "Because of the quince." }]);
  expect((await call("sessions.ask", { question: "play:why medlar" })).answer).toBe("Because of the quince.");
  expect(world.modelSaw()).toContain("I chose walnut.");
  await world.awb("kill-server");
  // Codex moves the conversation to its archive, and its database keeps the text.
  const kept = ["agent-workbench", "archived_sessions"].map((folder) => `--exclude-dir=${folder}`);
  const found = await world.exec("grep", ["-rla", ...kept, "--exclude=*.sqlite*", "quince", world.home]);
  expect(found).toMatchObject({ code: 1, stdout: "" });
});
