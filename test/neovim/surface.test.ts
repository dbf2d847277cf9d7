import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { put, ROOT } from "../support/scratch.ts";
import { createWorld } from "../support/world.ts";

test("every action has its function, and every command is used in a test", async () => {
  const editor = await startEditor(await createWorld());
  const actions = await editor.lua(`return vim.tbl_map(function(action)
    return { action.name, type(require("agent-workbench." .. action.module)[action.name]), action.command or false }
  end, require("agent-workbench.core.actions").list)`);
  expect(actions.filter(([, type]) => type !== "function")).toEqual([]);
  const tests = globSync(join(ROOT, "test/{neovim,install}/*.ts"))
    .map((path) => readFileSync(path, "utf8"))
    .join();
  expect(actions.filter(([, , command]) => command && !new RegExp(`AgentWorkbench${command}\\b`).test(tests))).toEqual(
    [],
  );
});

test("loading starts no process and maps no key; a <Plug> map and the old names work", async () => {
  const world = await createWorld();
  const editor = await startEditor(world, { init: 'vim.keymap.set("n", "<F2>", "<Plug>(agent-workbench-toggle)")' });
  const ours = await editor.lua(`return vim.iter(vim.api.nvim_get_keymap("")):filter(function(map)
    return (map.rhs or ""):find("require%('agent") and not vim.startswith(map.lhs, "<Plug>") end):totable()`);
  expect([ours, await editor.lua("return vim.api.nvim_get_proc_children(vim.fn.getpid())")]).toEqual([[], []]);
  expect((await world.awb("status")).code).toBe(1);
  await editor.type("<F2>");
  await editor.sees("● ready");
  await editor.type("<Esc>?");
  await editor.sees(/Keys[\s\S]*Earlier prompt/);
  await editor.type("q:PiToggleChat<CR>");
  await editor.loses("● ready");
  expect(await editor.lua('return require("pi") == require("agent-workbench")')).toBe(true);
});

test("the old names yield to a plugin that owns them, wherever it is on the runtime path", async () => {
  const world = await createWorld();
  put(join(world.root, "theirs/lua/pi/init.lua"), 'return "theirs"');
  put(join(world.root, "theirs/plugin/pi.vim"), "command Pi echo 'their' 'command'");
  const editor = await startEditor(world, { init: `vim.opt.runtimepath:append("${world.root}/theirs")` });
  await editor.command("Pi");
  await editor.sees("their command");
  expect(await editor.lua('return require("pi")')).toBe("theirs");
});

test("auto_start_session opens the chat, and window moves go on into tmux", async () => {
  const world = await createWorld();
  const init = put(
    join(world.root, "own.lua"),
    `vim.opt.runtimepath:prepend("${ROOT}")
    require("agent-workbench").setup({ auto_start_session = true, tmux_navigation = true })
    vim.api.nvim_create_autocmd("User", { pattern = "AgentWorkbenchSessionChanged", once = true, command = "call system('tmux wait-for -S open')" })`,
  );
  const tmux = (...args) => world.exec("tmux", ["-S", join(world.root, "tmux"), "-f", "/dev/null", ...args]);
  try {
    await tmux(
      "new-session",
      "-d",
      "cat",
      ";",
      "split-window",
      "-h",
      `nvim -i NONE -u ${init}`,
      ";",
      "wait-for",
      "open",
    );
    await tmux(
      "set-hook",
      "-g",
      "after-select-pane",
      "wait-for -S moved",
      ";",
      "send-keys",
      "C-\\",
      "C-n",
      "C-k",
      "C-h",
      ";",
      "wait-for",
      "moved",
    );
    expect((await tmux("display", "-p", "#{pane_current_command}")).stdout).toBe("cat\n");
  } finally {
    await tmux("kill-server");
  }
});
