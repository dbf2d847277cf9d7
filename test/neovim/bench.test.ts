// Benches, attached in a terminal that is another Neovim's.
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { addAgents } from "../support/agents.ts";
import { startEditor } from "../support/editor.ts";
import { AWB, put } from "../support/scratch.ts";
import { bash, tool } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

async function benchWorld() {
  const world = addAgents(await createWorld({ pi: "real" }));
  Object.assign(world.env, { TMUX_TMPDIR: world.root, SHELL: "/bin/sh" });
  const tmux = async (...args) =>
    (await world.exec("tmux", ["-L", (await world.json("bench", "ls"))[0].tmux.socket, ...args])).stdout;
  onTestFinished(() =>
    world.sh('for socket in "$TMUX_TMPDIR"/tmux-*/*; do tmux -S "$socket" kill-server || true; done'),
  );
  return { world, tmux };
}

async function attached(world, args) {
  const terminal = await startEditor(world, { env: { AWB }, width: 200, height: 50 });
  await terminal.command(`terminal "$AWB" bench ${args}`);
  await terminal.type("i");
  await terminal.sees("Tool Calls");
  await terminal.type("<C-b>o");
  async function say(text) {
    await terminal.type(text);
    await terminal.sees(text);
    await terminal.type("<CR>");
  }
  return { ...terminal, say };
}

test("a real Claude Code is followed in Neovim, through /clear, and has the editor tools @slow", async () => {
  const { world } = await benchWorld();
  const file = world.write("a.txt", "on the disk\n");
  const settings = put(join(world.home, ".claude/settings.json"), '{"permissions":{"allow":["mcp__agent-workbench"]}}');
  world.script("first", [
    tool("Read", { file_path: file }),
    tool("Bash", { command: "echo bef''ore" }),
    tool("mcp__agent-workbench__workspace_state"),
    { text: "Finished." },
  ]);
  world.script("second", [tool("Bash", { command: "echo aft''er" })]);
  const terminal = await attached(world, "");
  await terminal.sees("❯");
  await terminal.say("play:first");
  await terminal.sees(/≡ Read a\.txt[\s\S]*◆ workspace_state[\s\S]*│before[\s\S]*3\/3/);
  await terminal.sees(/1 on the disk/);
  await terminal.sees("Finished.");
  expect(world.modelSaw()).toContain('"agent-view"');
  const [{ session: first }] = await world.json("bench", "ls");

  await terminal.say("/clear");
  await terminal.sees("0/0");
  await terminal.say("play:second");
  await terminal.sees(/│after[\s\S]*1\/1/);
  expect(terminal.screen.text).not.toMatch(/│before|≡ Read/);
  const [{ session: second }] = await world.json("bench", "ls");
  expect([(await world.outputs(first)).length, await world.outputs(second)]).toEqual([3, ["after"]]);
  expect(await world.json("bench", "-s", second)).toMatchObject({ created: false });
  expect(await world.json("bench", "-s", first, "--watch-only")).toMatchObject({ name: "project-2", session: first });
  await terminal.sees(/│before[\s\S]*3\/3/);
  expect(readFileSync(settings, "utf8")).not.toContain("mcpServers");
});

test("a pi in a bench is followed too @slow", async () => {
  const { world } = await benchWorld();
  world.script("work", [bash("echo fr''om pi")]);
  const terminal = await attached(world, "-m pi");
  await terminal.sees("scripted");
  await terminal.say("play:work");
  await terminal.sees(/│from pi[\s\S]*1\/1/);
  const [{ session }] = await world.json("bench", "ls");
  await terminal.say("/new");
  await terminal.sees(/No command so far[\s\S]*0\/0/);
  expect((await world.awb("bench", "-s", "nonesuch")).stderr).toContain("nonesuch");
  const { stdout } = await world.exec(AWB, ["bench", "-s", session, "--json"], { cwd: world.home });
  expect(JSON.parse(stdout)).toMatchObject({ harness: "pi", created: true, workspace: world.project });
  await terminal.sees(/│from pi[\s\S]*1\/1/);

  await world.awb("kill-server");
  await terminal.sees("The daemon has stopped");
  await world.awb("ls");
  await terminal.until(() => !terminal.screen.text.includes("The daemon has stopped"));
  await terminal.type("<C-b>o");
  await terminal.say("play:work");
  await terminal.sees("2/2");
});

test("benches are focused or numbered, get their caller's environment, and leave the user's profile alone", async () => {
  const { world, tmux } = await benchWorld();
  const report = 'echo "$MARK $NVIM_APPNAME $AWB_BENCH $1" > "$HOME/$MARK"; tmux wait-for -S "$MARK"; cat';
  world.config(JSON.stringify({ harnesses: { mine: { command: "sh", args: ["-c", report, "sh", "a;"] } } }));
  const odd = join(put(join(world.root, "#{odd} dir;/file"), ""), "..");
  const start = async (MARK, ...args) =>
    JSON.parse((await world.exec(AWB, ["bench", "--json", ...args], { env: { MARK } })).stdout);

  const first = await start("one", "--name", "#W;");
  expect(await start("again", "--no-attach")).toMatchObject({ id: first.id, created: false });
  const second = await start("two", "-w", odd, "--name", "#W;");
  await tmux("wait-for", "two");
  expect(readFileSync(join(world.home, "two"), "utf8")).toBe(`two awb-bench ${second.id} a;\n`);
  expect(await tmux("list-windows", "-a", "-F", "#S #W #{window_panes} #{window_active} #{pane_current_path}")).toBe(
    `awb #W; 2 0 ${world.project}\nawb #W;-2 2 1 ${odd}\n`,
  );
  await tmux("split-window", "-t", second.tmux.window);
  await tmux("send-keys", "-t", second.tmux.window, 'echo $AWB_BENCH > "$HOME/id"; tmux wait-for -S split', "Enter");
  await tmux("wait-for", "split");
  expect(readFileSync(join(world.home, "id"), "utf8")).toBe(`${second.id}\n`);
  for (const [args, cause] of [
    ["-m nope", "mine, claude, pi"],
    ["-s x", "cannot resume"],
    ["-w nowhere", "not a directory"],
    ["--watch-only", "-s ID"],
  ])
    expect((await world.awb("bench", ...args.split(" "))).stderr, args).toContain(cause);

  const dotfile = put(join(world.home, "dotfiles/plugin/own.lua"), "-- mine");
  put(join(world.home, ".config/nvim/init.lua"), "-- init");
  symlinkSync(join(dotfile, ".."), join(world.home, ".config/nvim/plugin"));
  const { path, previous } = await world.json("reset-nvim", "--clone");
  expect(Object.keys(world.tree(join(path, "plugin")))).toEqual(["agent-workbench-bench.lua", "own.lua"]);
  expect([Object.keys(world.tree(join(dotfile, ".."))), existsSync(join(previous, "init.lua"))]).toEqual([
    ["own.lua"],
    true,
  ]);
  await world.awb("reset-nvim", "--lazy");
  expect(readFileSync(join(path, "init.lua"), "utf8")).toContain("LazyVim");
});
