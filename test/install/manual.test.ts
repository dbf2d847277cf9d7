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

test("every link of the manual leads to a file and heading", () => {
  const anchorsOf = (path) =>
    pages
      .get(path)
      .match(/(?<=^#+ ).*/gm)
      .map((title) =>
        title
          .toLowerCase()
          .replaceAll(/[^\w -]/g, "")
          .replaceAll(" ", "-"),
      );
  for (const [page, text] of pages) {
    for (const [link, file, anchor] of text.matchAll(/\]\((?!https:)([^)#]*)#?([^)]*)\)/g)) {
      const target = file ? join(dirname(page), file) : page;
      expect(existsSync(target) && (!anchor || anchorsOf(target).includes(anchor)), `${page}: ${link}`).toBe(true);
    }
  }
});

test("the manual's config, Lua and scripts run", async () => {
  for (const example of examples("json").map((code) => JSON.parse(code)))
    if (!example.mcpServers) Config.parse(example);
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
