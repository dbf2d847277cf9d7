import { expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { addGitHub } from "../support/github.ts";
import { bash, edit, numbered, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

test("the diff lists files, reverts a hunk and a file, undoes, jumps to the line, and the agent is told @slow", async () => {
  const world = await createWorld();
  world.write("a.txt", numbered(30));
  world.write("b.txt", "gone\n");
  const id = await world.turn([bash("sed -i 's/line 2;/early/; s/line 28;/late/' a.txt; rm b.txt")]);
  await world.sh("sed -i '1i mine' a.txt");
  const editor = await startEditor(world);
  await editor.command("AgentWorkbenchDiff");
  await editor.sees(/M a\.txt \+2 -2.*\nD b\.txt \+0 -1.*line 2; +│ +early/);
  expect(editor.screen.text).not.toContain("mine");

  await editor.type("do");
  await editor.sees("M a.txt +1 -1");
  expect(world.read("a.txt")).toBe(`mine\n${numbered(30).replace("line 28;", "late")}`);
  await editor.type("]f");
  await editor.sees("gone");
  await editor.type("X");
  await editor.loses("b.txt");
  expect(world.read("b.txt")).toBe("gone\n");
  await editor.type("u");
  await editor.sees(/Undo the revert of b\.txt[\s\S]*delete b\.txt/);
  await editor.type("1<CR>");
  await editor.sees(/D b\.txt[\s\S]*late/);

  await editor.type("/late<CR><CR>");
  await editor.until(
    async () =>
      (await editor.lua('return vim.fn.expand("%:t") .. vim.fn.line(".") .. vim.fn.getline(".")')) === "a.txt29late",
  );
  await world.turn([], "--session", id);
  expect(world.modelSaw()).toMatch(/reverted part of your changes.*a\.txt/);
  await world.awb("rewind", id, "--turn", "1", "--yes");
  expect(world.read("a.txt")).toBe(`mine\n${numbered(30)}`);
});

test("large and binary files are summed up until asked for", async () => {
  const world = await createWorld();
  await world.turn([bash("seq 100000 > a.txt; head -c 4194304 /dev/zero > image.png")]);
  const editor = await startEditor(world, { width: 180 });
  await editor.command("AgentWorkbenchDiff turn=1");
  await editor.sees(/A a\.txt \+100000 -0, 575\.1 KB[\s\S]*A image\.png binary, 4\.0 MB.*<CR> loads it/);
  await editor.type("<CR>");
  await editor.sees(/│ +30\n/);
});

test("a turn ends with a receipt that folding keeps, and buffers that its command changed reload", async () => {
  const world = await createWorld();
  world.write("a.txt", "old\n");
  world.write("b.txt", "gone\n");
  const editor = await startEditor(world, { args: ["a.txt"] });
  await editor.open("AgentWorkbench layout=side");
  world.script("work", [bash("echo reloaded > a.txt; rm b.txt; false")]);
  await editor.type("play:work<CR>");
  await editor.sees("Run this command?");
  await editor.sees("<CR> choose");
  await editor.type("<CR>");
  await editor.sees(/2 files \+1 -2, 1 command failed, 1 deleted\n.*deleted +b\.txt/);
  await editor.sees(/^▌ reloaded/);
  await editor.type("<Esc><C-w>kggjzc");
  await editor.sees("▸ 1 play:work  2 files +1 -2, 1 command failed, 1 deleted");
});

test("rewinding from the history previews, returns the prompt, and can be undone", async () => {
  const world = await createWorld();
  const id = await world.turn([write("a.txt", "one\n"), { text: "First answer" }]);
  await world.turn([edit("a.txt", "one", "two"), { text: "Second answer" }], "--session", id);
  const editor = await startEditor(world);
  await editor.open();
  await editor.sees("Second answer");
  await editor.type("<Esc><C-w>kR");
  await editor.sees(/Rewind to before turn 2[\s\S]*1 turn taken out[\s\S]*change a\.txt/);
  await editor.sees("<CR> choose");
  expect(world.read("a.txt")).toBe("two\n");
  await editor.type("<CR>");
  await editor.sees(/First answer[\s\S]*Rewound to before turn 2[\s\S]*● ready.*\nplay:turn-2/);
  expect(editor.screen.text).not.toContain("Second answer");
  expect(world.read("a.txt")).toBe("one\n");

  // The key is pressed in the very moment that the menu opens, as a held one would be.
  await editor.lua(
    `vim.api.nvim_create_autocmd("WinNew", { once = true, command = [[call feedkeys("\\<CR>", "t")]] })`,
  );
  await editor.command("AgentWorkbenchRewind undo");
  await editor.sees(/1 turn put back[\s\S]*<CR> choose/);
  expect(world.read("a.txt")).toBe("one\n");
  await editor.type("1<CR>");
  await editor.sees(/Second answer[\s\S]*● ready.*\n\n/);
  expect(editor.screen.text).not.toContain("Rewound to");
  await editor.lua('local buf = vim.fn.bufadd("a.txt"); vim.fn.bufload(buf); vim.fn.setbufline(buf, 1, "typed")');
  await editor.command("AgentWorkbenchRewind 1");
  await editor.sees(/delete a\.txt +\+0 -1[\s\S]*Unsaved, so the buffer stays as it is: a\.txt/);
  await editor.type("1<CR>");
  await editor.sees("Rewound to before turn 1");
  expect(editor.screen.text).not.toContain("First answer");
  expect(world.tree()).toEqual({});

  await editor.command("AgentWorkbenchRewind undo");
  await editor.sees(/2 turns put back[\s\S]*<CR> choose/);
  world.write("a.txt", "mine\n");
  await editor.type("1<CR>");
  await editor.sees("The plan has changed");
});

test("a rewind of the files alone is refused if it would no longer do what the menu showed", async () => {
  const world = await createWorld();
  await world.turn([write("a.txt", "one\n"), write("b.txt", "one\n"), { text: "Written" }]);
  const editor = await startEditor(world);
  await editor.open();
  await editor.sees("Written");
  await editor.command("AgentWorkbenchRewind 1");
  await editor.sees(/2: Rewind the files only[\s\S]*<CR> choose/);
  world.write("a.txt", "mine\n");
  await editor.type("2<CR>");
  await editor.sees("The plan has changed");
  expect(world.tree()).toEqual({ "a.txt": "100644 mine\n", "b.txt": "100644 one\n" });

  await editor.command("AgentWorkbenchRewind 1");
  await editor.sees("<CR> choose");
  await editor.type("2<CR>");
  await expect.poll(() => world.tree()).toEqual({ "a.txt": "100644 mine\n" });
});

test("blame names the prompt, also past unsaved lines, and one key opens that turn", async () => {
  const world = await createWorld();
  const id = await world.turn([write("a.txt", "written\n"), { text: "The answer of turn one" }]);
  const client = await world.connect();
  for (let turn = 0; turn < 32; turn++)
    await client.call("sessions.prompt", { session: id, text: "later", launch: world.launch });
  await world.awb("wait", id);
  const editor = await startEditor(world, { args: ["a.txt"] });
  await editor.type("Omine<Esc>:AgentWorkbenchBlame<CR>");
  await editor.sees("No agent turn wrote this line");
  await editor.type("j:AgentWorkbenchBlame<CR>");
  await editor.sees(/Turn 1 of session[\s\S]*play:turn-1/);
  await editor.type("<CR>");
  await editor.sees(/^❯ play:turn-1[\s\S]*write a\.txt[\s\S]*The answer of turn one/);
});

test("a save during a command is the user's, even in a file that the command changed and with no chat open", async () => {
  const world = await createWorld();
  // An observer needs no word from the editor.
  world.infer();
  for (const name of ["x", "y"]) world.write(name, "a\n");
  world.write("a.txt", numbered(3));
  const slow = await world.pausedCommand("sed -i 's/line 1;/agent/' a.txt", "sed -i 's/line 3;/agent too/' a.txt");
  const connections = `local Connection = require("agent-workbench.daemon.connection")
    local call = Connection.call
    function Connection.call(self, method, params, callback)
      call(self, method, params, function(...)
        vim.g.reports = (vim.g.reports or 0) + (method == "editor.touched" and 1 or 0)
        vim.o.statusline = "reports=" .. vim.g.reports
        callback(...)
      end)
    end`;
  const editor = await startEditor(world, { args: ["a.txt"], init: connections });
  await editor.sees("reports=1");
  await editor.type("jccmine<Esc>:w<CR>:w own.txt<CR>");
  await editor.sees("reports=3");
  await editor.type(":args x y | argdo %s/a/b/ | update<CR>");
  await editor.type("<CR>");
  await editor.sees("reports=7");
  await slow.release();
  expect((await world.awb("diff", slow.id)).stdout.match(/^[-+](?![-+]).*/gm)).toEqual([
    "-line 1;",
    "+agent",
    "-line 3;",
    "+agent too",
  ]);
});

test("a worktree session starts from Neovim, gets a conflict resolved, and merges after a preview @slow", async () => {
  const world = await createWorld();
  await world.sh("git init -q; git commit -q --allow-empty -m first");
  const github = await addGitHub(world);
  world.script("work", [write("a.txt", "new\n")]);
  const editor = await startEditor(world);
  await editor.open("AgentWorkbenchNewSession worktree");
  await editor.sees("worktree awb/");
  await editor.type("play:work<CR>");
  await editor.sees(/accept .* reject/);
  await editor.type("\\da");
  await editor.sees("done in");
  expect(await world.sh("ls")).toBe("");
  world.write("a.txt", "mine\n");
  await editor.command("AgentWorkbenchMerge");
  await editor.sees("1: Update the worktree, and have the agent resolve");
  await editor.type("1<CR>");
  await editor.sees("The agent is resolving");
  const [{ session }] = await world.json("worktrees");
  await world.awb("wait", session);
  await editor.command("AgentWorkbenchUpdate");
  await editor.sees("2: Open them here");
  await editor.type("2<CR>");
  await editor.sees(/<<<<<<< worktree[\s\S]*Conflict 1 of 1/);
  await editor.type("ddjddjdd");
  await editor.command("write");
  await editor.command("AgentWorkbenchMerge");
  await editor.sees("change a.txt");
  await editor.type("1<CR>");
  await editor.sees("Files changed: 1");
  expect(world.read("a.txt")).toBe("new\nmine\n");

  world.script("work", [{ text: "Drafted title\n\nDrafted body" }]);
  await editor.command("AgentWorkbenchPullRequest");
  await editor.sees("1: Write its title and body");
  await editor.type("1<CR>");
  await editor.sees(/Drafted title[\s\S]*<CR> push/);
  await editor.type("<CR>");
  await editor.sees("Opened http");
  expect(github.pulls).toMatchObject([{ title: "Drafted title", body: "Drafted body" }]);
  github.comments.push({ author: { login: "reviewer" }, body: "Rename it" });
  await editor.command("AgentWorkbenchPullRequest feedback");
  await editor.sees(/Rename it[\s\S]*1: Send this/);
  await editor.type("1<CR>");
  await editor.sees("Sent 0 failed checks and 1 comment");
  await world.awb("wait", session);

  await editor.command("AgentWorkbenchSessions");
  await editor.sees(/merged, on awb\/[\s\S]*remove worktree/);
  await editor.type("<C-d>");
  await editor.sees("1: Remove the worktree");
  await editor.type("1<CR>");
  await editor.sees("worktree removed");
});

test("an ignored folder is one row of the diff, which lists its files and is reverted whole", async () => {
  const world = await createWorld();
  await world.sh("git init -q; echo dist > .gitignore");
  await world.turn([bash("mkdir dist; touch $(seq -f dist/%g.js 9)")]);
  const editor = await startEditor(world);
  await editor.command("AgentWorkbenchDiff");
  await editor.sees(/A dist\/ 9 ignored[\s\S]*added +dist\/9\.js/);
  await editor.type("X");
  await editor.loses("dist/");
  expect(await world.sh("ls")).toBe("");
});
