import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { savePiSession } from "../support/saved-session.ts";
import { AWB, put } from "../support/scratch.ts";
import { bash, held, read, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

test.each(["buffer", "side"])(
  "in the %s layout, buffer commands switch sessions, with cursor and folds as they were",
  async (layout) => {
    const world = await createWorld();
    world.write("a.txt", "the contents\n");
    world.script("look", [read("a.txt"), { text: "Seen." }]);
    const editor = await startEditor(world);
    await editor.open(`AgentWorkbench ${layout}`);
    await editor.ask("play:look");
    await editor.type("<Esc><C-w>kgg/read a<CR><CR>");
    await editor.sees("the contents");
    await editor.type("i/new<CR>");
    await editor.loses("Seen.");
    await editor.ask("second");
    await editor.command("buffer play:look");
    await editor.sees(/the contents[\s\S]*Seen\./);
    expect(editor.screen.text).not.toContain("❯ second");
    await editor.api("focus_chat_history()");
    expect(await editor.lua('return vim.fn.getline(".")')).toContain("read a.txt");
    await editor.command("bnext");
    await editor.sees(/❯ second[\s\S]*● ready/);
  },
);

test("a session is named, counted, compacted, forked and replaced @slow", async () => {
  const world = await createWorld({ pi: "real" });
  world.piSettings("settings.json", (settings) => Object.assign(settings, { compaction: { keepRecentTokens: 1 } }));
  const editor = await startEditor(world);
  await editor.open();
  await editor.ask("one");
  await editor.ask("two");
  await editor.command("AgentWorkbenchSessionName my 100% work");
  await editor.sees(/^ my 100% work/m);
  await editor.command("AgentWorkbenchSessionName");
  await editor.sees("is named my 100% work");
  await editor.command("AgentWorkbenchSessionStats");
  await editor.sees(
    /2 from you, 2 from the agent.*\n.*Steps.*\n.*200 in, 40 out.*\n.*Cache.*\n.*Cost.*\n.*Context +120 of/,
  );
  await editor.type("?");
  await editor.sees("Close without an answer");
  await editor.type("q");
  await editor.loses("Close without an answer");
  await editor.sees("2 from you");
  await editor.api("focus_chat_prompt()");
  await editor.loses("2 from you");

  await editor.command("AgentWorkbenchCompact keep the numbers");
  await editor.sees(/was compacted[\s\S]*● ready/);
  expect(JSON.stringify(world.modelCalls)).toContain("keep the numbers");
  await editor.command("AgentWorkbenchToggleAutoCompaction");
  await editor.sees("compaction is off");

  await editor.command("AgentWorkbenchFork");
  await editor.sees(/❯ two[\s\S]*my 100% work \(fork\)/);
  await editor.command("AgentWorkbenchReplaceSession");
  await editor.sees(/Agent Workbench\n[\s\S]*● ready/);
  expect((await world.json("ls")).map(({ status, name }) => `${status} ${name}`).sort()).toEqual([
    "idle my 100% work",
    "idle undefined",
    expect.stringMatching(/^stopped/),
  ]);
});

test("models come from the shortlist or from all, and thinking levels change; the debug log shows it @slow", async () => {
  const world = await createWorld({ pi: "real" });
  world.piSettings("models.json", ({ providers }) =>
    providers.scripted.models.push({ id: "second", reasoning: true }, { id: "third" }),
  );
  const editor = await startEditor(world, { options: '{ models = { "scripted/scripted", { match = "sec" } } }' });
  await editor.open();
  await editor.command("AgentWorkbenchToggleDebug");
  await editor.sees("rpc.log");
  await editor.command("AgentWorkbenchCycleModel");
  await editor.sees("· second");
  await editor.command("AgentWorkbenchCycleThinking");
  await editor.sees("thinking high");
  await editor.command("AgentWorkbenchSelectThinking");
  await editor.sees(/1: off[\s\S]*high +\(current\)/);
  await editor.type("2<CR>");
  await editor.sees("thinking minimal");
  await editor.command("AgentWorkbenchSelectModel");
  await editor.sees(/2: scripted\/second +\(current\)\n.*Type/);
  await editor.type("1<CR>");
  await editor.sees("· scripted ·");
  await editor.command("AgentWorkbenchSelectModelAll");
  await editor.sees("3: scripted/third");
  await editor.type("3<CR>");
  await editor.sees("· third");
  await editor.command("AgentWorkbenchSelectModel nonsense");
  await editor.sees('There is no model "nonsense"');
  expect(readFileSync(join(world.state, "rpc.log"), "utf8")).toMatch(/to pi .*set_model.*third/);
});

test("the tree goes back to a turn, and offers to rewind the files too", async () => {
  const world = await createWorld();
  const id = await world.turn([{ text: "First answer" }]);
  await world.turn([write("a.txt", "x\n"), { text: "Second answer" }], "--session", id);
  const editor = await startEditor(world);
  await editor.open();
  await editor.command("AgentWorkbenchTree");
  await editor.sees(/2: ● play:turn-1\n3: ● play:turn-2/);
  await editor.type("2<CR>");
  await editor.sees(/delete a\.txt[\s\S]*with a summary[\s\S]*rewind these files/);
  await editor.type("jj<CR>");
  await editor.sees(/First answer[\s\S]*Moved in the tree/);
  expect(editor.screen.text).not.toContain("Second answer");
  expect(world.tree()).toEqual({});
});

test("the overview groups every project's sessions; it filters, switches, revives, starts, renames and stops @slow", async () => {
  const world = await createWorld();
  const other = join(world.root, "other");
  put(join(other, "a"), "");
  savePiSession(world, 1);
  await world.propose([bash("touch M")], "--name", "asking");
  await world.turn([write("a.txt", "x\n")], "--name", "finished");
  world.script("slow", [bash("echo begun; sleep 300")]);
  const slow = await world.exec(AWB, ["run", "play:slow", "--allow", "shell", "--detach", "--name", "slow one"], {
    cwd: other,
  });
  await world.shows(slow.stdout.trim(), "begun");

  const editor = await startEditor(world);
  await editor.open("AgentWorkbenchNewSession");
  await editor.type("<Left>");
  await editor.sees(
    /Needs you.*\n.*asking.*Run touch M.*\n.*Working.*\n.*slow one +other +run echo begun.* \d+s.*\n.*Unread.*\n.*finished.*1 file.*\n.*Read.*\n.*New session.*\n.*On disk.*\n.*Fix case 0/,
  );
  await editor.type("<Esc>");
  await editor.until(() => !editor.screen.text.includes("Needs you") && editor.screen.mode === "insert");
  await editor.type("/agents<CR>case<CR>");
  await editor.sees("END-OF-HISTORY");

  await editor.command("AgentWorkbenchSessions");
  await editor.type("slow<CR>");
  await editor.sees(/1 project \(2\).* 2 other \(1\) ●[\s\S]*begun/);
  await editor.command("AgentWorkbenchSessions");
  await editor.type("slow<C-x>");
  await editor.sees("<C-x> again stops “slow one”");
  await editor.type("<C-x>");
  await editor.sees(/slow one +other +stopped/);
  await editor.type("<Esc>r");
  await editor.sees("Name: slow one");
  await editor.type(" no more<CR>");
  await editor.sees(/slow one no more +other/);
  await editor.type("ccbrand new<C-t>");
  await editor.sees(/^ brand new/m);
  await editor.command("AgentWorkbenchSessions");
  await editor.type("finish<C-t>");
  await editor.sees(/^ finish\b/m);
});

test("a hidden session's request takes no focus, is announced by name, and one command goes to it @slow", async () => {
  const world = await createWorld();
  world.write("a.txt", "\n");
  const { step, finish } = held("Soon");
  const last = held("Ending");
  world.script("work", [{ ...step, ...bash("touch M") }, last.step]);
  const editor = await startEditor(world, {
    args: ["a.txt"],
    width: 80,
    height: 24,
    init: "vim.cmd('autocmd User AgentWorkbenchAttentionRequested let g:asked = 1')",
  });
  await editor.open();
  await editor.type("play:work<CR>");
  await editor.sees("Soon");
  await editor.command("AgentWorkbenchToggleChat | tabnew");
  await editor.loses("Soon");
  finish("");
  await editor.sees("“play:work” needs :AgentWorkbenchAttention");
  expect(await editor.lua("return vim.g.asked")).toBe(1);
  expect(await editor.api("attention_state()")).toMatchObject({
    total_count: 1,
    current_count: 0,
    tabs: [{ count: 1 }, { count: 0 }],
  });
  await editor.command("AgentWorkbenchAttention");
  await editor.sees(/Soon[\s\S]*Run this command\?/);
  await editor.sees("<CR> choose");
  await editor.type("<CR>");
  await editor.sees("Ending");
  await editor.command("AgentWorkbenchToggleChat");
  await editor.loses("Ending");
  last.finish("");
  await editor.sees("“play:work” ended its turn: completed");
  expect(await editor.api("changed_files()")).toEqual([join(world.project, "M")]);
});

test("an extension's dialogs, status, widgets, blocks and suggested text all show @slow", async () => {
  const world = await createWorld({ pi: "real" });
  put(
    join(world.home, ".pi/agent/extensions/ui.js"),
    `export default (pi) => pi.registerCommand("tour", { description: "A tour", async handler(_, { ui }) {
      ui.setStatus("s", "\\x1b[31mon tour\\x1b[0m");
      ui.setWidget("plain", ["a widget"]);
      ui.setWidget("custom", ["raw"]);
      const replies = [await ui.select("Pick", ["a", "b"]), await ui.confirm("Sure?", ""), await ui.input("Say"), await ui.editor("Write", "one")];
      ui.notify(JSON.stringify(replies));
      ui.setWidget("plain", undefined);
      ui.setEditorText("suggested");
    } });`,
  );
  const options = `{ on_widget = function(key, lines) return key == "custom" and { content = { { { "block of " .. lines[1], "Title" } } } } end }`;
  const editor = await startEditor(world, { options });
  await editor.open();
  await editor.sees("Commands: ");
  await editor.command("AgentWorkbenchToggleStartupDetails");
  await editor.sees("/tour  A tour");
  await editor.api('invoke("tour")');
  await editor.sees("Pick");
  await editor.command("close");
  await editor.sees(/block of raw[\s\S]*a widget[\s\S]*· on tour/);
  await editor.command("AgentWorkbenchAttention");
  await editor.sees("Pick");
  await editor.type("j<CR>");
  await editor.sees(/Sure\?[\s\S]*<CR> choose/);
  await editor.type("<CR>");
  await editor.sees(/Reply…[\s\S]*<CR> choose/);
  await editor.type("<CR>typed<CR>");
  await editor.sees(/╭ Write[\s\S]*q later/);
  await editor.type("otwo<Esc><CR>");
  await editor.sees(/\["b",true,"typed","one\\ntwo"\][\s\S]*● ready.*\nsuggested/);
  expect(editor.screen.text).not.toContain("a widget");
});

test("a session is archived, brought back, counted and deleted", async () => {
  const world = await createWorld();
  const editor = await startEditor(world);
  await editor.open();
  await editor.ask("Could you tidy the shed?");
  await editor.command("AgentWorkbenchArchive");
  await editor.loses("❯ Could you");
  expect(await world.json("ls")).toEqual([]);
  await editor.command("AgentWorkbenchArchived");
  await editor.sees(/1: .*Tidy the shed {2}\[project\]/);
  await editor.type("<CR>");
  await editor.sees("1: Bring it back");
  await editor.type("<CR>");
  await editor.sees("Brought 1 session back");
  await editor.command("AgentWorkbenchUsage agent 7");
  await editor.sees(/pi +1 +100 .* unknown/);
  await editor.type("q");
  await editor.command("AgentWorkbenchContinue");
  await editor.sees("❯ Could you");
  await editor.command("AgentWorkbenchDelete");
  await editor.sees(/Delete 1 session for good\?[\s\S]*open in a window/);
  await editor.type("<CR>");
  await editor.loses("for good");
  await world.awb("run", "Paint the fence");
  await editor.command("AgentWorkbenchSessions");
  await editor.sees(/Paint the fence[\s\S]*Tidy the shed/);
  await editor.type("<Tab><Tab><Esc>D");
  await editor.sees("Delete 2 sessions for good?");
  await editor.type("1<CR>");
  await editor.loses(/Could you|Paint the fence/);
  expect(await world.json("ls")).toEqual([]);
});

test("a scrolled overview shows its top again when its list becomes short enough", async () => {
  const world = await createWorld();
  const ids = [];
  for (const name of "ABCDEFGH") ids.push((await world.json("run", `Job ${name}`)).id);
  const editor = await startEditor(world, { width: 80, height: 24 });
  await editor.command("AgentWorkbenchSessions");
  await editor.sees("Job H");
  await editor.type("<C-n>".repeat(7));
  await editor.sees("╭ Job A");
  await editor.loses("Job H");
  await world.awb("archive", ...ids.slice(1, 4));
  await editor.sees(/Job H[\s\S]*Job E[\s\S]*Job A/);
});
