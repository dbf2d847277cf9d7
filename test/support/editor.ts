// A real Neovim with a UI attached: tests type keys into it and read its screen.
import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { attach } from "neovim";
import { onTestFinished } from "vitest";
import { put, ROOT } from "./scratch.ts";
import { WAIT_LIMIT_MS } from "./wait-limit.ts";

const COUNT_TURNS = `vim.g.turns_ended = 0
vim.api.nvim_create_autocmd("User", { pattern = "AgentWorkbenchTurnEnded", command = "let g:turns_ended += 1" })`;
const POLL_MS = 10;
const KEYS_PENDING = "keys are pending";
const silent = { level: "error", info() {}, warn() {}, error() {}, debug() {} };

/** The cells of Neovim's one composed grid. */
class Screen extends EventEmitter {
  text = "";
  mode = "";
  #cells = [];
  #groups = new Map();

  handle(name, args) {
    if (name === "grid_resize") this.#blank(args[1], args[2]);
    else if (name === "grid_clear") this.#blank(this.#cells[0].length, this.#cells.length);
    else if (name === "grid_line") this.#line(args);
    else if (name === "grid_scroll") this.#scroll(args);
    else if (name === "mode_change") this.mode = args[0];
    else if (name === "hl_attr_define") this.#groups.set(args[0], args[1]);
    else if (name === "flush") {
      this.text = this.#cells
        .map((row) =>
          row
            .map(([text]) => text)
            .join("")
            .trimEnd(),
        )
        .join("\n");
      this.emit("flush");
    }
  }

  /** The attributes of the first character of `text`. */
  lookOf(text) {
    const row = this.text.split("\n").findIndex((line) => line.includes(text));
    const column = [...this.text.split("\n")[row].split(text)[0]].length;
    return this.#groups.get(this.#cells[row][column][1]) ?? {};
  }

  #blank(width, height) {
    this.#cells = Array.from({ length: height }, () => Array(width).fill([" ", 0]));
  }

  #line([, row, start, cells]) {
    let column = start;
    let look = 0;
    for (const [text, id = look, repeat = 1] of cells) {
      look = id;
      this.#cells[row].fill([text, look], column, column + repeat);
      column += repeat;
    }
  }

  #scroll([, top, bottom, left, right, rows]) {
    const before = this.#cells.map((row) => row.slice(left, right));
    for (let row = Math.max(top, top - rows); row < Math.min(bottom, bottom - rows); row++) {
      this.#cells[row].splice(left, right - left, ...before[row + rows]);
    }
  }
}

export async function startEditor(
  world,
  {
    options = "{}",
    init = "",
    args = [],
    width = 120,
    height = 40,
    env = {},
    plugin = ROOT,
    waitMs = WAIT_LIMIT_MS,
  } = {},
) {
  const config = `vim.opt.runtimepath:prepend(${JSON.stringify(plugin)})\nrequire("agent-workbench").setup(${options})\n${COUNT_TURNS}\n${init}`;
  const initFile = put(join(world.root, "init.lua"), config);
  const child = spawn(process.env.AWB_TEST_NVIM ?? "nvim", ["--embed", "-i", "NONE", "-n", "-u", initFile, ...args], {
    cwd: world.project,
    env: { ...world.env, ...env },
  });
  const exited = once(child, "exit");
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await exited;
  });
  child.stdin.on("error", () => {});
  const nvim = attach({ proc: child, options: { logger: silent } });
  const screen = new Screen();
  nvim.on("notification", (method, batches) => {
    if (method !== "redraw") return;
    for (const [name, ...calls] of batches) for (const call of calls) screen.handle(name, call);
  });
  await nvim.uiAttach(width, height, { ext_linegrid: true, rgb: true });

  /** Tries `condition` now and after each redraw. */
  async function until(condition, what = String(condition)) {
    const signal = AbortSignal.timeout(waitMs);
    for (;;) {
      const redrawn = once(screen, "flush", { signal }).then(
        () => true,
        () => false,
      );
      if (/stack traceback|E5108/.test(screen.text)) throw new Error(`Lua error:\n${screen.text}`);
      if (await condition()) return;
      if (!(await redrawn)) throw new Error(`Never happened: ${what}\n${screen.text}`);
    }
  }
  const has = (wanted) => (typeof wanted === "string" ? screen.text.includes(wanted) : wanted.test(screen.text));

  /** Runs `code` after the keys that were typed before it. Neovim also serves calls while it waits between two keys. */
  async function lua(code, ...values) {
    for (;;) {
      const result = await nvim.lua(`if vim.fn.state("m") ~= "" then return "${KEYS_PENDING}" end\n${code}`, values);
      if (result !== KEYS_PENDING) return result;
      await setTimeout(POLL_MS);
    }
  }

  const editor = {
    screen,
    until,
    type: (keys) => nvim.input(keys),
    command: (line) => nvim.input(`<C-\\><C-n>:${line}<CR>`),
    lua,
    sees: (wanted) => until(() => has(wanted), `the screen shows ${wanted}`),
    loses: (unwanted) => until(() => !has(unwanted), `the screen no longer shows ${unwanted}`),
    async open(command = "AgentWorkbench") {
      await editor.command(command);
      await until(
        () => screen.mode === "insert" && /● (ready|working)|interrupted|stopped|○ read-only/.test(screen.text),
        "the chat opens",
      );
    },
    /** Sends a prompt from the chat that has the cursor, and waits for its turn to end. */
    async ask(prompt) {
      const ended = () => editor.lua("return vim.g.turns_ended");
      const before = await ended();
      await editor.type(`${prompt}<CR>`);
      await until(
        async () => (await ended()) > before && screen.text.includes("● ready"),
        `the turn of ${prompt} ends`,
      );
    },
    /** Calls a function of the Lua API. */
    api: (call) => lua(`return require("agent-workbench").${call}`),
    /** Presses and releases the left button on the first cell of `text`, or `offset` cells further. */
    async click(text, offset = 0) {
      const rows = screen.text.split("\n");
      const row = rows.findLastIndex((line) => line.includes(text));
      const column = [...rows[row].split(text)[0]].length + offset;
      for (const action of ["press", "release"]) await nvim.inputMouse("left", action, "", 0, row, column);
    },
    resize: (columns, rows) => nvim.uiTryResize(columns, rows),
    paste: (text) => nvim.request("nvim_paste", [text, false, -1]),
    async kill() {
      child.kill("SIGKILL");
      await exited;
    },
    async quit(command = "qa!") {
      await editor.command(command);
      await exited;
    },
  };
  await until(() => screen.text !== "");
  return editor;
}
