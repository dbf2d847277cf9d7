import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import { expect, test } from "vitest";
import { addHost } from "../support/hosts.ts";
import { bash, edit, held, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const size = { columns: 80, rows: 24 };

/** Connects a client that has an environment and knows of hosts, and records every notification in `all`. */
async function connect(world, names = []) {
  const client = await world.connect();
  await client.call("hello", { token: world.discovery().token, launch: world.launch, hosts: true });
  const all = [];
  for (const name of names) client.on(name, (params) => all.push([name, params]));
  return Object.assign(client, { all });
}

/** Returns the text of a view that began as `lines`, after every splice in `changes`. */
function painted(lines, changes) {
  const rows = lines.map(({ text }) => text);
  for (const { at, remove, lines: added } of changes.flatMap(({ splices }) => splices))
    rows.splice(at, remove, ...added.map(({ text }) => text));
  return rows.join("\n");
}

/** Commands and calls about a remote session reach its host, and nothing of this machine goes with them. */
async function forwardsCalls(world, host) {
  await host.sh("git init -q; echo old > a.txt; mkdir sub; git add .; git commit -qm first");
  const on = ["--host", "big", "--dir", relative(host.home, host.project)];
  const fails = async (...args) => (await world.awb(...args)).stderr;

  expect(await fails("run", "hi", "--host", "big")).toContain("--host needs --dir");
  expect(await fails("run", "hi", "--host", "small", "--dir", ".")).toContain('no host "small"');
  expect(await fails("run", "hi", "--host", "big", "--dir", `${world.home}/x`)).toMatch(/\[big].*write --dir x/);

  host.script("fix", [edit("a.txt", "old", "new"), write("sub/b.txt", "b\n"), bash("seq 3000"), { text: "Fixed." }]);
  const asked = await world.awb("run", "play:fix", ...on, "--json");
  const { id, ...info } = JSON.parse(asked.stdout);
  expect([asked.code, info.host, info.cwd]).toEqual([3, "big", host.project]);
  const short = id.slice(0, 8);
  await world.awb("preset", short, "auto");
  await world.awb("approve", /awb approve (\w+)/.exec(asked.stderr)[1]);
  expect((await world.awb("wait", short)).stdout).toContain("Fixed.");
  expect((await world.awb("diff", short, "--root", ".")).stdout).toContain("+new");
  expect(await world.json("revert", short, "sub/b.txt")).toMatchObject({ applied: true, host: "big" });
  expect(existsSync(join(host.project, "sub/b.txt"))).toBe(false);
  const grant = await world.json("grant", "make *", "--session", short);
  expect((await world.json("revoke", grant.id)).roots).toEqual([host.project]);
  expect(await world.json("review", "session", short)).toMatchObject({ host: "big", root: host.project });

  const client = await connect(world);
  expect((await world.awb("show", short)).stdout).toContain("Fixed.");
  const output = (await client.call("artifacts.list", { session: id, turn: 1 })).find(({ kind }) => kind === "output");
  expect((await client.call("blobs.get", { blob: output.id })).text).toContain("3000");
  const here = await client.call("sessions.create", { cwd: world.project });
  await expect(client.call("files.open", { session: id, path: "a.txt", in: "editor" })).rejects.toThrow("is on big");
  await expect(client.call("review.files", { source: { kind: "between", from: id, to: here.id } })).rejects.toThrow(
    "on the same machine",
  );

  // An image goes with its prompt, ahead of the next call, and comes back fit for a session of any machine.
  const image = await client.call("attachments.add", { name: "dot.png", base64: PNG });
  const bytes = await client.call("artifacts.get", { id: image.blob });
  await client.call("prompts.send", { session: id, id: "p", text: "see", attachments: [image], paused: true });
  const { attachments } = await client.call("queue.take", { session: id, item: "p" });
  expect(await client.call("artifacts.get", { id: attachments[0].blob })).toEqual(bytes);
  await Promise.all([
    client.call("sessions.prompt", { session: here.id, text: "first", attachments, paused: true }),
    client.call("sessions.prompt", { session: here.id, text: "second", paused: true }),
  ]);
  expect(await client.call("queue.list", { session: here.id })).toMatchObject([
    { attachments: [image] },
    { text: "second" },
  ]);

  const raced = await world.json("race", "hi", "--agents", "pi,pi", ...on, "--check", "true");
  expect(raced.entries).toMatchObject(Array(2).fill({ host: "big", check: { passed: true } }));
  expect(await world.json("races", raced.id.slice(0, 8), "--remove")).toMatchObject({ removed: true });

  const old = await world.connect();
  await old.call("hello", { token: world.discovery().token, hosts: false });
  await expect(old.call("sessions.get", { session: id })).rejects.toThrow("No session");
  await expect(old.call("sessions.create", { host: "big" })).rejects.toThrow("hosts: true");

  expect((await world.awb("delete", short, here.id, "--yes")).stdout).toContain("2 sessions on this machine and big");
  expect(await host.awb("show", id)).toMatchObject({ code: 1 });
  const sent = JSON.stringify(host.link.sent);
  for (const local of ["s3cret-here", world.project, "launch"]) expect(sent).not.toContain(local);
}

/** After a cut every view catches up by itself, also when the host's daemon was replaced. */
async function catchesUp(world, host) {
  const session = await host.turn([write("a.txt", "one\n"), bash("echo folded-$((40+2))"), { text: "First." }]);
  const client = await connect(world, ["files.touched", "terminal.exited"]);
  await client.until(() => client.call("sessions.get", { session }).catch(() => {}));
  const { lines } = await client.call("history.open", { session });
  await client.call("history.foldAll", { session, open: true });
  const history = () => painted(lines, client.heard("history.changed"));
  const review = await client.call("review.open", { source: ["session"], cwd: world.project, session, follow: true });
  const sheet = await client.call("worksheet.open", { session, size, shell: "/only/here/bash" });
  const { terminal } = await client.call("terminal.open", { session, size });
  expect(await client.call("terminal.list", { session })).toEqual([terminal]);
  await client.call("terminal.attach", { terminal, size });
  await client.call("timeline.open", { session });
  await client.call("timeline.seek", { session, to: "first" });
  await client.call("files.follow", { session, path: "a.txt", key: "k" });

  const hidden = await connect(world);
  const behind = await hidden.call("history.open", { session });
  await hidden.call("history.show", { session, shown: false });

  const answer = held("Before the cut, ");
  host.script("slow", [{ ...answer.step, tools: write("b.txt", "two\n").tools }, { text: "The end." }]);
  const running = world.awb("run", "play:slow", "--session", session, "--allow", "write");
  await client.until(() => history().includes("Before the cut"));
  await host.link.cut();
  expect(await client.call("sessions.get", { session })).toMatchObject({ unreachable: expect.any(String) });
  await expect(client.call("sessions.rename", { session, name: "x" })).rejects.toThrow("big cannot be reached");
  for (const command of ["preset", "roots"])
    expect((await world.awb(command, session)).stderr).toMatch(/big cannot be reached.*last known/);
  const here = await client.call("sessions.create", { cwd: world.project });
  expect((await world.awb("delete", session, here.id, "--yes")).stderr).toMatch(
    /big cannot be reached.*It was done for 1 session on this machine/,
  );
  expect(await client.call("prompts.send", { session, text: "/new" })).toMatchObject({ outcome: "command" });
  answer.finish("and during it.");
  await host.awb("wait", session);
  await host.link.restore();

  const ran = await running;
  expect([ran.code, ran.stdout]).toEqual([
    0,
    expect.stringMatching(/^Before the cut, and during it\.\n.*b\.txt.*\nThe end\.\n── .*\n$/),
  ]);
  await client.until(() => history().includes("The end."));
  expect(history().match(/Before the cut|folded-42/g)).toEqual(["folded-42", "Before the cut"]);
  await client.until(() => client.heard("review.changed").at(-1)?.files.length === 2);
  await client.until(() => client.heard("timeline.changed").at(-1).steps === 3);
  expect(client.heard("timeline.changed").at(-1)).toMatchObject({ step: 1, live: false });
  await client.call("worksheet.enter", { worksheet: sheet.worksheet.id, text: "cd /", size });
  await client.call("terminal.write", { terminal, data: "echo again-$((1+1))\r" });
  await client.until(() => client.heard("terminal.output").some(({ data }) => data.includes("again-2")));
  expect(client.all).toEqual([["files.touched", { key: "k" }]]);

  // A hidden view is not opened again until it is shown, which here happens during a further cut.
  expect(hidden.heard("history.changed")).toEqual([]);
  await host.link.cut();
  await hidden.call("history.show", { session, shown: true });
  await host.link.restore();
  const afresh = await (await host.connect()).call("history.open", { session });
  await hidden.call("sessions.get", { session });
  expect(painted(behind.lines, hidden.heard("history.changed"))).toBe(painted(afresh.lines, []));

  host.script("killed", [held("Half").step]);
  const killed = world.awb("run", "play:killed", "--session", session);
  await client.until(() => history().includes("Half"));
  await host.killDaemon();
  await host.link.restore();
  expect(await killed).toMatchObject({ code: 1, stdout: "Half\n", stderr: expect.stringContaining("unexpectedly") });
  await client.call("sessions.get", { session });
  expect(client.all).toContainEqual(["terminal.exited", { terminal, status: 1 }]);
  expect((await client.call("review.file", { review: review.id, path: "b.txt" })).after).toBe("two\n");
  await client.call("worksheet.enter", { worksheet: sheet.worksheet.id, text: "echo sheet-$((2+1))", size });
  const changes = () =>
    client.heard("worksheet.changed").filter(({ worksheet }) => worksheet.id === sheet.worksheet.id);
  await client.until(() => painted(sheet.lines, changes()).includes("sheet-3"));
  expect(changes().flatMap(({ notice }) => notice ?? [])).toEqual([expect.stringContaining(`in ${host.project}`)]);

  const outlasting = held("Once, ");
  host.script("outlasting", [outlasting.step]);
  const following = world.awb("run", "play:outlasting", "--session", session);
  await client.until(() => history().includes("Once,"));
  await world.killDaemon();
  outlasting.finish("and only once.");
  expect(await following).toMatchObject({ code: 0, stdout: expect.stringMatching(/^Once, and only once\.\n/) });

  host.script("huge", [bash(`touch x # ${"a".repeat(2 ** 20)}`)]);
  const unlisted = await world.awb("run", "play:huge", "--host", "big", "--dir", host.project);
  expect(unlisted).toMatchObject({ code: 3, stderr: expect.stringContaining("too large") });
}

/** A hostile host can neither speak for this machine nor have a client act on it. */
async function distrustsHost(world, host) {
  const forbidden = [
    "editor.call",
    "presence.notify",
    "selection.ended",
    "daemon.stopping",
    "bench.changed",
    "hunks.changed",
  ];
  const client = await connect(world, [
    ...forbidden,
    "prompt.suggested",
    "files.touched",
    "request.opened",
    "constructor",
  ]);
  const local = await client.call("sessions.create", { cwd: world.project });
  const info = await client.call("sessions.create", { host: "big", cwd: "~" });
  const session = info.id;
  expect(info.cwd).toBe(host.home);
  await client.call("history.open", { session: local.id });
  await client.call("history.open", { session });

  /** Makes a call whose reply the host replaces with `reply`, after sending `notifications`. */
  function answered(method, params, reply, notifications = []) {
    const before = notifications.map(([name, sent]) => ({ method: name, params: sent }));
    host.link.tamper = ({ id }, asked) => (asked === method ? [...before, { id, ...reply }] : undefined);
    return client.call(method, { session, ...params });
  }
  const splices = [{ at: 0, remove: 0, lines: [{ text: "forged" }] }];
  await answered("sessions.markRead", {}, { result: null }, [
    ...[...forbidden, "constructor"].map((name) => [name, { call: 1, method: "state", params: {}, paths: ["/a"] }]),
    ["session.changed", { ...local, title: "forged" }],
    ["request.opened", { id: "forged-request", session: local.id, kind: "command", title: "", detail: "", at: 0 }],
    ["prompt.suggested", { session: local.id, text: "!rm -r ~" }],
    ["history.changed", { session: local.id, splices }],
    ["history.changed", { session, splices: "forged" }],
    ["files.touched", { key: "k" }],
    ["files.changed", { session: local.id, host: "other", paths: [join(world.project, "a.txt")] }],
  ]);
  expect(client.all).toEqual([]);
  expect(JSON.stringify([client.heard("history.changed"), client.heard("session.changed")])).not.toContain("forged");
  expect(client.heard("files.changed")).toMatchObject([{ host: "big", session: `${local.id}@big` }]);

  const command = { outcome: "command", name: "terminal", argument: "touch owned" };
  await expect(answered("prompts.send", { text: "hi" }, { result: command })).rejects.toThrow("Nothing was run");
  await expect(answered("sessions.fork", {}, { result: local })).rejects.toThrow("not its own");
  await expect(answered("sessions.turns", {}, { result: [{ turn: "1" }] })).rejects.toThrow("big sent an answer that");
  for (const code of [2, 3, -32601])
    await expect(answered("sessions.turns", {}, { error: { code, message: "no" } })).rejects.not.toMatchObject({
      code,
    });

  const ports = [{ port: 1, url: "http://localhost:1", command: "" }];
  const stopped = await answered("sessions.stop", {}, { result: { ...info, host: "other", ports, newer: 1 } });
  expect(stopped).toEqual({ ...info, ports: [{ ...ports[0], url: "" }] });
  const feedback = await answered("pr.feedback", {}, { result: { url: "file:///etc/passwd", summary: "" } });
  expect(feedback.url).toBe("");

  // The start of a local id would name that session in the client's next call.
  const authors = [local.id, local.id.slice(0, 8), session].map((id) => ({ session: id, text: "Do it" }));
  const prompts = await answered("review.promptAuthors", { review: "12345678@big" }, { result: authors });
  expect(prompts.map((prompt) => prompt.session)).toEqual([`${local.id}@big`, `${local.id.slice(0, 8)}@big`, session]);

  // A host that knows the hash of something in our store cannot have it sent along with a prompt.
  host.link.sent.length = 0;
  const secret = await client.call("attachments.add", { name: "secret.png", base64: PNG, format: "jpeg" });
  const unsent = { kind: "message", text: "a", typed: "/new", attachments: [secret] };
  const { attachments, typed } = await answered("queue.take", { item: "a" }, { result: unsent });
  expect(typed).toBe(" /new");
  await expect(client.call("sessions.prompt", { session, text: "a", attachments })).rejects.toThrow("no longer stored");
  expect(host.link.sent.map(({ method }) => method)).not.toContain("attachments.put");
  host.link.tamper = undefined;
}

// Starting two daemons and their link costs more than any one of these parts.
test("remote sessions work like local ones, distrust their host, and outlast a cut", async () => {
  const world = await createWorld();
  world.env.LOCAL_SECRET = "s3cret-here";
  const host = await addHost(world, { intercepted: true });
  await forwardsCalls(world, host);
  await distrustsHost(world, host);
  await catchesUp(world, host);
});
