import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { addAgents } from "../support/agents.ts";
import { DIALECTS } from "../support/contract.ts";
import { startEditor } from "../support/editor.ts";
import { listenToNotifiers } from "../support/notifiers.ts";
import { createWorld } from "../support/world.ts";

const AGENTS = ["codex", "claude", ...Array(8).fill("pi")];
const NAMES = AGENTS.map((_, index) => `task${index}`);

test("ten real agents work unwatched, are announced once and answered from the overview, and one is handed over @slow", async () => {
  const world = addAgents(await createWorld({ pi: "real" }));
  const { desktop, command, until } = await listenToNotifiers(world);
  const told = (event) => command.filter((news) => news.event === event);
  const ids = [];
  for (const [index, name] of NAMES.entries()) {
    const { run, limit } = DIALECTS[AGENTS[index]];
    world.script(name, [run(`touch ${name}`), index === 0 ? limit : { text: "Done." }]);
    ids.push((await world.json("run", `play:${name}`, "--agent", AGENTS[index], "--name", name, "--detach")).id);
    // An ACP agent has a minute to start, which it can miss on a small machine if all the others start beside it.
    if (AGENTS[index] !== "pi") await until(() => command.length > index);
  }
  await world.modelCalled(10);
  const onDesktop = () => desktop.reduce((sum, [title]) => sum + Number(/(\d+) need you/.exec(title)?.[1] ?? 1), 0);
  await until(() => told("request").length >= 10 && onDesktop() >= 10);
  const requests = await world.json("requests");
  expect([requests.length, onDesktop()]).toEqual([10, 10]);

  const editor = await startEditor(world, { width: 80, height: 24 });
  await editor.sees("10 sessions need you");
  await editor.command("AgentWorkbenchSessions");
  const answered = [];
  while (answered.length < 10) {
    const next = () => /╭ (task\d) [\s\S]*touch \1[\s\S]*<C-y> approve/.exec(editor.screen.text)?.[1];
    await editor.until(() => next() && !answered.includes(next()), "another request can be approved");
    answered.push(next());
    await editor.type("<C-y>");
  }
  await editor.loses("Needs you");
  for (const id of ids) await world.awb("wait", id);
  expect(readdirSync(world.project).sort()).toEqual(NAMES);
  await editor.sees("Failed: 1");
  await editor.quit();
  expect(await world.json("wait", ids[0])).toMatchObject({ lastTurn: { failure: "usage-limit" } });

  const successor = await world.json("handoff", ids[0], "--agent", "pi");
  world.script("rest", [{ text: "The rest is done." }]);
  await world.awb("run", "play:rest", "--session", successor.id, "--detach");
  const aboutSuccessor = () => command.filter(({ session }) => session === successor.id);
  await until(() => aboutSuccessor().length > 0);
  expect(aboutSuccessor()).toMatchObject([{ event: "finished", detail: "The rest is done." }]);
  expect(world.modelSaw()).toMatch(/<handover>.*play:task0/s);
  const announced = told("request").map((news) => `${news.session} ${news.requests}`);
  expect(announced.sort()).toEqual(requests.map(({ session, id }) => `${session} ${id}`).sort());
}, 240_000);
