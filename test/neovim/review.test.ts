import { expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { edit, numbered, tool } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

async function reviewing() {
  const world = await createWorld();
  world.write("a.txt", numbered(40));
  await world.sh(
    "git init -q; git config user.name t; git config user.email t@example.com; git add .; git commit -qm one",
  );
  world.write("a.txt", numbered(40).replace("line 2;", "early").replace("line 38;", "late"));
  world.write("new.txt", "fresh\n");
  const editor = await startEditor(world, { width: 160 });
  await editor.command("AgentWorkbenchReview");
  await editor.sees(/M a\.txt \+2 -2.*\nA new\.txt \+1 -0.*line 2; +│ +early/);
  return { world, editor };
}

test("comments are written, sent with one key, and answered by pi while the review follows its edits", async () => {
  const { world, editor } = await reviewing();
  await editor.type("Vjawrong<CR>");
  await editor.sees("▌ You: wrong");
  await editor.type("e<C-u>play:mend<C-j>this, please<CR>");
  await editor.sees(/▌ You: play:mend *\n.*▌ this, please/);
  expect(editor.screen.text).toMatch(/line 4; +│ +line 4;/);
  await editor.type("]hadrop me<CR>");
  await editor.sees("M a.txt +2 -2 ●2");
  await editor.type("x");
  await editor.sees("M a.txt +2 -2 ●1");
  await editor.type("Q");
  await editor.sees("a.txt|2-3| You: play:mend this, please");
  await editor.command("cclose | AgentWorkbenchReview");
  await editor.sees("after: a.txt");

  const [{ id }] = (await world.json("review")).comments;
  world.script("mend", [
    tool("nvim_get_review_diff"),
    tool("nvim_get_review_diff", { path: "a.txt" }),
    edit("a.txt", "line 1;\n", "line 1;\nadded\n"),
    tool("nvim_refresh_review_diff"),
    tool("nvim_add_review_annotation", { path: "new.txt", line: 1, text: "Is this needed?" }),
    tool("nvim_resolve_review_annotation", { id, reply: "Done so." }),
  ]);
  await editor.type("<C-s>");
  await editor.sees("da accept");
  await editor.type("\\da");
  await editor.sees(/1 file \+1 -0[\s\S]*● ready/);
  expect(world.modelSaw()).toMatch(
    /a\.txt:2-3\n```\nearly\nline 3;\n```[\s\S]*A?added +new\.txt[\s\S]*\+early[\s\S]*a\.txt:3-4 /,
  );

  await editor.command("AgentWorkbenchReview");
  await editor.sees(/You, resolved: play:mend[\s\S]*↳ Done so/);
  expect(await editor.lua("return vim.fn.getline('.')")).toBe("late");
  await editor.type("]c");
  await editor.sees("Agent: Is this needed?");
  await editor.type("R");
  await editor.sees("Agent, resolved");
  await editor.type("C");
  await editor.sees("2: new.txt:1");
  await editor.type("1<CR>");
  // The title changes before the file has loaded, so the test waits for the comment too.
  await editor.sees(/after: a\.txt[\s\S]*↳ Done so/);

  await editor.lua('vim.fn.bufload(vim.fn.bufadd("a.txt"))');
  world.write("a.txt", `from outside\n${world.read("a.txt")}`);
  await editor.sees("from outside");
  await editor.type("gg<CR>");
  await editor.until(() => !editor.screen.text.includes("after: a.txt"));
  expect(await editor.lua("return vim.fn.getline('.')")).toBe("from outside");
});

test("hunks are staged, discarded after asking, brought back, and committed", async () => {
  const { world, editor } = await reviewing();
  await editor.type("-");
  await editor.sees(/M a\.txt \+1 -1[\s\S]*Staged.*\nM a\.txt \+1 -1/);
  await editor.loses("early");
  await editor.type("]hdo");
  await editor.sees("Discard this hunk of a.txt?");
  expect(world.read("a.txt")).toContain("late");
  await editor.type("<CR>");
  await editor.sees("after: new.txt");
  expect(world.read("a.txt")).toBe(numbered(40).replace("line 2;", "early"));
  await editor.type("u<Tab>");
  await editor.sees(/M a\.txt.*\nA new\.txt \+1 -0 ✓/);
  await editor.type("ccMake it early<C-g>");
  await editor.sees(/Make it early.*\n.*│ok /);
  expect(world.modelSaw()).toMatch(/commit message[\s\S]*\+early/);
  await editor.type("<Esc>Gdd<CR>");
  await editor.sees(/Committed \w+ Make it early/);
  expect(await world.sh("git status --short; git show --format= --stat")).toMatch(
    /^ M a\.txt\n\?\? new\.txt\n a\.txt \| 2/,
  );

  await editor.type("s");
  await editor.sees("7: A recent commit");
  await editor.type("7<CR>");
  await editor.sees(/1: \w+ Make it early/);
  await editor.type("1<CR>");
  await editor.sees(/Commit \w+[\s\S]*early/);
  await editor.command("AgentWorkbenchReview branch nope");
  await editor.sees('no branch, tag or commit "nope"');
  await editor.command("AgentWorkbenchClearHighlights");
});
