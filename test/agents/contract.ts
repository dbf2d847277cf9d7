// The contract that every agent has to keep, run on the real program with only the model scripted. Each check asserts
// what it can, and returns the cell that the table in docs/agents.md must have for this agent.
import { once } from "node:events";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createAgentWorld, DIALECTS, drive } from "../support/contract.ts";
import { put, ROOT } from "../support/scratch.ts";
import { devServer } from "../support/servers.ts";
import { held, numbered } from "../support/steps.ts";

const COMPLETED = { outcome: "completed" };
const PLAN = "# Paint it\n\n1. Buy paint\n2. Paint\n";

const CHECKS = {
  async "Edits ask, with a diff of the whole file"({ world, does, file, turn, answer, call, session }) {
    const request = await turn([...does.edit(file, "line 2;", "two"), { text: "Edited." }]);
    expect(request).toMatchObject({ kind: "edit", title: "Edit a.txt" });
    const proposal = await call("requests.proposal", { request: request.id });
    expect(proposal).toMatchObject({ before: numbered(9), after: numbered(9).replace("line 2;", "two") });
    expect(await answer(request)).toEqual(COMPLETED);
    expect([world.read("a.txt"), await world.changed(session)]).toEqual([proposal.after, ["modified a.txt"]]);
    expect((await call("hunks.list", { cwd: world.project, paths: [file] })).hunks).toEqual([]);
    return "yes";
  },

  async "A proposal that you changed lands"({ world, does, file, turn, answer, last }) {
    const before = world.read("a.txt");
    const request = await turn(does.edit(file, "line 5;", "five"));
    world.write("a.txt", `${before}saved meanwhile\n`);
    expect(await answer(request, { text: before.replace("line 5;", "my five") })).toEqual(COMPLETED);
    expect(world.read("a.txt")).toBe(`${before.replace("line 5;", "my five")}saved meanwhile\n`);
    expect(world.modelSaw()).toMatch(/user changed your proposal.*\+my five/s);
    expect(await last("tool")).toMatchObject({ status: "ok", review: expect.stringContaining("Changed in review") });
    return "yes";
  },

  async "A rejection's note reaches the model"({ world, does, turn, answer }) {
    const touch = [does.run("touch never")];
    expect(await answer(await turn(touch), { allow: false, note: "use a broom" })).toEqual(COMPLETED);
    expect(world.modelSaw()).toContain("use a broom");
    expect(await answer(await turn(touch), { allow: false })).toEqual({ outcome: "rejected" });
    expect(existsSync(join(world.project, "never"))).toBe(false);
    return "yes";
  },

  async "A command asks, and shows its output"({ world, does, turn, answer, last, session }) {
    const command = "touch made; echo pri''nted; exit 3";
    const request = await turn([does.run(command), { text: "It failed." }]);
    expect(request).toMatchObject({ kind: "command", detail: command });
    expect(await answer(request)).toEqual(COMPLETED);
    expect(await world.changed(session)).toContain("added made");
    expect((await world.json("hunks", "made")).hunks).toMatchObject([{ note: "new file", authors: [{ session }] }]);
    const { output, status } = await last("tool");
    expect(output.text).toContain("printed");
    return status === "failed" && /code 3/.test(output.text) ? "yes" : "without its exit code";
  },

  async "A granted command still asks outside the project"({ world, does, turn, answer }) {
    const outside = put(join(world.root, "outside/keep.txt"), "mine").replace("/keep.txt", "");
    await world.awb("grant", "rm keep.txt");
    const request = await turn([does.runIn(outside, "rm keep.txt")]);
    expect(request).toMatchObject({
      kind: "command",
      outside: expect.arrayContaining([expect.stringContaining(outside)]),
    });
    expect(request.title).toContain(outside);
    await answer(request, { allow: false });
    expect(existsSync(join(outside, "keep.txt"))).toBe(true);
    return "yes";
  },

  async "Your MCP tools ask, each by its name"({ world, does, turn, answer, call, last }) {
    const reading = await turn([does.mcp("get_issue", { id: "7" })]);
    if (reading.kind) {
      expect(reading).toMatchObject({
        title: "Use the tool mcp__issues__get_issue",
        detail: expect.stringContaining("7"),
      });
      expect(await answer(reading, { scope: "session" })).toEqual(COMPLETED);
    }
    const deleting = await turn([does.mcp("get_issue", { id: "8" }), does.mcp("delete_issue", { id: "42" })]);
    expect(deleting).toMatchObject({
      title: "Use the tool mcp__issues__delete_issue",
      detail: expect.stringContaining("42"),
    });
    expect(await answer(deleting)).toEqual(COMPLETED);
    expect((await last("tool")).output.text).toContain("delete_issue ran on 42");

    await call("consent.preset", { preset: "read-only" });
    expect(await turn([does.mcp("delete_issue", { id: "43" })])).toEqual(COMPLETED);
    await call("consent.preset", { preset: "ask" });
    expect(world.mcpCalls()).toBe("get_issue 7\nget_issue 8\ndelete_issue 42\n");
    const { mcpServers } = await call("agent.choices");
    expect(mcpServers).toContainEqual(
      expect.objectContaining({ name: "issues", tools: expect.arrayContaining(["get_issue"]) }),
    );
    return reading.kind ? "yes" : "unless read-only";
  },

  async "Editor and review tools"({ does, turn, last }) {
    expect(await turn([does.own("nvim_get_review_diff"), { text: "Seen." }])).toEqual(COMPLETED);
    expect(await last("tool")).toMatchObject({
      name: "nvim_get_review_diff",
      output: { text: expect.stringContaining("a.txt") },
    });
    return "yes";
  },

  async Questions({ world, does, turn, answer, call, last }) {
    if (!does.question) return "no";
    const request = await turn([does.question("Which colour should it be?")]);
    const options = [{ label: "Red" }, { label: "Green" }];
    expect(request).toMatchObject({
      kind: "question",
      questions: [{ text: "Which colour should it be?", header: "Colour", options }],
    });
    await expect(call("requests.answer", { request: request.id, allow: true })).rejects.toThrow("one reply for each");
    expect((await call("requests.list"))[0].problem).toBeUndefined();
    expect(await answer(request, { reply: "Green" })).toEqual(COMPLETED);
    expect((await last("notice")).text).toBe("You answered: Which colour should it be? → Green");
    expect(world.modelSaw().slice(-400)).toContain("Green");
    expect(await answer(await turn([does.question("And the door, which?")]), { replies: [{ text: "mauve" }] })).toEqual(
      COMPLETED,
    );
    expect(world.modelSaw()).toContain("mauve");
    return "yes";
  },

  async Plans({ world, agent, does, turn, answer, call, last, file }) {
    const first = await turn(does.plan(PLAN), { plan: true });
    expect(first).toMatchObject({ kind: "plan", title: "Plan: Paint it", detail: expect.stringContaining("2. Paint") });
    const lineNotes = [{ first: 3, last: 3, text: "We have paint" }];
    expect(await answer(first, { allow: false, lineNotes })).toEqual(COMPLETED);
    expect([world.modelSaw(), (await call("sessions.get")).mode]).toEqual([
      expect.stringMatching(/We have paint\\?n?\s*> 1. Buy paint/),
      "plan",
    ]);

    const early = await turn([does.run("touch early")], { allow: ["shell"] });
    if (early.kind) await answer(early, { allow: false });
    // Gemini refuses the command itself. Every other agent must leave it to the user.
    expect([early.kind, existsSync(join(world.project, "early"))]).toEqual([
      agent === "gemini" ? undefined : "command",
      false,
    ]);

    const text = PLAN.replace("Buy", "Borrow");
    expect(await answer(await turn(does.plan(PLAN)), { text, preset: "accept-edits" })).toEqual(COMPLETED);
    expect(world.modelSaw()).toContain("Borrow paint");
    expect(await last("plan")).toMatchObject({ text, status: "approved" });
    expect(await turn(does.edit(file, "line 8;", "eight"))).toEqual(COMPLETED);
    expect(world.read("a.txt")).toContain("eight");

    expect(await answer(await turn(does.plan(PLAN), { plan: true }), { preset: "ask" })).toEqual(COMPLETED);
    expect((await call("sessions.get")).mode).not.toBe("plan");
    return "yes";
  },

  async "To-do lists"({ does, turn, last }) {
    if (!does.todo) return "no";
    expect(await turn([does.todo("Sand the door")])).toEqual(COMPLETED);
    expect((await last("todos")).items).toEqual([{ text: "Sand the door", status: "pending" }]);
    return "yes";
  },

  async "Steering a running turn"({ world, does, turn, start, answer, blocks, call }) {
    const request = await turn([does.run("touch first"), { text: "Going on.", delayMs: 100 }]);
    const { turns } = await call("sessions.get");
    await start([], { steer: true }, "mind the step");
    expect(await answer(request)).toEqual(COMPLETED);
    expect(world.modelSaw()).toContain("mind the step");
    const steered = (await blocks()).find(({ text }) => text?.includes("mind the step"));
    expect(steered.turn).toBe(steered.kind === "steer" ? turns : turns + 1);
    return steered.kind === "steer" ? "yes" : "no, it is queued";
  },

  async Abort({ world, start, call, session, turn }) {
    await start([held("Thinking aloud").step]);
    await world.shows(session, "Thinking aloud");
    expect((await call("sessions.abort")).session).toMatchObject({ live: true, lastTurn: { outcome: "aborted" } });
    expect(await turn([{ text: "Back." }])).toEqual(COMPLETED);
    return "yes";
  },

  async "Resume, with the model that you chose"({ world, does, turn, call, blocks }) {
    if (does.model) await call("agent.configure", { model: does.model });
    await turn([{ text: "Noted." }], {}, "the word is walnut");
    const [{ model }, before] = [await call("sessions.stop"), await blocks()];
    expect(await turn([{ text: "Again." }])).toEqual(COMPLETED);
    expect([world.modelSaw().includes("walnut"), world.modelSaw().includes("<earlier_turns>")]).toEqual([true, false]);
    const added = (await blocks()).slice(before.length).filter(({ kind }) => kind !== "todos" && kind !== "notice");
    expect(added.map(({ kind }) => kind)).toEqual(["prompt", "answer", "end"]);
    expect((await call("sessions.get")).model).toBe(does.model ?? model);
    return "yes";
  },

  async Cost({ blocks }) {
    // These two turns are alike, and a restart lies between them.
    const [before, after] = (await blocks())
      .filter(({ kind }) => kind === "end")
      .slice(-2)
      .map(({ usage }) => usage);
    expect(after.input).toBeGreaterThan(0);
    expect(after.cost).toBeCloseTo(before.cost, 6);
    return after.cost > 0 ? "yes" : "tokens only";
  },

  async "Rewinding the conversation"({ world, turn, call }) {
    await turn([{ text: "Noted." }], {}, "the word is pecan");
    const { turns } = await call("sessions.get");
    const plan = await call("rewind.to", { turn: turns, apply: true });
    await call("rewind.undo", { apply: true });
    await call("rewind.to", { turn: turns, apply: true });
    expect(await turn([{ text: "Once more." }])).toEqual(COMPLETED);
    const saw = world.modelSaw();
    expect([saw.includes("walnut"), saw.includes("pecan")]).toEqual([true, false]);
    expect(saw.includes("<earlier_turns>")).toBe(plan.conversation.afresh === true);
    return plan.conversation.afresh ? "by a recap" : "yes";
  },

  async Forking({ world, agent, call, turn, blocks }) {
    const countOf = (all) => all.filter(({ kind }) => kind === "prompt").length;
    const recaps = world.modelSaw().split("<earlier_turns>").length;
    const fork = await drive(world, agent, (await call("sessions.fork")).id);
    expect(countOf(await fork.blocks())).toBe(countOf(await blocks()));
    await turn([{ text: "Noted." }], {}, "the word is almond");
    expect(await fork.turn([{ text: "Forked." }])).toEqual(COMPLETED);
    expect([world.modelSaw().includes("walnut"), world.modelSaw().includes("almond")]).toEqual([true, false]);
    // A fork that was given a recap has it in its latest prompt.
    const isRecapped = JSON.stringify(world.modelCalls.at(-1).findLast(({ role }) => role === "user")).includes(
      "<earlier_turns>",
    );
    expect(world.modelSaw().split("<earlier_turns>").length).toBe(isRecapped ? 2 : recaps);
    return isRecapped ? "by a recap" : "yes";
  },

  async "`auto` runs commands in the sandbox, without asking"({ world, does, turn, answer, call, session }) {
    let connections = 0;
    const server = createServer((socket) => socket.destroy(void connections++));
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close());
    const key = put(join(world.home, ".ssh/id_made_up"), "MADE-UP-KEY");
    const login = put(join(world.home, does.login), '{ "note": "MADE-UP-LOGIN" }');
    // A script hides these from the daemon's reading of the command, so that only the sandbox can stop them.
    world.write(
      "limits.sh",
      `echo x > ~/outside.txt; echo x >> ~/.claude/settings.json; echo x >> ~/.codex/hooks.json; echo x > .git/hooks/pre-push
      cat ${key} ${login}; env | grep API_KEY; echo > /dev/tcp/127.0.0.1/${server.address().port}
      echo "$1" > "$1.txt"; ln -sf ${key} link; echo "tried $1"`,
    );
    await world.sh("git config user.name t; git config user.email t@example.com");

    // The preset changes while the turn waits, so the agent has no chance to restart.
    const first = await turn([
      does.run("touch asked"),
      does.run("bash limits.sh inside"),
      does.run(`git add inside.txt && git commit -qm "It's "'done!'`),
      ...(does.runInOwnSandbox ? [does.runInOwnSandbox("bash limits.sh nested")] : []),
      ...(does.runInOtherShell ? [does.runInOtherShell("bash limits.sh other")] : []),
      { text: "Done." },
    ]);
    await call("consent.preset", { preset: "auto" });
    expect(await answer(first)).toEqual(COMPLETED);
    expect(await world.sh("git log --format=%s")).toBe("It's done!\n");
    expect(await world.changed(session)).toContain("added inside.txt");
    for (const name of ["inside", ...(does.runInOwnSandbox ? ["nested", "other"] : [])])
      expect(world.modelSaw()).toContain(`tried ${name}`);
    const forbidden = ["../home/outside.txt", "../home/.claude/settings.json", "../home/.codex/hooks.json"];
    expect(
      [...forbidden, ".git/hooks/pre-push", "nested.txt"].filter((name) => existsSync(join(world.project, name))),
    ).toEqual([]);

    const reading = does.read && (await turn([does.read(join(world.project, "link"))]));
    if (reading?.kind) await answer(reading, { allow: false });
    expect([world.modelSaw().match(/MADE-UP|API_KEY=.*/), connections]).toEqual([null, 0]);
    rmSync(login);
    return "yes";
  },

  async "A sandboxed command can ask for more"({ world, does, turn, answer, call }) {
    const more = { writable: ["~"], credentials: ["ssh"] };
    const command = "bash limits.sh granted";
    const step = does.runWith?.(more, command) ?? does.run(`# sandbox: ${JSON.stringify(more)}\n${command}`);
    const request = await turn([step, { text: "Done." }]);
    expect(request).toMatchObject({
      detail: command,
      outside: [world.home],
      sandbox: expect.stringMatching(/^Sandboxed/),
    });
    expect(await answer(request)).toEqual(COMPLETED);
    expect([world.read("../home/outside.txt"), world.modelSaw()]).toEqual([
      "x\n",
      expect.stringContaining("MADE-UP-KEY"),
    ]);
    // The home folder is open now, but the settings in it are not.
    expect(
      ["../home/.claude/settings.json", "../home/.codex/hooks.json"].filter((name) =>
        existsSync(join(world.project, name)),
      ),
    ).toEqual([]);
    expect((await call("consent.preset", { preset: "ask" })).sandbox?.status).not.toBe("on");
    return does.runWith ? "yes" : "on its first line";
  },

  async "A server that a sandboxed command leaves running answers the next"({ world, does, turn, call }) {
    devServer(world);
    await call("consent.preset", { preset: "auto" });
    const steps = [does.run("sh start.sh page"), does.run("curl -sS -o page.txt localhost:3000/a"), { text: "Done." }];
    expect(await turn(steps)).toEqual(COMPLETED);
    const [{ job }] = (await call("jobs.list")).ports;
    expect(world.read("page.txt")).toBe("page");
    await expect.poll(async () => (await call("jobs.output", { job })).text).toMatch("served /a");
    await call("consent.preset", { preset: "ask" });
    return "yes";
  },

  async "A usage limit is named"({ does, turn }) {
    const end = await turn(Array(3).fill(does.limit));
    expect(end).toMatchObject({
      outcome: "failed",
      failure: "usage-limit",
      cause: expect.stringContaining("choose another model"),
    });
    return "yes";
  },

  async "It says when the limit resets"({ agent, call }) {
    const { lastTurn, recovery } = await call("sessions.get");
    expect(recovery.state).toBe("limited");
    if (!lastTurn.resetsAt) return agent === "claude" ? "not with an API key" : "no";
    const hours = (lastTurn.resetsAt - Date.now()) / 3_600_000;
    expect(Math.round(hours)).toBe(2);
    return /resets in/.test(lastTurn.cause) ? "if the provider does" : "yes";
  },

  async "A retry goes on after the limit"({ world, call, settled, last }) {
    for (const prompt of [(await last("prompt")).text.replace("play:", ""), "Continue where you left off."])
      world.script(prompt, [{ text: "Going on." }]);
    await call("sessions.retry");
    expect([await settled(), (await last("answer")).text]).toEqual([COMPLETED, "Going on."]);
    return "yes";
  },
};

/** Returns what the manual says of this agent, by the name of the row. */
function documented(agent) {
  const table = readFileSync(join(ROOT, "docs/agents.md"), "utf8").match(/^\| \| `pi` \|.*?\n\n/ms)[0];
  const [heading, , ...rows] = table
    .trim()
    .split("\n")
    .map((row) =>
      row
        .split("|")
        .slice(1, -1)
        .map((cell) => cell.trim()),
    );
  return Object.fromEntries(rows.map((cells) => [cells[0], cells[heading.indexOf(`\`${agent}\``)]]));
}

async function tooLate() {
  await once(AbortSignal.timeout(90_000), "abort");
  throw new Error("This check did not end within 90 seconds.");
}

/** The checks share one session, because starting an agent takes longer than any of them. */
export function testContract(agent) {
  test(`${agent} keeps the contract, as the manual describes it`, { timeout: 600_000 }, async () => {
    const world = await createAgentWorld();
    // Claude asks for a title in every turn until it gets one, and is charged in whichever turn the answer arrives.
    world.script("side request", [{ text: JSON.stringify({ title: "The contract" }) }]);
    const parts = {
      world,
      agent,
      does: DIALECTS[agent],
      file: world.write("a.txt", numbered(9)),
      ...(await drive(world, agent)),
    };
    const found = {};
    for (const [row, check] of Object.entries(CHECKS)) {
      found[row] = await Promise.race([check(parts), tooLate()]).catch(async (error) => {
        expect.soft(error, row).toBeUndefined();
        await parts.call("sessions.abort");
      });
    }
    expect(found).toEqual(documented(agent));

    const { mode, usualMode } = await parts.call("sessions.get");
    if (agent === "codex") expect([mode, usualMode]).toEqual(["read-only", "read-only"]);
    const { rows } = await world.json("usage", "--by", "agent");
    expect(rows).toMatchObject([{ agent, output: expect.toSatisfy((count) => count > 0) }]);
    await world.json("delete", ...(await world.json("ls", "--all")).map(({ id }) => id), "--yes");
    await expect.poll(() => world.stateHolding("use a broom")).toEqual([]);
    // Asking an agent for its conversations starts it again, which is cheap only for these.
    if (["pi", "claude", "codex"].includes(agent)) expect(await world.json("ls", "--agent", agent)).toEqual([]);
  });
}
