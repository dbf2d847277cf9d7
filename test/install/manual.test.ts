import { existsSync, globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { Config } from "../../src/platform/config.ts";
import { startEditor } from "../support/editor.ts";
import { AWB, ROOT } from "../support/scratch.ts";
import { bash, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const pages = new Map(globSync(join(ROOT, "{README,docs/*}.md")).map((path) => [path, readFileSync(path, "utf8")]));
const examples = (language, text = [...pages.values()].join("\n")) =>
  [...text.matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, "gms"))].map(([, code]) => code);

const withoutCodeBlocks = (text) => text.replaceAll(/^```.*?^```/gms, "");
const anchorsOf = (text) =>
  (withoutCodeBlocks(text).match(/(?<=^#+ ).*/gm) ?? []).map((title) =>
    title
      .toLowerCase()
      .replaceAll(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

function leadsSomewhere(path, anchor) {
  return existsSync(path) && (!anchor || anchorsOf(readFileSync(path, "utf8")).includes(anchor));
}

function brokenLinks(page, text) {
  return [...withoutCodeBlocks(text).matchAll(/\]\((?!https:)(([^)#]*)#?([^)]*))\)/g)]
    .filter(([, , file, anchor]) => !leadsSomewhere(file ? join(dirname(page), file) : page, anchor))
    .map(([, link]) => link);
}

test("every link of the manual leads to a file and heading", () => {
  const sample = "[a](docs/cli.md#commands) [b](docs/gone.md) [c](docs/cli.md#gone) [d](#limits) [e](#gone)";
  expect(brokenLinks(join(ROOT, "README.md"), sample)).toEqual(["docs/gone.md", "docs/cli.md#gone", "#gone"]);
  expect([...pages].flatMap(([page, text]) => brokenLinks(page, text).map((link) => `${page}: ${link}`))).toEqual([]);
});

test("the README lists every page, and the code names no page that is gone", () => {
  const [, table] = pages.get(join(ROOT, "README.md")).split("\n## Manual\n");
  expect(globSync("docs/*.md", { cwd: ROOT }).filter((page) => !table.includes(`](${page})`))).toEqual([]);

  const sources = globSync(join(ROOT, "{src,lua,plugin,desk,scripts,bench,doc}/**/*.{ts,tsx,lua,txt}"));
  const named = sources.flatMap((path) => [...readFileSync(path, "utf8").matchAll(/\b(docs\/[\w-]+\.md)#?([\w-]*)/g)]);
  expect(named.filter(([, page, anchor]) => !leadsSomewhere(join(ROOT, page), anchor)).map(([text]) => text)).toEqual(
    [],
  );
});

test("the steps of the first ten minutes work @slow", async () => {
  const world = await createWorld();
  const terminal = await startEditor(world, { env: { AWB, SHELL: "/bin/sh", TMPDIR: world.root } });
  const isFixed = () =>
    readFileSync(globSync(join(world.root, "awb-demo-*/cart/cart.mjs"))[0], "utf8").includes("quantity");
  await terminal.command('terminal "$AWB" demo; cat');
  for (const [keys, screen] of [
    ["i", /scripted-demo[\s\S]*The cart total is wrong/],
    ["<CR>", /accept .* reject/],
    ["\\da", /Allow once[\s\S]*<CR> choose/],
    ["<CR>", /The test passes[\s\S]*1 file \+1 -1/],
    ["<Esc>", /^(?![\s\S]*-- INSERT --)/],
    [":AgentWorkbenchDiff<CR>", "after: cart.mjs"],
    ["q", "The test passes"],
    [":AgentWorkbenchRewind 1<CR>", /cart\.mjs[\s\S]*Rewind files and conversation[\s\S]*<CR> choose/],
    ["<CR>", /^(?![\s\S]*The test passes)[\s\S]*The cart total is wrong/],
  ]) {
    await terminal.type(keys);
    await terminal.sees(screen);
  }
  expect(isFixed()).toBe(false);
  await terminal.type(":AgentWorkbenchRewind undo<CR>");
  await terminal.sees(/Undo it[\s\S]*<CR> choose/);
  await terminal.type("<CR>");
  await terminal.sees("The test passes");
  expect(isFixed()).toBe(true);
  await terminal.type(":qa<CR>");
  await terminal.sees("awb login");
});

test("the manual's config, Lua and scripts run", async () => {
  for (const example of examples("json").map((code) => JSON.parse(code)))
    if (!example.mcpServers && !example.setup) Config.parse(example);
  const world = await createWorld();
  const editor = await startEditor(world);
  for (const example of examples("lua")) {
    await editor.lua(example);
    expect(await editor.lua('return { require("agent-workbench.core.config").review() }'), example).toEqual([[], []]);
  }
  await editor.sees(/● ready[\s\S]*0 waiting|0 waiting[\s\S]*● ready/);
  await editor.command('lua require("agent-workbench").focus_chat_prompt()');
  await editor.ask("Hello");
  expect(await editor.lua('return vim.fn.execute("messages")')).toContain("Hello: completed");
  await editor.kill();

  expect((await world.exec("node", ["-e", ...examples("js")])).stdout).toContain('"id":2,"result":[]');
  world.script("Fix the failing test", [write("a.txt", "fixed\n"), bash("touch ran")]);
  await world.sh(`PATH="${dirname(AWB)}:$PATH"; ${examples("sh", pages.get(join(ROOT, "docs/cli.md")))}`);
  expect([world.read("a.txt"), world.read("ran")]).toEqual(["fixed\n", ""]);
});
