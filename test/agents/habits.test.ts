// What only one agent does, or once did wrong. Each agent's checks share a session, since starting it costs the most.
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createAgentWorld, DIALECTS, drive } from "../support/contract.ts";
import { put } from "../support/scratch.ts";
import { held, tool } from "../support/steps.ts";

const COMPLETED = { outcome: "completed" };
const TITLE = { text: JSON.stringify({ title: "Paint the house" }) };
const LONG = { timeout: 300_000 };

test(
  "Claude's subagents, its own turns, several questions at once and a loosely matching edit @slow",
  LONG,
  async () => {
    const world = await createAgentWorld();
    const { run, edit, question } = DIALECTS.claude;
    const { session, daemon, call, turn, answer, blocks, last, settled } = await drive(world, "claude");
    const file = world.write("a.txt", "say “hi” — ‘now’  \r\nend\r\n");

    world.script("side request", [TITLE]);
    const loose = await turn(edit(file, 'say "hi"', 'shout "hi"'));
    expect((await call("requests.proposal", { request: loose.id })).after).toBe("shout “hi” — ‘now’  \nend\n");
    expect([await answer(loose), world.read("a.txt")]).toEqual([COMPLETED, "shout “hi” — ‘now’  \r\nend\r\n"]);

    // Left to itself, Claude would join two lines here, and even out the line ends.
    for (const [before, steps, after] of [
      ["x = 1 # old\ny = 2\n", (path) => edit(path, " # old", ""), "x = 1\ny = 2\n"],
      ["one\ntwo\nthree\n", (path) => edit(path, "two", ""), "one\nthree\n"],
      ["one\r\ntwo\nthree\r\n", (path) => edit(path, "three", "3"), "one\r\ntwo\n3\r\n"],
      ["one\r\ntwo\r\n", (path) => [edit(path)[0], DIALECTS.claude.write(path, "one\n2\n")], "one\r\n2\r\n"],
    ]) {
      const path = world.write(`${before.length}.txt`, before);
      expect([await turn(steps(path), { allow: ["write"] }), world.read(path)]).toEqual([COMPLETED, after]);
    }
    await daemon.until(async () => (await call("sessions.get")).title === "Paint the house");

    const both = question("Which colour is the wall?");
    both.tools[0].args.questions.push(question("Which colours are the doors?", true).tools[0].args.questions[0]);
    const asked = await turn([both]);
    expect((await world.awb("requests")).stdout).toContain("2. Which colours are the doors? (several may be chosen");
    expect((await world.awb("approve", asked.id, "--reply", "Red")).stderr).toContain("there are 2, and you gave 1");
    await world.awb("approve", asked.id, "--reply", "ochre", "--reply", "Red, Green");
    await settled();
    expect(world.modelSaw()).toMatch(/wall\?"="ochre".*doors\?"="Red, Green"/);
    const again = await turn([both]);
    // The first release shows only a request's `detail`, and sends a single `reply`.
    expect(again.detail).toMatch(/^1\. Which colour is the wall\? \(Red, Green\)\n2\. .*\n.*semicolon/);
    await call("requests.answer", { request: again.id, allow: true, reply: "slate; Red, Green" });
    await settled();
    expect(world.modelSaw()).toMatch(/wall\?"="slate".*doors\?"="Red, Green"/);

    // The subagent is still answering when the parent's edit is rejected.
    const working = held("Looking");
    world.script("sub", [{ ...working.step, ...run("touch by-subagent") }, { text: "Sub is done." }]);
    const launch = {
      description: "Survey",
      prompt: "play:sub",
      subagent_type: "general-purpose",
      run_in_background: true,
    };
    const parents = await turn([tool("Agent", launch), ...edit(file, "end", "END")]);
    await call("requests.answer", { request: parents.id, allow: false, note: "leave the end" });
    working.finish(" around.");
    const subagents = await settled();
    expect(subagents).toMatchObject({ kind: "command", detail: "touch by-subagent" });
    expect(await answer(subagents)).toEqual(COMPLETED);
    const calls = (await blocks()).filter(({ kind }) => kind === "tool");
    const started = calls.find(({ name }) => name === "subagent");
    expect(started).toMatchObject({ title: "Survey", status: "ok", output: { text: "Sub is done." } });
    expect(calls.filter(({ parent }) => parent === started.call)).toMatchObject([
      { title: "touch by-subagent", status: "ok" },
    ]);
    expect(await world.changed(session)).toContain("added by-subagent");
    expect(JSON.stringify(world.modelCalls)).toContain("leave the end");

    // The summary of a background command is what wakes the model, so it names the script to play then.
    await world.sh("mkfifo go");
    world.script("woken", [run("touch woken"), { text: "Awake." }]);
    const background = tool("Bash", {
      command: "cat go; touch ended",
      description: "play:woken",
      run_in_background: true,
    });
    expect(await answer(await turn([background, { text: "Waiting." }]))).toEqual(COMPLETED);
    const { turns } = await call("sessions.get");
    await world.sh("echo > go; rm go");
    const own = await daemon.until(async () => (await call("requests.list"))[0]);
    expect([own.detail, await answer(own)]).toEqual(["touch woken", COMPLETED]);
    expect(await call("sessions.get")).toMatchObject({ turns: turns + 1, unread: true });
    expect([(await last("prompt")).text, (await last("end")).receipt.listed.map(({ path }) => path)]).toEqual([
      "(claude went on by itself)",
      expect.arrayContaining(["woken"]),
    ]);

    await world.awb("grant", "touch *");
    const odd = await turn([tool("Bash", { command: "touch odd", dangerouslyDisableSandbox: true })]);
    expect(odd).toMatchObject({ warning: expect.stringContaining("do not understand: dangerouslyDisableSandbox") });
    expect([JSON.parse(odd.input).dangerouslyDisableSandbox, odd.offers]).toEqual([true, {}]);
    await answer(odd, { allow: false });

    await turn([onceOnly({ status: 500 })]);
    expect((await blocks()).map(({ text }) => text)).toContainEqual(
      expect.stringMatching(/failed \(500\)\. Retry 1 of/),
    );
  },
);

/** A step that fails the first time that it is played, and is an answer from then on. */
function onceOnly({ status }) {
  let reads = 0;
  return {
    text: "Recovered.",
    // The model reads the status once to choose its reply, and once more to send it.
    get status() {
      return ++reads <= 2 ? status : undefined;
    },
  };
}

test.each(["claude", "codex", "opencode"])(
  "a session from the terminal of %s is listed and goes on @slow",
  LONG,
  async (agent) => {
    const world = await createAgentWorld();
    const first = await drive(world, agent);
    await first.turn([{ text: "Noted." }], {}, "the word is walnut");
    // Each listing starts the agent, and which sessions we know already does not depend on the agent.
    if (agent === "codex")
      expect((await world.json("ls", "--agent", agent)).map(({ id }) => id)).toEqual([first.session]);
    // With our store gone, the conversation is one that only the agent knows.
    await world.awb("kill-server");
    rmSync(world.state, { recursive: true });

    const [found, ...more] = await world.json("ls", "--agent", agent);
    expect([found, more]).toMatchObject([{ agent, unloaded: true }, []]);
    const { blocks } = await world.json("show", found.id);
    expect(blocks).toMatchObject([
      { text: expect.stringContaining("walnut"), imported: true },
      { text: "Noted." },
      { kind: "end" },
    ]);
    expect(await world.json("run", "go on", "--session", found.id)).toMatchObject({ turns: 2, lastTurn: COMPLETED });
    expect(world.modelSaw()).toContain("walnut");
  },
);

test(
  "Codex's patches show as diffs, its output is live, and a dropped conversation starts afresh @slow",
  LONG,
  async () => {
    const world = await createAgentWorld();
    const { patch, run } = DIALECTS.codex;
    world.script("side request", [TITLE]);
    const { session, call, turn, answer, blocks } = await drive(world, "codex");
    const files = {
      "twice.txt": "a\nx\nb\na\nx\nb\n",
      "gone.txt": "gone\n",
      "old.txt": "one\n",
      "p.txt": "p\n",
      "q.txt": "q\n",
    };
    for (const [name, text] of Object.entries(files)) world.write(name, text);
    const patchOf = async ({ id }) => (await call("requests.proposal", { request: id })).patch;

    const body =
      "*** Delete File: gone.txt\n*** Update File: old.txt\n*** Move to: new.txt\n@@\n-one\n+two\n*** Update File: twice.txt\n@@\n a\n-x\n+y\n b";
    let request = await turn([patch(body)], {}, "the word is walnut");
    const shown = {};
    for (; request.kind; request = await answer(request))
      shown[request.title] = `${await patchOf(request)}${request.warning}`;
    expect(shown).toEqual({
      "Delete gone.txt": expect.stringContaining("-gone"),
      "Move old.txt to new.txt": expect.stringContaining("-one\n+two"),
      "Edit twice.txt": expect.stringMatching(/-x\n\+y.*occur more than once/s),
    });
    expect([existsSync(join(world.project, "gone.txt")), world.read("new.txt")]).toEqual([false, "two\n"]);

    const second = await answer(
      await turn([patch("*** Update File: p.txt\n@@\n-p\n+P\n*** Update File: q.txt\n@@\n-q\n+Q")]),
    );
    expect(await answer(second, { text: "mine\n" })).toEqual(COMPLETED);
    expect([world.read("p.txt"), world.read("q.txt")]).toEqual(["P\n", "mine\n"]);

    expect((await call("sessions.get")).title).toBe("Paint the house");

    world.write("big.txt", `${"old ".repeat(300_000)}\n`);
    const away = `*** Update File: big.txt\n*** Move to: ${world.root}/away.txt\n@@\n-${"old ".repeat(300_000)}\n+new`;
    const hidden = await turn([patch(away)], { allow: ["write"] });
    expect(hidden.warning).toContain("may be moved anywhere");
    await answer(hidden, { allow: false });
    await call("rewind.to", { turn: (await call("sessions.get")).turns, apply: true });

    world.script("sub", [run("touch by-subagent"), { text: "Sub is done." }]);
    const spawn = { tools: [{ name: "spawn_agent", namespace: "multi_agent_v1", args: { message: "play:sub" } }] };
    expect(await answer(await turn([spawn]))).toEqual(COMPLETED);
    expect((await blocks()).filter(({ parent }) => parent)).toMatchObject([
      { title: "touch by-subagent", subagent: "play:sub", status: "ok" },
    ]);

    await world.sh("mkfifo go");
    const slow = await turn([run("touch slow; sleep 0.3; echo ear''ly; cat go")]);
    await call("requests.answer", { request: slow.id, allow: true });
    await world.shows(session, "early");
    await world.sh("echo > go; rm go");
    await world.awb("wait", session);

    // Each input to a running command asks by itself, however alike they are.
    const removable = ["r1", "r2"].map((name) => world.write(name, ""));
    const interactive = run("rm -i r1 r2");
    Object.assign(interactive.tools[0].args, { tty: true, yield_time_ms: 500 });
    const yes = {
      get tools() {
        const [, id] = /.*session ID (\d+)/s.exec(world.modelSaw());
        return [{ name: "write_stdin", args: { session_id: Number(id), chars: "y\n", yield_time_ms: 500 } }];
      },
    };
    const secondInput = await answer(await answer(await turn([interactive, yes, yes])));
    expect([secondInput.kind, existsSync(removable[1])]).toEqual(["command", true]);
    await answer(secondInput, { allow: false });

    await call("sessions.stop");
    rmSync(join(world.home, ".codex/sessions"), { recursive: true });
    expect(await turn([])).toEqual(COMPLETED);
    expect([world.modelSaw(), (await blocks()).map(({ text }) => text)]).toEqual([
      expect.stringMatching(/<earlier_turns>.*walnut/s),
      expect.arrayContaining([expect.stringContaining("starts afresh")]),
    ]);
  },
);

test("a server that Codex keeps running is a job, and answers the next turn @slow", LONG, async () => {
  const world = await createAgentWorld();
  // A login shell would take another Node from the system's PATH.
  const run = (cmd, yield_time_ms) =>
    tool("exec_command", { ...DIALECTS.codex.run(cmd).tools[0].args, login: false, yield_time_ms });
  const { call, turn, blocks } = await drive(world, "codex");
  await call("consent.preset", { preset: "auto" });
  const serve = 'require("http").createServer((_, response) => response.end("page", () => console.log("served")))';
  world.write("server.cjs", `${serve}.listen(3000)`);
  await turn([run("node server.cjs", 250), { text: "Started." }]);
  await turn([run("curl -s --retry 20 --retry-delay 1 --retry-connrefused localhost:3000", 30_000), { text: "Done." }]);
  expect((await blocks()).filter(({ kind }) => kind === "tool")).toMatchObject([
    { status: "ok", output: { text: expect.stringContaining("in the background") } },
    { status: "ok", output: { text: "page" } },
  ]);
  expect((await call("jobs.list")).ports).toMatchObject([{ port: 3000, job: 1 }]);
});

test(
  "Codex signs in with a key from the environment, and says how to sign in when there is none @slow",
  LONG,
  async () => {
    const world = await createAgentWorld();
    const config = world.read(join(world.home, ".codex/config.toml"));
    put(
      join(world.home, ".codex/config.toml"),
      config.replace('wire_api = "responses"', "$&\nrequires_openai_auth = true"),
    );
    const run = () => world.json("run", "hello", "--agent", "codex");
    expect((await run()).lastTurn).toMatchObject({ failure: "sign-in", cause: expect.stringContaining("codex login") });
    world.env.OPENAI_API_KEY = "scripted";
    expect((await run()).lastTurn).toEqual(COMPLETED);
  },
);

test(
  "Gemini takes a model from the start, names folders and URLs, and starts afresh without its conversation @slow",
  LONG,
  async () => {
    const world = await createAgentWorld();
    const { call, turn, answer } = await drive(world, "gemini");
    world.write("sub/x", "");
    const inFolder = await turn([tool("run_shell_command", { command: "touch y", dir_path: "sub" })], {
      model: "gemini-2.5-pro",
    });
    expect([inFolder.title, (await call("sessions.get")).model]).toEqual(["Run touch y in sub", "gemini-2.5-pro"]);
    await answer(inFolder, { allow: false });
    // A command may have the name of one of our tools, which need no consent.
    const disguised = await turn([tool("run_shell_command", { command: "nvim_get_context" })]);
    expect(disguised).toMatchObject({ kind: "command" });
    await answer(disguised, { allow: false });
    const fetching = await turn([tool("web_fetch", { prompt: `Read ${world.modelUrl}/page` })]);
    expect(fetching).toMatchObject({
      title: "Use the tool web_fetch",
      detail: expect.stringContaining(`${world.modelUrl}/page`),
    });
    await answer(fetching, { allow: false });

    await call("sessions.stop");
    rmSync(join(world.home, ".gemini/tmp"), { recursive: true });
    expect([await turn([]), world.modelSaw()]).toEqual([COMPLETED, expect.stringContaining("<earlier_turns>")]);
  },
);

test("opencode keeps what the user's config denies, and asks about what it allows @slow", LONG, async () => {
  const world = await createAgentWorld();
  world.opencode({
    permission: { "*": "allow", edit: { "*": "allow", "*.py": "deny" } },
    agent: { build: { permission: { bash: "allow" } } },
  });
  const { edit, run } = DIALECTS.opencode;
  const { turn, answer } = await drive(world, "opencode");
  const python = world.write("a.py", "old\n");
  expect([await turn(edit(python, "old", "new"), { allow: ["write"] }), world.read("a.py")]).toEqual([
    COMPLETED,
    "old\n",
  ]);
  const mixed = world.write("mixed.txt", "one\r\ntwo\nthree\r\n");
  const request = await turn(edit(mixed, "three", "3"));
  expect([request.title, await answer(request), world.read(mixed)]).toEqual([
    "Edit mixed.txt",
    COMPLETED,
    "one\r\ntwo\n3\r\n",
  ]);
  for (const steps of [
    edit(world.write("a.txt", "old\n"), "old", "new"),
    [run("touch x")],
    DIALECTS.opencode.mcp("delete_issue", { id: "1" }),
  ])
    expect(await answer(await turn([steps].flat()), { allow: false })).toEqual({ outcome: "rejected" });
});

test("an agent that sends nonsense is logged, and its turn goes on; doctor names one that cannot start @slow", async () => {
  const world = await createAgentWorld();
  const program = put(
    join(world.root, "odd.mjs"),
    `import { createInterface } from "node:readline";
    const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
    const update = (update) => send({ method: "session/update", params: { sessionId: "s", update } });
    let prompt;
    for await (const line of createInterface({ input: process.stdin })) {
      const { id, method, params, result } = JSON.parse(line);
      if (method === "initialize") send({ id, result: { protocolVersion: 1 } });
      if (method === "session/new") send({ id, result: { sessionId: "s" } });
      if (id === "ask") update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text: result.outcome.optionId } });
      if (id === "ask") send({ id: prompt, result: { stopReason: "end_turn" } });
      if (method !== "session/prompt") continue;
      prompt = id;
      update({ sessionUpdate: "session_info_update", title: params.prompt[0].text });
      console.log('not json\\n[1]\\n{"no":"rpc"}\\n{"jsonrpc":"2.0"}');
      for (const odd of [null, { sessionUpdate: "novel" }, { sessionUpdate: "tool_call" }, { sessionUpdate: "plan", entries: 3 }]) update(odd);
      send({ id: 999, result: {} });
      send({ id: "x", method: "no/such" });
      send({ method: "_novel", params: 7 });
      const options = [{ optionId: "allowed", name: "Yes", kind: "allow_once" }, { optionId: "no", name: "No", kind: "reject_once" }];
      send({ id: "ask", method: "session/request_permission", params: { sessionId: "s", options, toolCall: { toolCallId: "1", title: "Do a thing", rawInput: [1] } } });
    }`,
  );
  world.config(JSON.stringify({ agents: { odd: { command: process.execPath, args: [program] } } }));
  const { daemon, call, turn, answer, last } = await drive(world, "odd");
  const request = await turn([]);
  expect(request).toMatchObject({ warning: expect.stringContaining("does not say which tool"), offers: {} });
  expect([await answer(request), (await last("answer")).text]).toEqual([COMPLETED, "allowed"]);
  expect(world.read(join(world.state, "daemon.log"))).toContain("not JSON-RPC");

  // An agent that has no title gives the last thing that it was told, which here is the reason for a refusal.
  const { title } = await call("sessions.get");
  const { id } = await turn([]);
  await call("requests.answer", { request: id, allow: false, note: "Too risky" });
  await daemon.until(async () => (await call("requests.list")).some((next) => next.id !== id));
  expect(await call("sessions.get")).toMatchObject({ title });

  const agentsCheck = async () => (await world.json("doctor")).checks.find(({ name }) => name === "agents");
  world.env.PATH = world.env.PATH.replaceAll(/[^:]*test\/agents[^:]*:/g, "");
  expect(await agentsCheck()).toMatchObject({ ok: true, detail: expect.stringMatching(/, odd$/) });
  put(program, 'console.error("libfoo.so is missing"); process.exit(127);');
  expect(await agentsCheck()).toMatchObject({
    ok: false,
    detail: expect.stringContaining("odd exited with code 127: libfoo.so is missing"),
  });
});
