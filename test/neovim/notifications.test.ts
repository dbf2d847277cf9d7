import { EventEmitter, once } from "node:events";
import { join } from "node:path";
import { spawn } from "@lydell/node-pty";
import { expect, onTestFinished, test } from "vitest";
import { listenToNotifiers } from "../support/notifiers.ts";
import { AWB, put, ROOT } from "../support/scratch.ts";
import { bash, held, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const NVIM = process.env.AWB_TEST_NVIM ?? "nvim";

/** Runs a program in a terminal of which the test has every byte. */
function startTerminal(world, command, args) {
  const terminal = spawn(command, args, { cwd: world.project, env: world.env, cols: 100, rows: 30 });
  const arrivals = new EventEmitter();
  let output = "";
  terminal.onData((data) => {
    output += data;
    arrivals.emit("data");
  });
  const exited = new Promise((resolve) => terminal.onExit(resolve));
  onTestFinished(async () => {
    terminal.kill("SIGKILL");
    await exited;
  });
  return {
    type: (keys) => terminal.write(keys),
    // biome-ignore lint/suspicious/noControlCharactersInRegex: The escape sequence is the subject.
    notifications: () => [...output.matchAll(/\x1b\]9;(.*?)\x1b\\/gs)].map(([, text]) => text),
    async sees(text) {
      while (!output.includes(text)) await once(arrivals, "data");
    },
  };
}

function editorArgs(world) {
  const init = `vim.opt.runtimepath:prepend(${JSON.stringify(ROOT)})
    require("agent-workbench").setup({ auto_start_session = true })
    vim.api.nvim_create_autocmd("FocusLost", { callback = function()
      vim.schedule(function()
        require("agent-workbench.daemon").call("daemon.status", {}, function() vim.o.title, vim.o.titlestring = true, "AWAY" end)
      end)
    end })`;
  return ["-i", "NONE", "-n", "-u", put(join(world.root, "init.lua"), init)];
}

test("only an unfocused Neovim raises a notification in its terminal, where an agent's text stays text @slow", async () => {
  const world = await createWorld();
  const notifiers = await listenToNotifiers(world);
  const later = held("Begun");
  world.script("watched", [{ text: "Seen." }]);
  world.script("later", [{ ...later.step, tools: bash("touch '\x1b]0;x\x07;\x9c'").tools }]);
  const terminal = startTerminal(world, NVIM, editorArgs(world));
  await terminal.sees("ready");
  terminal.type("play:watched\r");
  await terminal.sees("Seen.");
  const [{ id }] = await world.json("ls");
  await world.awb("wait", id);
  await world.awb("run", "play:later", "--session", id, "--detach");
  await terminal.sees("Begun");
  terminal.type("\x1b[O");
  await terminal.sees("AWAY");
  later.finish("");
  await terminal.sees("Needs you");
  await notifiers.until(() => notifiers.command.length > 0);
  expect(terminal.notifications()).toEqual(["Agent Workbench: play:watched · Needs you: Run touch ' ]0,x , '"]);
  expect([notifiers.desktop, notifiers.command.map(({ event }) => event)]).toEqual([[], ["request"]]);
});

test("a notification passes an unconfigured tmux from a hidden window, and goes to the desktop once that is detached @slow", async () => {
  const world = await createWorld();
  const notifiers = await listenToNotifiers(world);
  const server = ["-S", join(world.root, "tmux"), "-f", "/dev/null"];
  const tmux = (...args) => world.exec("tmux", [...server, ...args]);
  const terminal = startTerminal(world, "tmux", [...server, "new-session", NVIM, ...editorArgs(world)]);
  onTestFinished(() => tmux("kill-server"));
  const hidden = held("Begun");
  world.script("hidden", [hidden.step]);
  await terminal.sees("ready");
  terminal.type("play:hidden\r");
  await terminal.sees("Begun");
  await tmux("new-window", "cat");
  hidden.finish(" and done.");
  await terminal.sees("Finished");
  expect(terminal.notifications()).toEqual(["Agent Workbench: play:hidden · Finished: Begun and done."]);

  await tmux("detach-client", "-s", "0");
  await world.awb("run", "again", "--session", (await world.json("ls"))[0].id);
  await notifiers.until(() => notifiers.desktop.length > 0);
  expect(notifiers.desktop).toEqual([["play:hidden", "Finished: ok"]]);
});

test("awb inbox asks about each request, and a repeated Enter answers only the one that was shown", async () => {
  const world = await createWorld();
  await world.propose([bash("touch \u202efirst")]);
  await world.propose([bash("touch second")]);
  const terminal = startTerminal(world, "sh", ["-c", 'trap : INT; "$0" inbox; "$0" count; cat', AWB]);
  await terminal.sees("touch \\u202efirst: it changes files");
  await terminal.sees("Allow once");
  terminal.type("\r");
  await terminal.sees("touch second: it changes files");
  terminal.type("\r\r\x03");
  await terminal.sees("1 waiting");
  expect(await world.json("requests")).toMatchObject([{ detail: "touch second" }]);
});

test("awb rewind undoes only what its preview showed", async () => {
  const world = await createWorld();
  const id = await world.turn([write("a.txt", "one\n")]);
  await world.turn([write("b.txt", "two\n")], "--session", id);
  for (const turn of [2, 1]) await world.rewindFiles(id, turn);
  const terminal = startTerminal(world, "sh", ["-c", '"$0" rewind "$1" --undo; echo "ended $?"; cat', AWB, id]);
  await terminal.sees("Go ahead?");
  await world.json("rewind", id, "--undo", "--yes");
  terminal.type("y");
  await terminal.sees("ended");
  expect(Object.keys(world.tree())).toEqual(["a.txt"]);
  await terminal.sees("has changed since it was shown");
});
