// A remote session's work is merged into a clone on this machine.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { addHost, cloneHostProject, listedHere } from "../support/hosts.ts";
import { pausableDaemon } from "../support/pausable-daemon.ts";
import { bash } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const LINES = "seq 9 > lines";
const COMMIT = "git -c user.name=t -c user.email=t@example.com commit -q";

const filesOf = (world) =>
  Object.fromEntries(Object.entries(world.tree()).filter(([name]) => !/^\.git(\/|$)/.test(name)));
const namesIn = ({ files }) => files.map(({ action, path }) => `${action} ${path}`);

test("a remote worktree comes home whole or not at all, again and again, and is undone without its host @slow", async () => {
  const world = await createWorld();
  const daemon = await pausableDaemon(world, 2);
  await daemon.serve();
  const host = await addHost(world, { intercepted: true });
  await cloneHostProject(
    world,
    host,
    `${LINES}; mkdir old; echo moved > old/name; echo gone > gone; echo run > tool; echo .env > .gitignore`,
  );
  await host.sh("echo later > later; git add later; git commit -qm 'Not in the clone'");
  const work = `sed -i s/1/one/ lines; git mv old/name 'new näme'; rm gone; ${COMMIT} -am work
    chmod +x tool; printf 'a\\0b' > binary; ln -s tool link; echo REMOTE=1 > .env; echo soon gone > draft`;
  const id = await listedHere(world, await host.turn([bash(work)], "--worktree"));
  await world.sh("sed -i s/9/PRIVATE/ lines; git add lines; echo PRIVATE=1 > .env; git init -q ../other");
  const gitState = async () => [await world.sh("git for-each-ref"), readFileSync(join(world.project, ".git/index"))];
  const [original, originalGit] = [filesOf(world), await gitState()];
  const refusal = async (...args) => {
    const { code, stderr } = await world.awb(...args);
    expect([code, filesOf(world)]).toEqual([1, original]);
    return stderr;
  };

  expect(await refusal("merge", id, "--into", "../other")).toContain(
    "has none of the commits of the repository on big",
  );
  expect(await refusal("merge", id, "--commits")).toContain("Commits cannot be brought from big");

  const [paused, killed] = [daemon.pause(), world.awb("merge", id)];
  await paused;
  process.kill(world.discovery().pid, "SIGKILL");
  await killed;
  expect(filesOf(world)).not.toEqual(original);
  const first = await world.json("merge", id);
  expect(first).toMatchObject({ applied: true, title: `Merge from big into ${world.project} on this machine` });
  expect(first.summary.join("\n")).toMatch(/taken back whole[\s\S]*which this clone's branch does not have/);
  expect(namesIn(first)).toEqual([
    "create binary",
    "create draft",
    "delete gone",
    "change lines",
    "create link",
    "create new näme",
    "delete old/name",
    "change tool",
  ]);
  const { gone: _, old: __, "old/name": moved, ...kept } = original;
  const once = {
    ...kept,
    lines: "100644 one\n2\n3\n4\n5\n6\n7\n8\nPRIVATE\n",
    "new näme": moved,
    tool: "100755 run\n",
    binary: "100644 a\0b",
    link: "120777 tool",
    draft: "100644 soon gone\n",
  };
  expect(filesOf(world)).toEqual(once);
  expect(await gitState()).toEqual(originalGit);

  // A file that is as it began again is part of the work too. What is applied has to be what was previewed.
  await host.turn([bash("sed -i s/one/uno/ lines; rm draft; chmod -x tool")], "--session", id);
  const [client, { launch }] = [await world.connect(), world];
  const { digest } = await client.call("clone.merge", { session: id, launch });
  await host.turn([bash("sed -i s/uno/eins/ lines")], "--session", id);
  await expect(client.call("clone.merge", { session: id, launch, digest, apply: true })).rejects.toThrow(
    "has changed since",
  );
  expect(namesIn(await world.json("merge", id))).toEqual(["delete draft", "change lines", "change tool"]);
  expect(world.read("lines")).toMatch(/^eins\n2\n/);

  // An undo belongs to whichever machine acted last.
  await world.rewindFiles(id, 3);
  await host.link.cut();
  expect((await world.awb("rewind", id, "--undo", "--yes")).stderr).toContain("big cannot be reached");
  await host.link.restore();
  expect(await world.json("rewind", id, "--undo", "--yes")).toMatchObject({ host: "big" });
  expect(world.read("lines")).toMatch(/^eins\n2\n/);
  expect(JSON.stringify(host.link.sent)).not.toMatch(new RegExp(`PRIVATE|${digest}|${world.project}`));
  await host.link.cut();
  await world.killDaemon();
  await world.json("rewind", id, "--undo", "--yes");
  expect(filesOf(world)).toEqual(once);
  await world.json("rewind", id, "--undo", "--yes");
  expect(await refusal("merge", id)).toContain("big cannot be reached");

  // Once the clone has a commit of the worktree, only what came after that is new.
  await host.link.restore();
  await world.sh(`git reset -q --hard; git pull -q --ff-only origin ${(await host.json("worktrees"))[0].branch}`);
  await world.json("merge", id);
  expect(world.read("lines")).toBe("eins\n2\n3\n4\n5\n6\n7\n8\n9\n");
  expect(await world.json("merge", id, "--on-host")).toMatchObject({
    host: "big",
    title: `[big] Merge into ${host.project}`,
  });
  expect(host.read("lines")).toBe(world.read("lines"));

  // The only copy is kept even if the user agreed before the worktree went, and the host cannot be asked any more.
  await world.json("rewind", id, "--undo", "--yes");
  const later = await world.connect();
  await later.call("rewind.undo", { session: id });
  await host.awb("remove-worktree", id, "--force");
  await later.until(() => later.heard("session.changed").at(-1)?.roots[0].available === false);
  await host.link.cut();
  await expect(later.call("rewind.undo", { session: id, apply: true })).rejects.toThrow("may have the only copy");
  await host.link.restore();
  expect((await world.awb("rewind", id, "--undo", "--yes")).stderr).toContain("may have the only copy");
  await world.json("rewind", id, "--undo", "--here", "--yes");
  expect(await world.sh("git status --porcelain")).toBe("");
});

test("a session with no worktree brings only its own changes, and a hostile host changes nothing @slow", async () => {
  const world = await createWorld();
  const host = await addHost(world, { intercepted: true });
  await cloneHostProject(world, host, `mkdir app; cd app; ${LINES}`);
  await host.sh("sed -i s/5/theirs/ app/lines; echo theirs > app/other");
  host.script("work", [bash("sed -i s/1/one/ lines; echo new > new")]);
  const started = await host.sh("$AWB run play:work --allow shell --json", join(host.project, "app"));
  const id = await listedHere(world, JSON.parse(started).id);
  await world.sh("sed -i s/1/mine/ app/lines");
  const original = world.tree();

  const conflict = await world.awb("merge", id);
  expect(conflict).toMatchObject({ code: 1, stderr: expect.stringContaining("--markers") });
  expect(conflict.stdout).toContain("app/lines: both big and this clone changed the same lines");

  const send = (...names) => {
    const files = names.map((name) => ({ name, before: null, after: { data: "e30K", mode: 0o100644 } }));
    host.link.tamper = (message, method) =>
      method === "clone.export" ? { ...message, result: { ...message.result, files } } : message;
    return world.awb("merge", id);
  };
  expect((await send("fine", "../escaped")).stdout).toContain('"../escaped": it leads out of its folder');
  expect((await send(7)).stderr).toContain("big sent a malformed answer");
  const settings = await send(".mcp.json", "a\nb");
  expect(settings).toMatchObject({ code: 2, stdout: expect.stringMatching(/create a\\u000ab.*Warning.*\.mcp\.json/s) });
  expect(world.tree()).toEqual(original);
  expect(namesIn(await world.json("merge", id, "--yes"))).toContain("create .mcp.json");

  host.link.tamper = undefined;
  expect((await world.awb("merge", id, "--markers")).code).toBe(1);
  expect(world.read("app/lines")).toBe("<<<<<<< big\none\n=======\nmine\n>>>>>>> this clone\n2\n3\n4\n5\n6\n7\n8\n9\n");
  expect(await world.sh("ls app")).toBe("lines\nnew\n");

  await host.turn([bash("truncate -s 11M a b c")], "--session", id);
  expect((await world.awb("merge", id)).stderr).toContain("holds at most 32 MB");
});
