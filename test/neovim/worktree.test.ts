import { join } from "node:path";
import { expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { edit, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

test("a worktree is set up in view, and every action of its chat acts on it @slow", async () => {
  const world = await createWorld();
  world.write(".agent-workbench.json", JSON.stringify({ setup: "echo install''ing; exec sleep 600" }));
  await world.sh("echo same > a.txt; git init -q; git add -A; git commit -qm first; echo mine > mine.txt");
  world.script("work", [write("theirs.txt", "by the agent\n"), { text: "See theirs.txt" }]);
  const editor = await startEditor(world);
  const client = await world.connect();
  const sessions = () => client.call("sessions.list", { cwd: world.project, launch: world.launch });
  await editor.command("AgentWorkbenchNewSession branch=apart from=HEAD");
  await editor.sees(/Trust this project's commands\?[\s\S]*setup: echo[\s\S]*Trust them/);
  await editor.sees("<CR> choose");
  await editor.type("<CR>");
  await editor.sees(/set-up echo.*\n.*installing[\s\S]*setting up.*worktree apart/);
  await editor.command("AgentWorkbenchAbort");
  await editor.sees(/set-up did not finish[\s\S]*● ready/);
  const [{ id, cwd }] = await sessions();
  await client.call("consent.preset", { session: id, preset: "auto" });

  /** Runs a command that puts another session in the chat, and returns that one. */
  async function next(command) {
    const inChat = () => editor.lua('return (require("agent-workbench.chat.layout").current_chat().session or {}).id');
    const before = await inChat();
    await editor.command(command);
    await expect.poll(inChat).toSatisfy((now) => now && now !== before);
    return client.call("sessions.get", { session: await inChat() });
  }
  const inPlace = { cwd, agent: "pi", preset: "auto", worktree: { branch: "apart" } };
  expect(await next("AgentWorkbenchReplaceSession")).toMatchObject(inPlace);
  await editor.ask("play:work");
  await editor.ask("!pwd > where");
  expect(world.read(join(cwd, "where"))).toBe(`${cwd}\n`);
  expect(await next("AgentWorkbenchFork")).toMatchObject(inPlace);

  await editor.command("AgentWorkbenchReview");
  await editor.sees("by the agent");
  expect(editor.screen.text).not.toContain("mine.txt");
  await editor.type("q");
  await editor.loses("by the agent");
  await editor.command("AgentWorkbenchListHunks");
  await editor.sees(/theirs.txt.*\+1 -0/);
  await editor.command("cclose | topleft split a.txt");
  await editor.command("AgentWorkbenchSendMention");
  await editor.sees(/^@a\.txt/m);

  expect(await next("AgentWorkbenchNewSession")).toMatchObject({ cwd, preset: "ask", worktree: { branch: "apart" } });
  expect(await next("AgentWorkbenchNewSession noworktree")).toMatchObject({ cwd: world.project });

  world.write(".agent-workbench.json", "{}");
  await editor.command("lua require('agent-workbench').focus_chat_prompt()");
  await editor.type("<C-u>");
  world.script("more", [edit("mine.txt", "mine", "moved")]);
  await editor.type("/preset auto<CR>");
  await editor.sees("· auto");
  await editor.ask("play:more");
  await editor.command("AgentWorkbenchIsolate branch=later");
  await editor.sees(/mine.txt: the change builds on[\s\S]*Move, with a copy/);
  await editor.type("1<CR>");
  await editor.sees(/Moved into the worktree[\s\S]*worktree later/);
  expect(world.read("mine.txt")).toBe("mine\n");

  await editor.command("AgentWorkbenchRemoveWorktree");
  await editor.sees("1: Remove the worktree");
  await editor.type("1<CR>");
  await editor.sees(/mine\.txt[\s\S]*2: Remove it, and lose that work/);
  await editor.type("2<CR>");
  await editor.sees("Removed the worktree.");
  expect(await world.sh("git worktree list")).not.toContain("[later]");
});
