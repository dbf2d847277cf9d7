// Each test forces an order of events that otherwise comes only under load.
import { expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { bash, held, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

/** The history writes its lines at intervals. This stops its clock, so that they wait until something needs them. */
const STOP_CLOCK = `local stopped = vim.uv.now() - 60000
  vim.uv.now = function() return stopped end
  vim.defer_fn = function() vim.g.is_waiting = true end`;

test("a widget's block and the news of a turn's end come after the lines that were still waiting", async () => {
  const world = await createWorld();
  const { step, finish } = held("");
  world.script("talk", [step]);
  const init = `function _G.history() return require("agent-workbench.chat.layout").current().chat.history.buf end
    vim.api.nvim_create_autocmd("User", { pattern = "AgentWorkbenchTurnEnded", callback = function()
      vim.g.at_end = table.concat(vim.api.nvim_buf_get_lines(history(), 0, -1, true), "\\n")
    end })`;
  const options = '{ on_widget = function() return { content = { "the block" } } end }';
  const editor = await startEditor(world, { init, options });
  await editor.open();
  await editor.ask("earlier");
  await editor.lua(STOP_CLOCK);
  const [{ id }] = await world.json("ls");
  await world.awb("run", "play:talk", "--session", id, "--detach");
  await expect.poll(() => editor.lua("return vim.g.is_waiting")).toBe(true);

  await editor.lua(`local chat = require("agent-workbench.chat.layout").current().chat
    chat:update(vim.tbl_extend("force", chat.session, { widgets = { { key = "k", lines = { "x" }, below = false } } }))`);
  await editor.sees(/❯ play:talk\s+the block/);
  finish("The last words.");
  await editor.until(async () => (await editor.lua("return vim.g.turns_ended")) === 2);
  expect(await editor.lua("return vim.g.at_end")).toMatch(/The last words\.\s+── done in/);
});

test("an edit can be accepted again the moment that its problem shows, before the refusal itself arrives", async () => {
  const world = await createWorld();
  const { id } = await world.propose([write("folder/a.txt", "new\n")]);
  const editor = await startEditor(world);
  await editor.command("AgentWorkbenchAttention");
  await editor.sees(/accept .* reject/);
  world.write("folder", "a file in the way");
  await editor.lua(`require("agent-workbench.daemon").on("request.opened", function(request)
    if request.problem and os.remove("folder") then
      vim.fn.maparg("\\\\da", "n", false, true).callback()
    end
  end)`);
  await editor.type("\\da");
  await editor.loses(/accept .* reject/);
  await world.awb("wait", id);
  expect(world.read("folder/a.txt")).toBe("new\n");
});

test("a request that opened slowly takes its keys as soon as it names them @slow", async () => {
  const world = await createWorld();
  world.script("touch", [bash("touch made")]);
  const init = `local update_time = vim.uv.update_time
    function vim.uv.update_time() vim.uv.sleep(300) update_time() end`;
  const editor = await startEditor(world, { init });
  await editor.open();
  await editor.type("play:touch<CR>");
  await editor.sees("<CR> choose");
  await editor.type("1<CR>");
  await editor.sees("── done in");
  expect(world.read("made")).toBe("");
});

test("a test's call comes after the keys that it typed before, also when Neovim waits between two of them", async () => {
  const init = `vim.keymap.set("i", "!", function() vim.fn.getchar(1) vim.api.nvim_buf_set_name(0, "waiting") vim.cmd.redraw() vim.wait(300) end)`;
  const editor = await startEditor(await createWorld(), { init });
  await editor.type("i!typed");
  await editor.sees("waiting");
  expect(await editor.lua("return vim.api.nvim_get_current_line()")).toBe("typed");
});
