// What differs between versions of Neovim and is not reached by the other files that also run on the oldest.
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { ROOT } from "../support/scratch.ts";
import { createWorld } from "../support/world.ts";

/** The plugin uses each of these only where it exists. */
const EITHER = ["diff", "text.diff", "api.nvim_ui_send"];

test("every module loads, and this Neovim has every function and event that the plugin names", async () => {
  const files = globSync("{lua,plugin}/**/*.lua", { cwd: ROOT });
  const code = files.map((file) => readFileSync(join(ROOT, file), "utf8").replaceAll(/^\s*--.*/gm, "")).join("\n");
  const found = (pattern) => [...new Set(code.match(pattern))];
  const names = [
    ...found(/(?<=\bvim\.)(?!(?:[bwgtv]|[bwg]?o|opt\w*|env|cmd|fn)\b)[\w.]*\w/g),
    ...found(/\bnvim_\w+(?=\()/g).map((name) => `api.${name}`),
  ].filter((name) => !EITHER.includes(name));
  const builtIn = [
    ...found(/(?<=\bfn\.)\w+/g).map((name) => `*${name}`),
    ...found(/(?<=\bvim\.[bwg]?o(?:\[[^\]]+\])?\.)\w+/g).map((name) => `+${name}`),
    ...found(/(?<=create_autocmd\()(?:"\w+"|\{[^}]*\})/g)
      .flatMap((list) => list.match(/(?<=")\w+(?=")/g) ?? [])
      .map((name) => `##${name}`),
  ];
  expect([names, builtIn]).toEqual([
    expect.arrayContaining(["api.nvim_open_win", "uv.now"]),
    expect.arrayContaining(["*winheight", "+modifiable", "##WinResized"]),
  ]);

  const editor = await startEditor(await createWorld());
  const missing = `local names, built_in, modules = ...
    local missing = vim.tbl_filter(function(name) return vim.fn.exists(name) == 0 end, built_in)
    for _, name in ipairs(names) do
      local ran, value = pcall(assert(loadstring("return vim." .. name)))
      missing[#missing + 1] = (not ran or value == nil) and name or nil
    end
    for _, module in ipairs(modules) do
      require(module)
    end
    return missing`;
  const modules = files.flatMap((file) => /^lua\/(.*?)(?:\/init)?\.lua$/.exec(file)?.[1].replaceAll("/", ".") ?? []);
  expect(await editor.lua(missing, names, builtIn, modules)).toEqual([]);
});

test("floats, the completion popup, pasting, hidden input and the terminal work", async () => {
  const world = await createWorld();
  world.write("notes.txt", "one\n");
  const options = '{ layout = { default = "float" }, worksheet = { shell = "bash" } }';
  const editor = await startEditor(world, { options });
  await editor.open();
  await editor.type("@not");
  await editor.sees("notes.txt");
  await editor.type("<C-u>");
  await editor.loses("notes.txt");
  await editor.paste("pasted words");
  await editor.ask("");
  expect(world.modelSaw()).toContain("pasted words");

  await editor.type("!!read -sp 'Key: ' key; echo $(($(printf %s $key | wc -c) * 6)) points<CR>");
  await editor.sees("input hidden");
  await editor.type("hunter2<CR>");
  await editor.sees(/✓.*\n(.*\n)?.*42 points/);
  await editor.loses("input hidden");
  await editor.type("printf '\\e[?1049h'; read -n 1; printf '\\e[?1049l'; exit 3<CR>");
  await editor.sees("-- TERMINAL --");
  await editor.type("y");
  await editor.sees("bash exited");
});
