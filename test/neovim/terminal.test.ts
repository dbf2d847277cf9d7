// `awb` on a terminal, which here is Neovim's own.
import { expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { AWB } from "../support/scratch.ts";
import { bash, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

async function inTerminal(world, args) {
  const terminal = await startEditor(world, { env: { AWB, SHELL: "/bin/sh", TMPDIR: world.root } });
  await terminal.command(`terminal "$AWB" ${args}; echo "exit code $?"; cat`);
  await terminal.type("i");
  return terminal;
}

test("run asks about an edit with its diff, and Ctrl-C at a question aborts @slow", async () => {
  const world = await createWorld({ pi: "real" });
  world.script("ask", [write("a.txt", "new\n"), bash("touch never")]);
  await world.sh("git init -q; git commit -qm one --allow-empty");
  const terminal = await inTerminal(world, "run --worktree play:ask");
  await terminal.sees(/\+new[\s\S]*Create a\.txt[\s\S]*Allow once/);
  await terminal.type("<CR>");
  await terminal.sees(/Run touch never[\s\S]*Allow all commands/);
  await terminal.type("<C-c>");
  await terminal.sees(/Aborted\nawb: the work is in [\s\S]*exit code 1/);
  expect(Object.keys(world.tree((await world.json("ls"))[0].cwd))).toEqual([".git", "a.txt"]);
});

test("the demo opens Neovim, and leads from its prompt through a review and a test @slow", async () => {
  const terminal = await inTerminal(await createWorld({ pi: "real" }), "demo");
  await terminal.sees(/scripted-demo[\s\S]*The cart total is wrong/);
  await terminal.type("<CR>");
  await terminal.sees(/accept .* reject/);
  await terminal.type("\\da");
  await terminal.sees("Run this command?");
  await terminal.sees("<CR> choose");
  await terminal.type("<CR>");
  await terminal.sees(/The test passes[\s\S]*1 file \+1 -1/);
  await terminal.type("<C-o>:qa<CR>");
  await terminal.sees(/awb login[\s\S]*exit code 0/);
});
