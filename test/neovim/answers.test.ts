import { expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { bash, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const CELL = "Skips the second pass over the files, which is safe unless the tree changed meanwhile";
const TABLE = `| Option | What it does |\n|---|---|\n| \`--fast\` | ${CELL} |`;
const ANSWER = `${TABLE}

10. A numbered step that is long enough to need a second row in a window of eighty columns.

- [ ] An open task that is long enough to need a second row in a window of eighty columns.
- [x] See [the manual](https://example.com/m)

\`\`\`ts
const a = 1;
\`\`\``;

test("tables and summary rows fit the window, lists hang, no marker is raw, and a yank gives the Markdown", async () => {
  const world = await createWorld({ pi: "scripted" });
  world.write("old.txt", "old\n");
  await world.turn([write("new.txt", "new\n"), bash("rm old.txt; false"), { text: ANSWER }]);
  const editor = await startEditor(world, { width: 80, height: 60 });
  await editor.open("AgentWorkbenchContinue");
  await editor.sees(/\n│ --fast │ Skips the second pass .* │\n│ {8}│ .*meanwhile +│\n└─+┴─+┘\n/);
  expect(editor.screen.text).toMatch(/\n10\. A numbered step.*\n {4}\w.*columns\.\n/);
  expect(editor.screen.text).toMatch(/\n☐ An open task.*\n {2}\w.*columns\.\n/);
  expect(editor.screen.text).toContain("\n☑ See the manual (https://example.com/m)\n");
  expect(editor.screen.text).toMatch(/\n╭─ ts ─{74}\nconst a = 1;\n╰─{79}\n/);

  await editor.resize(44, 60);
  await editor.sees(/\n┌─{8}┬─{33}┐\n[\s\S]*\n│ --fast │ Skips the second pass over the {2}│\n/);
  expect(editor.screen.text).toMatch(/\n── done in .* · 2 files \+1 -1,\n {3}1 command failed, 1 deleted\n/);
  await editor.resize(120, 60);
  await editor.sees(`\n│ --fast │ ${CELL} │\n└`);
  await editor.resize(44, 60);
  await editor.loses(CELL);

  async function yanked(keys, register) {
    await editor.lua(`vim.cmd.normal(vim.keycode(...))`, keys);
    return editor.lua("return vim.fn.getreg(...)", register);
  }
  await editor.api("focus_chat_history()");
  expect(await yanked("gg/┌<CR>V/^```$<CR>y", '"')).toBe(`${ANSWER}\n`);
  expect(await yanked('gg/meanwhile<CR>"ayy/^const<CR>"Ayy', "a")).toBe(`${TABLE.split("\n")[2]}\nconst a = 1;\n`);
  expect(await yanked("gg/Skips<CR>yiw", '"')).toBe("Skips");
});
