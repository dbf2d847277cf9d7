import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { edit, numbered, write } from "../support/steps.ts";
import { createWorld, isAlive } from "../support/world.ts";

async function inRepository(script = "") {
  const world = await createWorld();
  world.write("a.txt", numbered(9));
  await world.sh(`echo b > b.txt; git init -qb main; ${script}\ngit add -A; git commit -qm first`);
  const client = await world.connect();
  const call = (method, params) => client.call(method, { launch: world.launch, ...params });
  const create = (params = {}) => call("worktree.create", { cwd: world.project, ...params });
  const notices = async (session) =>
    (await call("sessions.blocks", { session })).blocks.flatMap(({ kind, text }) => (kind === "notice" ? text : []));
  return { world, client, call, create, notices };
}

test("a worktree starts from a ref on a named branch, with submodules and listed files, and a failing hook only warns @slow", async () => {
  const { world, create, notices } = await inRepository(`
    git="git -c protocol.file.allow=always"
    for name in inner lib; do git init -q ../$name; echo $name > ../$name/$name.txt; git -C ../$name add .; git -C ../$name commit -qm one; done
    $git -C ../lib submodule -q add ../inner; git -C ../lib commit -qm inner
    $git submodule -q add ../lib 'my lib'; $git submodule -q add ../inner unfetched; $git submodule -q update --init --recursive
    printf '.env\\ncache/\\n*.log\\n' > .gitignore; printf '.env\\ncache/*.db\\nnotes\\n' > .worktreeinclude`);
  await world.sh(`
    git submodule -q deinit -f unfetched; rm -rf ../lib ../inner
    git tag -am v1 v1; echo later > b.txt; git commit -qam later
    mkdir cache; echo secret > .env; touch cache/x.db cache/other a.log notes
    printf '#!/bin/sh\\necho no lfs here >&2; exit 1' > .git/hooks/post-checkout; chmod +x .git/hooks/post-checkout`);
  const config = world.read(".git/config");

  const ran = await world.awb("run", "hi", "--from", "v1", "--branch", "fix/größe", "--json");
  expect(ran.stderr).toMatch(/post-checkout hook failed.*no lfs here\n.*unfetched could not be filled/);
  const { id, cwd, worktree } = JSON.parse(ran.stdout);
  expect(worktree).toMatchObject({ from: "v1", branch: "fix/größe" });
  expect(await notices(id)).toHaveLength(2);
  expect(await world.sh("git branch --show-current; cat b.txt .env my*/lib.txt my*/inner/inner.txt", cwd)).toBe(
    "fix/größe\nb\nsecret\nlib\ninner\n",
  );
  expect(await world.sh("git status --short --ignored -uall", cwd)).toBe("!! .env\n!! cache/x.db\n");
  expect(await world.sh("git -C my* remote get-url origin", cwd)).toBe(`${join(world.project, "../lib")}\n`);
  expect(world.read(".git/config")).toBe(config);

  await expect(create({ from: "--all" })).rejects.toThrow("--all is not a branch, tag or commit");
  await expect(create({ branch: "main" })).rejects.toThrow("The branch main exists already");
  await expect(create({ branch: "-D" })).rejects.toThrow("not a valid name");
  await expect(create({ branch: "main/below" })).rejects.toThrow("could not make the worktree");
  await expect(create({ from: "v1", withChanges: true })).rejects.toThrow("cannot go along to v1");
  expect(await world.sh("git worktree list | wc -l; git branch | wc -l")).toBe("2\n2\n");
});

test("uncommitted work is copied as it is staged, and merging back neither doubles nor loses it", async () => {
  const { world, call } = await inRepository();
  await world.sh(`
    echo staged >> a.txt; git add a.txt; echo unstaged >> a.txt; rm b.txt
    printf '\\357\\273\\277new\\r\\n' > 'new file'; ln -s a.txt link; git init -q nested`);
  const [index, status] = [readFileSync(join(world.project, ".git/index")), "git --no-optional-locks status --short"];
  const before = await world.sh(status);
  const id = await world.turn([edit("a.txt", "unstaged", "edited"), write("c.txt", "c\n")], "--with-changes");
  const { cwd } = await call("sessions.get", { session: id });
  expect(readFileSync(join(world.project, ".git/index"))).toEqual(index);
  expect(await world.sh(status)).toBe(before);
  expect(await world.sh(status, cwd)).toBe('MM a.txt\n D b.txt\n?? c.txt\n?? link\n?? "new file"\n');
  expect(await world.changed(id)).toEqual(["modified a.txt", "added c.txt"]);

  const review = await call("review.open", { source: { kind: "worktree" }, cwd: world.project });
  await expect(call("review.prompt", { review: review.id, session: id })).rejects.toThrow("works in a worktree");
  const fork = await call("sessions.fork", { session: id });

  // The user goes on with one file, and throws another away in the belief that the worktree has it.
  await world.sh("git gc -q --prune=now; sed -i 's/line 1;/mine/' a.txt; rm 'new file'");
  expect((await call("worktree.merge", { session: id, apply: true })).conflicts).toEqual([]);
  expect(world.read("a.txt")).toBe(`${numbered(9).replace("line 1;", "mine")}staged\nedited\n`);
  expect(world.read("new file")).toBe("\uFEFFnew\r\n");
  expect(await call("worktree.remove", { session: fork.id })).toMatchObject({ removed: true });
  expect(await call("sessions.get", { session: id })).toMatchObject({ status: "stopped" });
  expect(await world.sh("git for-each-ref --format='%(refname)'")).toBe("refs/heads/main\n");
});

test("the project's set-up runs once it is trusted, asks again when it changes, and is never the agent's", async () => {
  const { world, client, call, create, notices } = await inRepository();
  const name = (setup) => world.write(".agent-workbench.json", JSON.stringify({ setup, check: "true" }));
  const requests = (count) => client.until(() => call("requests.list").then((all) => all.length === count && all));
  const idle = (session) => client.until(async () => (await call("sessions.get", { session })).status === "idle");
  name("echo preparing; echo made > made.txt");
  world.script("work", [write(".agent-workbench.json", '{ "setup": "touch forged" }')]);
  const ran = await world.awb("run", "play:work", "--worktree", "--allow", "write", "--json");
  expect([ran.code, ran.stderr]).toEqual([3, expect.stringContaining("setup: echo preparing")]);
  const { id, cwd } = JSON.parse(ran.stdout);
  expect(existsSync(join(cwd, "made.txt"))).toBe(false);

  // One answer serves every session that waits.
  const other = await create({ wait: false });
  const [first] = await requests(2);
  await call("requests.answer", { request: first.id, allow: true });
  await Promise.all([idle(id), idle(other.id)]);
  expect([cwd, other.cwd].map((folder) => world.read(join(folder, "made.txt")))).toEqual(["made\n", "made\n"]);
  expect(await world.changed(id)).toEqual(["added .agent-workbench.json"]);
  expect((await world.awb("run", "hi", "--worktree")).stderr).toBe("preparing\n");

  name("touch declined");
  const declined = await create({ wait: false });
  const [again] = await requests(1);
  expect(again.title).toContain("changed commands");
  await call("requests.answer", { request: again.id, allow: false });
  await idle(declined.id);
  expect(existsSync(join(declined.cwd, "declined"))).toBe(false);
  expect(await notices(declined.id)).toEqual([expect.stringContaining("left out")]);
  expect(await call("grants.list", { cwd: world.project })).toHaveLength(1);

  name("true \u001b[2K");
  await expect(create()).rejects.toThrow(/\.agent-workbench\.json: setup: must be one line/);
});

test("a set-up shows its output as it runs; a failure asks how to go on, and an abort or a kill ends it @slow", async () => {
  const { world, client, call, create, notices } = await inRepository();
  const setup =
    "test -e tried || { touch tried; echo not yet; exit 3; }; echo $$ > pid; echo wait''ing; exec sleep 600";
  world.config(JSON.stringify({ worktree: { setup } }));
  async function untilWaiting() {
    const { id: session, cwd } = await create({ wait: false });
    await call("sessions.prompt", { session, text: "hi" });
    const failure = await client.until(async () => (await call("requests.list"))[0]);
    expect(failure.title).toContain("set-up command failed: not yet (exit code 3)");
    await call("requests.answer", { request: failure.id, allow: true, reply: "Run the set-up again" });
    await world.shows(session, "waiting");
    return { session, pid: world.read(join(cwd, "pid")) };
  }
  const aborted = await untilWaiting();
  await call("sessions.abort", aborted);
  await client.until(async () => (await call("sessions.get", aborted)).status === "idle");
  expect(await notices(aborted.session)).toEqual([expect.stringContaining("did not finish")]);

  const killed = await untilWaiting();
  await world.killDaemon();
  for (const { session, pid } of [aborted, killed]) {
    const shown = await world.json("show", session);
    expect(shown.blocks.map(({ status, kind }) => status ?? kind)).toEqual(["failed", "cancelled", "notice"]);
    expect(shown).toMatchObject({ turns: 0, queue: [{ paused: true }], worktree: { setup: "failed" } });
    expect(isAlive(pid)).toBe(false);
  }
});
