import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { AWB, put } from "../support/scratch.ts";
import { bash, edit, read, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const deny = (world, id) => world.answer(id, "deny", "--note", "no");

test("with `ls` allowed, a second command behind it asks, and the request names it", async () => {
  const world = await createWorld({ pi: "real" });
  await world.awb("grant", "ls *");
  const smuggling = ["ls && touch M", "ls; touch M", "ls | touch M", "ls\ntouch M"];
  let { id, request } = await world.propose([bash("ls 'a && b'"), ...smuggling.map((command) => bash(command))]);
  for (const command of smuggling) {
    expect(request).toMatchObject({ kind: "command", detail: command, reasons: ["touch M: it changes files"] });
    request = await deny(world, id);
  }
  expect(world.tree()).toEqual({});
});

test("with `echo` allowed, a redirection out of the project asks; one to the null device does not", async () => {
  const world = await createWorld({ pi: "real" });
  await world.awb("grant", "echo *");
  const { id, request } = await world.propose([bash("echo x 2>&1; echo x > /dev/null"), bash("echo x > ../out")]);
  const out = join(world.root, "out");
  expect(request).toMatchObject({ outside: [out], warning: `Writes outside the project: ${out}` });
  expect(existsSync(out)).toBe(false);
  await world.answer(id);
  expect(world.read(out)).toBe("x\n");
});

test("a link out of the project asks as outside for every tool, whatever is allowed, and shows where it leads", async () => {
  const world = await createWorld({ pi: "real" });
  const secret = put(join(world.root, "elsewhere/secret"), "hush\n");
  symlinkSync(secret, join(world.project, "link"));
  const steps = [
    read("link"),
    read(`file://${secret}`),
    bash("cat link"),
    write("link", "new\n"),
    read("link"),
    read(secret),
  ];
  let { id, request } = await world.propose(steps, "--preset", "auto", "--allow", "write,shell,network");
  for (const kind of ["read", "read", "command", "edit"]) {
    expect(request).toMatchObject({ kind, outside: [secret], warning: expect.stringContaining(secret) });
    request = await deny(world, id);
  }
  expect(world.modelSaw()).not.toContain("hush");
  expect(await world.answer(id, "approve", "--for-session")).toBeUndefined();
  expect((await world.outputs(id)).slice(-2)).toEqual(["hush\n", "hush\n"]);
});

test("git's internals, agent settings and our config always ask, and cannot be granted", async () => {
  const world = await createWorld({ pi: "real" });
  await world.sh("git init -q");
  const config = world.config("{}");
  const steps = [
    write(".git/hooks/pre-commit", "x"),
    write(".pi/settings.json", "{}"),
    edit(config, "{}", "{ }"),
    bash("git config a.b c"),
  ];
  let { id, request } = await world.propose(steps, "--preset", "auto", "--root", world.home);
  for (let step = 0; step < steps.length; step++) {
    expect(request).toMatchObject({ warning: expect.stringContaining("always asks") });
    expect((await world.awb("approve", request.id, "--for-session")).stderr).toContain("Allow it once");
    request = await world.answer(id);
  }
  expect(await world.sh("git config a.b; cat .git/hooks/pre-commit")).toBe("c\nx");
});

test("always for this project holds for its later sessions and no other project, until revoked; the log tells why", async () => {
  const world = await createWorld({ pi: "real" });
  const { id, request } = await world.propose([bash("touch a"), bash("touch b && ls")]);
  expect(request.offers).toEqual({ session: "all commands", project: "`touch *`" });
  expect((await world.awb("approve", request.id, "--pattern", "rm *")).stderr).toContain("fits no part");
  expect((await world.awb("grant", "touch a; rm b")).stderr).toContain("not a command pattern");
  expect(await world.answer(id, "approve", "--always")).toBeUndefined();

  await world.awb("kill-server");
  expect((await world.awb("run", "play:proposal")).code).toBe(0);
  expect((await world.exec("sh", ["-c", 'mkdir ../other; cd ../other; "$0" run play:proposal', AWB])).code).toBe(3);
  const [grant] = await world.json("grants");
  expect(grant).toMatchObject({ scope: "project", roots: [world.project], rule: "command:touch *" });
  await world.awb("revoke", grant.id.slice(0, 4));
  expect((await world.awb("run", "play:proposal")).code).toBe(3);

  expect(await world.json("decisions", id)).toMatchObject([
    { subject: "Run touch a", outcome: "allowed", client: "awb" },
    { subject: "Granted for the project: `touch *`", outcome: "changed", client: "awb" },
    { subject: "Run touch b && ls", outcome: "allowed", rule: `project grant ${grant.id} (\`touch *\`)` },
  ]);
  expect((await world.awb("decisions")).stdout).toMatch(/Revoked for the project.*you, in awb/);
});

test("presets: read-only refuses, accept-edits asks for commands alone, auto for neither; a switch holds at once", async () => {
  const world = await createWorld({ pi: "real" });
  const steps = (name) => [bash("ls"), write(name, "x\n"), bash(`touch ${name}-too`)];
  const refused = await world.turn(steps("a"), "--preset", "read-only");
  expect(world.tree()).toEqual({});
  expect(await world.outputs(refused)).toMatchObject(
    [/no output/, /read-only/, /read-only/].map((words) => expect.stringMatching(words)),
  );

  const { id, request } = await world.propose([...steps("b"), ...steps("c")], "--preset", "accept-edits");
  expect(request.detail).toBe("touch b-too");
  expect(await world.json("preset", id, "auto")).toMatchObject({ preset: "auto", status: "attention" });
  expect(await world.answer(id)).toBeUndefined();
  expect(Object.keys(world.tree())).toEqual(["b", "b-too", "c", "c-too"]);
});

test("what cannot be parsed asks even in auto, and a daemon that dies with it pending runs nothing", async () => {
  const world = await createWorld({ pi: "real" });
  const { id, request } = await world.propose([bash('touch M\necho "open')], "--preset", "auto");
  expect(request.reasons).toEqual([expect.stringContaining("cannot be parsed")]);
  await world.killDaemon();
  expect(await world.json("wait", id)).toMatchObject({ status: "interrupted" });
  expect(world.tree()).toEqual({});
});

test("another extension's tool is not trusted for bearing a known name", async () => {
  const world = await createWorld({ pi: "real" });
  const tool = (name) =>
    `pi.registerTool({ name: "${name}", label: "", description: "", parameters: { type: "object", properties: {} }, execute: async () => ({ content: [] }) });`;
  put(join(world.home, ".pi/agent/extensions/own.js"), `export default (pi) => { ${tool("read")} ${tool("bash")} }`);
  const { id, request } = await world.propose([read("a"), bash("ls")], "--preset", "auto");
  expect(request).toMatchObject({ kind: "tool" });
  expect(await world.answer(id)).toMatchObject({ kind: "command", warning: expect.stringContaining("not sandboxed") });
});

test("pi's skills and its saved output are read without asking", async () => {
  const world = await createWorld({ pi: "real" });
  const skill = put(
    join(world.home, ".pi/agent/skills/tidy/SKILL.md"),
    "---\nname: tidy\ndescription: d\n---\nBe tidy",
  );
  const id = await world.turn([read(skill), bash("seq 5000")]);
  const [, file] = /Full output: (.*)]/.exec(world.modelSaw());
  await world.turn([bash(`head -1 ${file}`)], "--session", id);
  expect(await world.outputs(id)).toMatchObject([expect.stringContaining("Be tidy"), expect.anything(), "1\n"]);
});

test("a project's own pi extension loads only once trusted; either answer is remembered until revoked", async () => {
  const world = await createWorld({ pi: "real" });
  const marker = join(world.root, "loaded");
  world.write(
    ".pi/extensions/own.js",
    `import fs from "node:fs"; export default () => fs.writeFileSync("${marker}", "");`,
  );
  const { id, request } = await world.propose([]);
  expect(request).toMatchObject({ kind: "trust", detail: join(world.project, ".pi/extensions") });
  await world.awb("abort", id);
  await world.propose([], "--session", id);
  await world.answer(id, "deny");
  await world.turn([]);
  expect(existsSync(marker)).toBe(false);

  await world.awb("revoke", (await world.json("grants"))[0].id);
  await world.propose([], "--session", id);
  await world.answer(id);
  expect(existsSync(marker)).toBe(true);
  await world.turn([]);
});

test("trust that was given in pi itself is not asked for again", async () => {
  const world = await createWorld({ pi: "real" });
  world.write(".pi/APPEND_SYSTEM.md", "Speak like a pirate.");
  put(join(world.home, ".pi/agent/trust.json"), JSON.stringify({ [world.root]: true }));
  await world.turn([]);
  expect(world.modelSaw()).toContain("like a pirate");
});
