import { existsSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { expect, test } from "vitest";
import { connectTo } from "../../src/cli/client/connect.ts";
import { TOOLS } from "../../src/protocol/tools.ts";
import { addAgents } from "../support/agents.ts";
import { DIALECTS, drive } from "../support/contract.ts";
import { numbered } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

test.each(["claude", "opencode"])(
  "what %s writes is told from the user's work, keeps its line ends, and is rewound @slow",
  async (agent) => {
    const does = DIALECTS[agent];
    const world = addAgents(await createWorld({ pi: "real" }));
    const original = numbered(9).replaceAll("\n", "\r\n");
    const file = world.write("a.txt", original);
    world.write(".gitignore", "ignored\n");
    await world.sh("git init -q");
    const { session, call, turn, answer } = await drive(world, agent);

    const edit = await turn([
      ...does.edit(file, "line 2;", "two"),
      does.write(join(world.project, "ignored"), "new\n"),
      does.run("touch made; echo ran"),
      does.own("nvim_get_review_diff"),
      { text: "All done." },
    ]);
    expect(edit).toMatchObject({ kind: "edit", title: "Edit a.txt" });
    expect(await call("requests.proposal", { request: edit.id })).toMatchObject({
      before: numbered(9),
      after: numbered(9).replace("line 2;", "two"),
    });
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

    await turn([does.run("touch never")]);
    expect((await call("sessions.abort")).session.lastTurn).toEqual({ outcome: "aborted" });
    expect(existsSync(join(world.project, "never"))).toBe(false);

    await world.rewindFiles(session);
    expect([world.read("a.txt"), await world.changed(session)]).toEqual([original, []]);
    expect(await turn([])).toEqual({ outcome: "completed" });
    expect(world.modelSaw()).toMatch(/line 2;[\s\S]*took back your changes/);
  },
  120_000,
);

test("what an agent does in a mode that does not ask is still known, and its tool token opens nothing else @slow", async () => {
  const world = addAgents(await createWorld({ pi: "real" }));
  const { session, call, turn } = await drive(world, "claude");
  await call("agent.configure", { mode: "acceptEdits" });
  expect(await turn([DIALECTS.claude.write(join(world.project, "new.txt"), "new\n")])).toEqual({
    outcome: "completed",
  });
  expect(await world.changed(session)).toEqual(["added new.txt"]);

  const [, token] = new RegExp(`(${session}\\.\\w{64})`).exec(await world.sh("ps -A -ww -o args="));
  /** Sends a token and then a call to the tools' socket, and gives the answer, or nothing if the daemon hangs up. */
  async function callWith(token, method) {
    const socket = connect(join(world.state, "tools.sock"));
    socket.write(token);
    for await (const line of createInterface({ input: socket })) {
      if (line) return JSON.parse(line);
      socket.write(`${JSON.stringify({ jsonrpc: "2.0", id: 1, method })}\n`);
    }
  }
  expect((await callWith(token, "tools/list")).result.tools.map(({ name }) => name)).toEqual(Object.keys(TOOLS));
  expect((await callWith(token, "requests.list")).error.message).toBe("Method not found");
  expect(await callWith(`other${token}`, "tools/list")).toBeUndefined();
  expect(await callWith(world.discovery().token, "tools/list")).toBeUndefined();
  await expect(connectTo(world.discovery().socket, token)).rejects.toThrow("token");
});

test("a project's settings need trust, and an edit that could lose bytes is refused", async () => {
  const world = addAgents(await createWorld({ pi: "real" }));
  world.write("opencode.json", "{}");
  const file = world.write("latin.txt", Buffer.from("caf\xe9\nlast\n", "latin1"));
  const { turn, answer } = await drive(world, "opencode");
  const trust = await turn(DIALECTS.opencode.edit(file, "last", "LAST"));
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

test("an agent that is missing, unknown, signed out or without its asking mode says what to do @slow", async () => {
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

test("sandbox.agents confines Claude under every preset, in a worktree too, and the session says where it cannot @slow", async () => {
  const world = addAgents(await createWorld({ pi: "real" }));
  const { run } = DIALECTS.claude;
  world.config(JSON.stringify({ sandbox: { agents: true } }));
  const settings = { permissions: { allow: ["Bash(sh:*)"] }, env: { GATEWAY_TOKEN: "made-up-token" } };
  world.write("../home/.claude/settings.json", JSON.stringify(settings));
  world.write("work.sh", 'touch made ~/outside; echo "token: $GATEWAY_TOKEN."');
  await world.sh(
    "git init -q; git config user.name t; git config user.email t@example.com; git add .; git commit -qm 1",
  );
  const created = await (await world.connect()).call("worktree.create", {
    cwd: world.project,
    agent: "claude",
    launch: world.launch,
  });
  const { session, call, turn, answer, last } = await drive(world, "claude", created.id);

  // Claude's own rule allows the first command, which therefore never asks us.
  const commit = await turn([run("sh work.sh"), run("git add made && git commit -qm made"), { text: "Done." }]);
  expect(commit).toMatchObject({ kind: "command", sandbox: expect.stringMatching(/^Sandboxed/) });
  expect(await answer(commit)).toEqual({ outcome: "completed" });
  expect(await world.sh("git log -1 --format=%s", created.cwd)).toBe("made\n");
  expect([existsSync(join(world.home, "outside")), world.modelSaw()]).toEqual([
    false,
    expect.stringContaining("token: ."),
  ]);

  await call("consent.preset", { preset: "read-only" });
  expect(await turn([run("for f in *.sh; do echo $f: $(wc -w < $f); done"), run("sh -c 'touch more'")])).toEqual({
    outcome: "completed",
  });
  expect(world.modelSaw()).toMatch(/work.sh: 6.*kept the command from writing.*# sandbox:/s);
  expect([existsSync(join(created.cwd, "more")), (await last("notice")).text]).toEqual([
    false,
    expect.stringContaining("The agent can ask"),
  ]);

  await call("agent.configure", { mode: "acceptEdits" });
  expect((await call("sessions.get")).sandbox).toMatchObject({ status: "partial" });
  await call("agent.configure", { mode: "default" });

  world.write("../home/.claude/settings.json", JSON.stringify({ sandbox: { enabled: true } }));
  await call("consent.preset", { preset: "auto" });
  await world.shows(session, "cannot be sandboxed");
  expect((await last("notice")).text).toContain("Claude's own sandbox is turned on");
  expect((await world.awb("preset", session)).stderr).toContain("need your consent");
});
