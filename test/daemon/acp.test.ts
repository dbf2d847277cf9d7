import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { connectTo } from "../../src/cli/client/connect.ts";
import { addAgents } from "../support/agents.ts";
import { held, numbered, tool } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const DIALECTS = {
  claude: {
    read: (file_path) => tool("Read", { file_path }),
    edit: (file_path, old_string, new_string) => tool("Edit", { file_path, old_string, new_string }),
    write: (file_path, content) => tool("Write", { file_path, content }),
    bash: (command) => tool("Bash", { command }),
    own: (name, args) => tool(`mcp__agent-workbench__${name}`, args),
    model: "sonnet",
  },
  opencode: {
    read: (filePath) => tool("read", { filePath }),
    edit: (filePath, oldString, newString) => tool("edit", { filePath, oldString, newString }),
    write: (filePath, content) => tool("write", { filePath, content }),
    bash: (command) => tool("bash", { command, description: "A command" }),
    own: (name, args) => tool(`agent-workbench_${name}`, args),
    model: "scripted/two",
  },
};

/** Through one connection, since each of these turns asks several times. */
async function drive(world, agent) {
  const daemon = await world.connect();
  const { launch } = world;
  const { id: session } = await daemon.call("sessions.create", { cwd: world.project, agent });
  let turns = 0;
  async function settled() {
    const info = await daemon.until(async () => {
      const now = await daemon.call("sessions.get", { session });
      return now.status !== "working" && now;
    });
    return (await daemon.call("requests.list", {}))[0] ?? info.lastTurn;
  }
  async function start(steps, more) {
    world.script(`turn-${++turns}`, steps);
    await daemon.call("sessions.prompt", { session, launch, text: `play:turn-${turns}`, ...more });
  }
  return {
    session,
    start,
    settled,
    call: (method, params) => daemon.call(method, { session, launch, ...params }),
    turn: (steps, more) => start(steps, more).then(settled),
    answer: ({ id }, answer) => daemon.call("requests.answer", { request: id, allow: true, ...answer }).then(settled),
  };
}

test.each(Object.entries(DIALECTS))(
  "%s asks, is tracked, rejected, cancelled, resumed and rewound",
  async (agent, does) => {
    const world = addAgents(await createWorld({ pi: "real" }));
    const original = numbered(9).replaceAll("\n", "\r\n");
    const file = world.write("a.txt", original);
    world.write(".gitignore", "ignored\n");
    await world.sh("git init -q");
    const { session, call, start, settled, turn, answer } = await drive(world, agent);

    const edit = await turn([
      does.read(file),
      does.edit(file, "line 2;", "two"),
      does.write(join(world.project, "ignored"), "new\n"),
      does.bash("touch made; echo ran"),
      does.own("nvim_get_review_diff"),
      { text: "All done." },
    ]);
    expect(edit).toMatchObject({ kind: "edit", title: "Edit a.txt", fixed: true });
    expect(await call("requests.proposal", { request: edit.id })).toMatchObject({
      before: numbered(9),
      after: numbered(9).replace("line 2;", "two"),
    });
    await expect(answer(edit, { text: "mine" })).rejects.toThrow("cannot be changed");
    world.write("users.txt", "written while deciding\n");
    const command = await answer(await answer(edit));
    expect(command).toMatchObject({
      detail: "touch made; echo ran",
      warning: expect.stringContaining("not sandboxed"),
    });
    expect(await answer(command)).toEqual({ outcome: "completed" });
    expect(await world.changed(session)).toEqual(["modified a.txt", "added ignored", "added made"]);
    const { blocks } = await call("sessions.blocks");
    expect(blocks.filter(({ kind }) => kind === "tool")).toMatchObject([
      { action: "read", title: "a.txt", status: "ok" },
      { action: "edit", title: "a.txt", diff: { added: 1, removed: 1 } },
      { action: "edit", title: "ignored" },
      { action: "execute", output: { text: expect.stringMatching(/^ran\s*$/) } },
      { name: "nvim_get_review_diff", output: { text: expect.stringContaining("users.txt") } },
    ]);
    expect(blocks.slice(-2)).toMatchObject([
      { text: "All done." },
      { usage: { input: expect.toSatisfy((n) => n > 0) } },
    ]);

    const touch = [does.bash("touch never")];
    expect(await answer(await turn(touch), { allow: false })).toEqual({ outcome: "rejected" });
    expect(await answer(await turn(touch), { allow: false, note: "use a broom" })).toEqual({ outcome: "completed" });
    expect(world.modelSaw()).toContain("use a broom");
    await turn(touch);
    expect((await call("sessions.abort")).session.lastTurn).toEqual({ outcome: "aborted" });
    expect(existsSync(join(world.project, "never"))).toBe(false);

    const stale = await turn([does.edit(file, "line 5;", "five")]);
    world.write("a.txt", `${world.read("a.txt")}mine\r\n`);
    await answer(stale);
    expect([world.read("a.txt"), world.modelSaw()]).toEqual([
      `${original.replace("line 2;", "two")}mine\r\n`,
      expect.stringContaining("changed after this edit was proposed"),
    ]);

    await start([held("Thinking aloud").step]);
    await world.shows(session, "Thinking aloud");
    await start([], { steer: true });
    expect(await call("sessions.abort")).toMatchObject({ unsent: ["play:turn-7"], session: { live: true } });

    expect(await call("agent.choices")).toMatchObject({ modes: expect.arrayContaining(["plan"]) });
    await call("agent.configure", { model: does.model });
    await call("sessions.stop");
    const plan = await call("rewind.to", { turn: 1, apply: true });
    expect([plan.title, plan.conversation]).toEqual([expect.stringContaining("files only"), undefined]);
    expect([world.read("a.txt"), await world.changed(session)]).toEqual([`${original}mine\r\n`, []]);
    await expect(call("sessions.fork")).rejects.toThrow(`${agent} cannot fork`);

    await start([]);
    expect(await settled()).toEqual({ outcome: "completed" });
    expect(world.modelSaw()).toMatch(/play:turn-1[\s\S]*took back your changes/);
    expect(await call("sessions.get")).toMatchObject({ model: does.model });
  },
  120_000,
);

test("what an agent does in a mode that does not ask is still known, and its tool token opens nothing else", async () => {
  const world = addAgents(await createWorld({ pi: "real" }));
  const { session, call, turn } = await drive(world, "claude");
  await call("agent.configure", { mode: "acceptEdits" });
  expect(await turn([DIALECTS.claude.write(join(world.project, "new.txt"), "new\n")])).toEqual({
    outcome: "completed",
  });
  expect(await world.changed(session)).toEqual(["added new.txt"]);

  const [, token] = new RegExp(`(${session}\\.\\w{64})`).exec(await world.sh("ps -A -ww -o args="));
  const asAgent = await connectTo(world.discovery().socket, token);
  await expect(asAgent.call("requests.list", {})).rejects.toThrow("tools only");
  asAgent.close();
  await expect(connectTo(world.discovery().socket, `other${token}`)).rejects.toThrow("token");
});

test("a project's settings need trust, and an edit that could lose bytes is refused", async () => {
  const world = addAgents(await createWorld({ pi: "real" }));
  world.write("opencode.json", "{}");
  const file = world.write("latin.txt", Buffer.from("caf\xe9\nlast\n", "latin1"));
  const { turn, answer } = await drive(world, "opencode");
  const { read, edit } = DIALECTS.opencode;
  const trust = await turn([read(file), edit(file, "last", "LAST")]);
  expect(trust).toMatchObject({ kind: "trust", detail: join(world.project, "opencode.json") });
  expect(await answer(trust)).toEqual({ outcome: "completed" });
  expect([world.read("latin.txt", "latin1"), world.modelSaw()]).toEqual([
    "caf\xe9\nlast\n",
    expect.stringContaining("not UTF-8"),
  ]);

  await world.awb("revoke", (await world.json("grants"))[0].id);
  const again = await drive(world, "opencode");
  expect(await again.answer(await again.turn([]), { allow: false })).toMatchObject({
    cause: expect.stringContaining("do not trust"),
  });
});

test("an agent that is missing, unknown, signed out or without its asking mode says what to do", async () => {
  const world = await createWorld({ pi: "real" });
  const run = async (agent) => (await world.awb("run", "hi", "--agent", agent)).stderr;
  world.config(
    JSON.stringify({
      agents: { gemini: { command: "no-such-program" }, mine: { command: "claude-agent-acp", mode: "careful" } },
    }),
  );
  expect(await run("gemini")).toContain("npm install -g @google/gemini-cli");
  expect(await run("nobody")).toContain("Choose from: pi, claude, codex, gemini, opencode, mine.");
  addAgents(world);
  expect(await run("mine")).toMatch(/no mode "careful".*acceptEdits/);
  delete world.env.ANTHROPIC_API_KEY;
  expect(await run("claude")).toContain("Run `claude /login` in a terminal");
});
