import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { expect, onTestFinished, test } from "vitest";
import { TOOLS } from "../../src/protocol/tools.ts";
import { startEditor } from "../support/editor.ts";
import { AWB, put } from "../support/scratch.ts";
import { numbered, tool } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const linesOf = (editor, name) => editor.lua(`return vim.fn.getbufline("${name}", 1, "$")`);

test("pi looks at the editor, points, edits with a preview, saves and closes @slow", async () => {
  const world = await createWorld({ pi: "real" });
  world.write("a.txt", numbered(40));
  world.write("b.txt", "one\r\ntwo\r\nthree\r\n");
  const editor = await startEditor(world, { args: ["a.txt"], width: 150 });
  await editor.type("A typed<Esc>3GVj<Esc>");
  await editor.lua(
    'vim.diagnostic.set(vim.api.nvim_create_namespace("lint"), 0, { { lnum = 4, col = 1, message = "odd", severity = 1 } })',
  );
  await editor.open();
  world.script("look", [
    tool("nvim_get_context"),
    tool("workspace_state"),
    tool("nvim_list_open_buffers"),
    tool("nvim_read_buffer", { end_line: 2 }),
    tool("nvim_get_diagnostics"),
    tool("nvim_read_buffer", { path: "agent-workbench://prompt" }),
    tool("nvim_close_buffer", { path: "a.txt" }),
    tool("nvim_open_buffer", { path: "a.txt", line: 30 }),
    tool("nvim_highlight_range", { path: "b.txt", start_line: 2, label: "look here" }),
  ]);
  await editor.ask("play:look");
  const [{ id }] = await world.json("ls");
  const [context, state, ...rest] = await world.outputs(id);
  expect(context).toMatch(/"line": 4[\s\S]*4\tline 4;/);
  expect(JSON.parse(state)).toMatchObject({
    stale: false,
    focus: "prompt",
    panels: ["history", "prompt"],
    playhead: null,
    selection: { path: join(world.project, "a.txt"), first: 3, last: 4, text: "line 3;\nline 4;", active: false },
  });
  expect(JSON.parse(rest[0])).toMatchObject([{ modified: true, lines: 40 }]);
  expect(rest.slice(1, 5)).toEqual([
    "a.txt, lines 1-2 of 40, with unsaved changes\n1\tline 1; typed\n2\tline 2;",
    "a.txt:5:2: error: odd",
    expect.stringContaining("off limits"),
    expect.stringContaining("unsaved changes"),
  ]);
  await editor.sees("two  ◂ look here");

  const edits = [
    { oldText: "one", newText: "ONE\nmore" },
    { oldText: "three", newText: "THREE" },
  ];
  world.script("edit", [tool("nvim_clear_highlights"), tool("nvim_edit_buffer", { path: "b.txt", edits })]);
  await editor.type("play:edit<CR>");
  await editor.sees(/- one.*\n *ONE.*\n *more[\s\S]*Edit b.txt in its buffer/);
  expect([editor.screen.text.includes("◂"), await linesOf(editor, "b.txt")]).toEqual([false, ["one", "two", "three"]]);
  await editor.lua('vim.fn.appendbufline("b.txt", "$", "meanwhile")');
  await editor.sees("<CR> choose");
  await editor.type("<CR>");
  await editor.sees(/1 file \+3 -2[\s\S]*● ready/);
  await editor.until(() => editor.screen.mode === "insert");
  const edited = ["ONE", "more", "two", "THREE", "meanwhile"];
  expect([await linesOf(editor, "b.txt"), world.read("b.txt")]).toEqual([edited, "one\r\ntwo\r\nthree\r\n"]);
  await editor.lua('vim.fn.win_execute(vim.fn.bufwinid("b.txt"), "undo")');
  expect(await linesOf(editor, "b.txt")).toEqual(["one", "two", "three", "meanwhile"]);
  await editor.lua('vim.fn.win_execute(vim.fn.bufwinid("b.txt"), "redo")');

  await world.turn(
    [tool("nvim_save_buffer", { path: "b.txt" }), tool("nvim_close_buffer", { path: "b.txt" })],
    "--session",
    id,
  );
  expect([world.read("b.txt"), await editor.lua('return vim.fn.bufloaded("b.txt")')]).toEqual([
    `${edited.join("\r\n")}\r\n`,
    0,
  ]);
  expect(await world.json("blame", "b.txt:2")).toMatchObject({ turn: 2 });

  await editor.lua('vim.fn.bufload(vim.fn.bufadd("b.txt"))');
  for (const [index, autoread] of [true, false].entries()) {
    await editor.lua(`vim.o.autoread = ${autoread}`);
    world.write("b.txt", `by another program ${"!".repeat(index)}\n`);
    await world.turn([tool("nvim_read_buffer", { path: "b.txt" })], "--session", id);
    expect((await world.outputs(id)).at(-1)).toContain(`by another program ${"!".repeat(index)}`);
  }
});

test("an MCP client gets the same tools under the same consent, from the Neovim that last showed its session", async () => {
  const world = await createWorld();
  world.write("a.txt", "one\n");
  const secret = put(join(world.root, "secret.txt"), `${"é".repeat(2500)}\n`);
  const client = new Client({ name: "other-agent", version: "1" });
  await client.connect(new StdioClientTransport({ command: AWB, args: ["mcp"], cwd: world.project, env: world.env }));
  onTestFinished(() => client.close());
  async function call(name, args = {}, options = undefined) {
    const { content, isError } = await client.callTool({ name, arguments: args }, undefined, options);
    return `${isError ? "failed: " : ""}${content[0].text}`;
  }
  const daemon = await world.connect();
  const request = (count) => daemon.until(() => daemon.heard("request.opened")[count - 1]);
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(Object.keys(TOOLS));
  expect(await call("workspace_state")).toMatch(/^failed: No Neovim is attached/);

  const first = await startEditor(world, { args: [secret] });
  await first.type("V<Esc>");
  await first.open("AgentWorkbench layout=side");
  expect(JSON.parse(await call("workspace_state")).selection).toMatchObject({
    withheld: expect.any(String),
    truncated: true,
  });
  const cancelling = new AbortController();
  const cancelled = call("nvim_read_buffer", {}, { signal: cancelling.signal }).catch(() => {});
  await request(1);
  cancelling.abort();
  await cancelled;
  const reading = call("nvim_read_buffer");
  await daemon.call("requests.answer", { request: (await request(2)).id, allow: true, scope: "session" });
  expect(await reading).toContain("éé");
  expect(JSON.parse(await call("workspace_state")).selection.text).toBe("é".repeat(2000));

  const { session } = await request(2);
  const second = await startEditor(world);
  await second.open("AgentWorkbenchContinue");
  await second.sees("other-agent through MCP");
  await first.command("stopinsert | wincmd w");
  const editing = call("nvim_edit_buffer", { path: "a.txt", edits: [{ oldText: "one", newText: "two" }] });
  await daemon.call("requests.answer", { request: (await request(3)).id, allow: true });
  expect(await editing).toContain("not saved");
  expect([await linesOf(first, "a.txt"), await linesOf(second, "a.txt")]).toEqual([[], ["two"]]);
  expect(await world.changed(session)).toEqual(["modified a.txt"]);
  await daemon.call("consent.preset", { session, preset: "read-only" });
  expect(await call("nvim_save_buffer", { path: "a.txt" })).toMatch(/^failed: .*read-only/);
});
