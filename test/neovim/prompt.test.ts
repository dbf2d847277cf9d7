import { once } from "node:events";
import { chmodSync, existsSync, readdirSync, watch } from "node:fs";
import { join } from "node:path";
import sharp from "sharp";
import { expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { put } from "../support/scratch.ts";
import { bash, held, numbered } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

test.each(["buffer", "float"])(
  "in the %s layout, Enter steers, Alt-Enter queues, and items can be edited or dropped",
  async (layout) => {
    const world = await createWorld();
    const { step, finish } = held("Starting");
    world.script("work", [{ ...step, ...bash("ls") }]);
    const editor = await startEditor(world, { width: 80, height: 24 });
    await editor.open(`AgentWorkbench ${layout}`);
    await editor.type("play:work<CR>");
    await editor.sees("Starting");
    await editor.type("later<A-CR>unwanted<A-CR>go lft<CR>");
    await editor.sees(/steer go lft.*\n.*next +later.*\n.*next +unwanted/);
    await editor.type("<C-g>qGdd");
    await editor.loses("unwanted");
    await editor.type("gge");
    await editor.until(() => editor.screen.mode === "insert" && editor.screen.text.includes("1 queued, 1 paused"));
    await editor.type("<BS><BS>eft<CR>");
    await editor.sees("steer go left");
    finish("");
    await editor.sees(/❯ later[\s\S]*done in/);
    expect(world.modelCalls.map((call) => call.at(-1).content[0].text)).toEqual(["play:work", "go left", "later"]);
    await editor.api('scroll_chat_history("up", 30)');
    await editor.sees("↳ go left");
  },
);

test("double Esc ends the wait before another try @slow", async () => {
  const world = await createWorld({ pi: "real" });
  world.piSettings("settings.json", (settings) => Object.assign(settings, { retry: { baseDelayMs: 600_000 } }));
  world.script("busy", [{ status: 503 }]);
  const editor = await startEditor(world);
  await editor.open();
  await editor.type("play:busy<CR>");
  await editor.sees("Trying again");
  await editor.type("<Esc><Esc>");
  await editor.sees(/── Aborted\n[\s\S]*● ready/);
  await editor.type("iplay:busy<CR>");
  await editor.sees(/Aborted[\s\S]*Trying again/);
  await editor.command("AgentWorkbenchAbort");
  await editor.sees(/Aborted[\s\S]*Aborted/);
});

test("earlier prompts are recalled without losing the draft; zen writes in a large window; sending ends in Insert mode", async () => {
  const world = await createWorld();
  await world.awb("run", "from the shell");
  const editor = await startEditor(world);
  await editor.open("AgentWorkbenchNewSession");
  await editor.ask("first<Esc>");
  expect(editor.screen.mode).toBe("insert");
  await editor.type("a draft<C-p>");
  await editor.sees(/● ready.*\nfirst\n/);
  await editor.type("<Up>");
  await editor.sees(/● ready.*\nfrom the shell\n/);
  await editor.type("<C-n><Down>");
  await editor.sees(/● ready.*\na draft\n/);

  await editor.command("AgentWorkbenchZen");
  await editor.sees(/╭ Prompt .*\n.*│a draft/);
  await editor.ask("A, longer");
  expect(editor.screen.text).toContain("❯ a draft, longer");
  expect(editor.screen.text).not.toContain("╭ Prompt");
});

test("a draft survives a crash, and goes to neither another workspace nor an editor that runs beside its own", async () => {
  const world = await createWorld();
  const folder = join(world.home, ".local/state/nvim/agent-workbench/drafts");
  put(join(folder, "keep"), "");
  put(join(world.root, "other/a"), "");
  const first = await startEditor(world);
  await first.open();
  const watcher = watch(folder);
  await first.type("precious words");
  const isSaved = () =>
    readdirSync(folder).some((name) => name.endsWith(".json") && world.read(join(folder, name)).includes("words"));
  while (!isSaved()) await once(watcher, "change");
  watcher.close();

  const second = await startEditor(world);
  await second.open();
  expect(second.screen.text).not.toContain("precious");
  await first.kill();
  await second.command("AgentWorkbenchNewWorkspace ../other");
  await second.open();
  await second.sees(/● ready.*other/);
  expect(second.screen.text).not.toContain("precious");
  await second.command("tabfirst | AgentWorkbenchStop");
  await second.open();
  await second.sees("precious words");
});

test("the popup completes files, commands and models with no other plugin @slow", async () => {
  const world = await createWorld({ pi: "real" });
  world.write("src/größe 1.md", "the text of the file\n");
  put(join(world.home, ".pi/agent/prompts/tidy.md"), "---\ndescription: Tidy it up\n---\nPlease tidy $1");
  world.piSettings("models.json", ({ providers }) => providers.scripted.models.push({ id: "second" }));
  const editor = await startEditor(world);
  await editor.open();
  await editor.type("ü<C-j>ü @sgr");
  await editor.sees('@"src/größe 1.md"');
  await editor.type("<Tab><CR>");
  await editor.ask("");
  expect(world.modelSaw()).toContain("the text of the file");
  await editor.sees("+ @src/größe 1.md, 1 line");

  await editor.type("/ti");
  await editor.sees(/\/tidy +Tidy it up/);
  await editor.ask("dy this");
  expect(world.modelSaw()).toContain("Please tidy this");
  await editor.type("/model sec");
  await editor.sees("scripted/second");
  await editor.type("<CR>");
  await editor.sees("· second");
});

test("a selection, diagnostics, the quickfix list and custom providers can be mentioned", async () => {
  const world = await createWorld();
  world.write("a.txt", numbered(5));
  const options = `{ mention_providers = { ticket = { fn = function() return "the ticket" end }, broken = function() error("no", 0) end } }`;
  const editor = await startEditor(world, { args: ["a.txt"], options });
  await editor.lua(`vim.diagnostic.set(vim.api.nvim_create_namespace("t"), 0, { { lnum = 0, col = 0, message = "an error" } })
    vim.fn.setqflist({ { filename = "a.txt", lnum = 4, text = "an entry" } })`);
  await editor.type("jVj:AgentWorkbenchSendMention<CR>");
  await editor.sees(/● ready.*\n@a\.txt#L2-3/);
  await editor.ask("@lsp-errors @quickfix @ticket, ");
  expect(world.modelSaw()).toMatch(
    /line 2;\nline 3;\n<[\s\S]*a\.txt:1:1: an error[\s\S]*a\.txt:4:0: an entry[\s\S]*the ticket/,
  );
  await editor.type("@broken <CR>");
  await editor.sees(/The provider of @broken failed: no[\s\S]*\n@broken\n/);
});

test("images come from a path, the clipboard or a drop, and can be removed @slow", async () => {
  const world = await createWorld({ pi: "real" });
  const png = (width) =>
    sharp({ create: { width, height: 10, channels: 3, background: "red" } })
      .png()
      .toBuffer();
  world.write("my shot.png", await png(20));
  const dropped = world.write("dropped file.png", await png(30));
  const clipboard = put(join(world.root, "bin/wl-paste"), `#!/bin/sh\ncat '${world.write("copied", await png(40))}'`);
  chmodSync(clipboard, 0o755);
  const editor = await startEditor(world, {
    env: { WAYLAND_DISPLAY: "test", PATH: `${world.root}/bin:${world.env.PATH}` },
  });
  await editor.command("AgentWorkbenchAttachImage my\\ shot.png");
  await editor.sees("image my shot.png 20×10");
  await editor.paste(`'${dropped}'`);
  await editor.sees("image dropped file.png 30×10");
  await editor.command("AgentWorkbenchPasteImage");
  await editor.sees("image clipboard 40×10");
  await editor.api("focus_chat_attachments()");
  await editor.type("ggx");
  await editor.loses("my shot");
  await editor.ask("ilook");
  await editor.sees(/❯ look\n +\+ dropped file\.png.*\n +\+ clipboard/);
  expect(world.modelCalls[0].at(-1).content.filter(({ image_url }) => image_url)).toHaveLength(2);
});

test("!command runs unasked, shows its output, reaches the model with the next prompt, and can be aborted @slow", async () => {
  const world = await createWorld({ pi: "real" });
  const editor = await startEditor(world);
  await editor.open();
  await editor.ask("!echo $((6 * 7)); touch made");
  await editor.sees(/\n +42\n/);
  expect([existsSync(join(world.project, "made")), world.modelCalls]).toEqual([true, []]);
  await editor.type("!echo $((6 * 8)); sleep 300<CR>");
  await editor.sees(/\n +48\n/);
  await editor.command("AgentWorkbenchAbortBash");
  await editor.sees(/── Aborted[\s\S]*● ready/);
  await editor.ask("iso?");
  expect(world.modelSaw()).toContain("42");
});

test("quitting loses neither a draft under a recalled prompt, nor a prompt that no daemon has taken yet", async () => {
  const world = await createWorld();
  const first = await startEditor(world);
  await first.type(":AgentWorkbench<CR>sent in haste<CR><Esc>");
  await first.quit();
  const second = await startEditor(world);
  await second.open();
  await second.sees("sent in haste");
  await second.ask("");
  await second.type("precious<Up>");
  await second.sees(/● ready.*\nsent in haste/);
  await second.quit();
  const third = await startEditor(world);
  await third.open();
  await third.sees("precious");
});
