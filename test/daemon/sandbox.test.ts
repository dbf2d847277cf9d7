import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync } from "node:fs";
import { createServer } from "node:net";
import { basename, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { AWB, put } from "../support/scratch.ts";
import { bash, read } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

/** Runs `script` from a file, so that only the sandbox stands in its way. */
async function unseen(world, script, ...args) {
  world.write("unseen.sh", script);
  return (await world.outputs(await world.turn([bash("sh unseen.sh")], ...args))).at(-1);
}

async function listening(address) {
  const server = createServer((socket) => socket.end("reached"));
  await once(server.listen(address), "listening");
  onTestFinished(() => server.close());
  const target = JSON.stringify(address.path ?? { host: "127.0.0.1", port: server.address().port });
  return `node -e 'net.connect(${target}).on("error", (e) => { console.log(e.code); process.exit(1) }).pipe(process.stdout)'`;
}

test("a command writes in the project and its own /tmp, and nowhere else", async () => {
  const world = await createWorld({ pi: "real" });
  await world.sh("git init -q; mkdir .pi; ln -s .. up");
  const scratch = `/tmp/${basename(world.root)}-scratch`;
  const denied = ["../out", "up/out", "$HOME/out", ".git/hooks/x", ".git/HEAD", ".pi/x"];
  const script = `for path in made ${scratch} ${denied.join(" ")}; do touch $path 2>/dev/null && echo $path; done; mv .git x; true`;
  expect(await unseen(world, script)).toMatch(new RegExp(`^made\n${scratch}\nmv: .*busy\n$`));
  expect(existsSync(scratch)).toBe(false);
});

test("the session's /tmp lasts from one command to the next, and its other tools are shown the way", async () => {
  const world = await createWorld({ pi: "real" });
  const scratch = `/tmp/${basename(world.root)}-scratch`;
  const id = await world.turn([bash(`echo kept > ${scratch}`), bash(`cat ${scratch}`), read(scratch)]);
  const [, kept, pointer] = await world.outputs(id);
  await world.turn([read(/path is (.*)\.$/.exec(pointer)[1])], "--session", id);
  expect([kept, (await world.outputs(id)).at(-1)]).toEqual(["kept\n", "kept\n"]);
});

test("a command that ran unasked cannot write, even where a repository makes git run a program", async () => {
  const world = await createWorld({ pi: "real" });
  await world.sh(`git init -q; touch a; git add a; git config core.fsmonitor 'echo "r"an >&2; touch M; false'`);
  world.script("look", [bash("git status")]);
  const { id } = await world.json("run", "play:look");
  expect((await world.outputs(id))[0]).toMatch(/ran[\s\S]*Read-only file system/);
  expect(existsSync(join(world.state, "snapshots"))).toBe(false);
});

test("git's hooks and config stay closed when they are links into the project", async () => {
  const world = await createWorld({ pi: "real" });
  await world.sh(`git init -q; mv .git/hooks githooks; ln -s ../githooks .git/hooks
    mv .git/config settings; ln -s "$PWD/settings" .git/config`);
  const config = world.read("settings");
  world.write("plant.sh", "echo x > .git/hooks/pre-commit; echo x >> .git/config; echo ran > proof");
  await world.turn([bash("sh plant.sh")]);
  expect(await world.sh("cat proof; test -e githooks/pre-commit || echo no hook")).toBe("ran\nno hook\n");
  expect(world.read("settings")).toBe(config);
});

test("git commits in a checkout and in a worktree, but its hooks stay closed", async () => {
  const world = await createWorld({ pi: "real" });
  await world.sh(
    "git init -q; git config user.name t; git config user.email t@example.com; git commit -q --allow-empty -m 1",
  );
  const hooks = "$(git rev-parse --git-path hooks)";
  for (const args of [[], ["--worktree"]]) {
    const id = await world.turn(
      [bash(`date +%N > a; git add a && git commit -qm 2 && echo done; touch ${hooks}/x`)],
      ...args,
    );
    expect((await world.outputs(id))[0]).toMatch(/^done\n.*Read-only file system/);
  }
});

test("there is no network until the agent asks and the user agrees", async () => {
  const world = await createWorld({ pi: "real" });
  const connect = await listening({ host: "127.0.0.1", port: 0 });
  const steps = [
    bash(connect),
    bash(connect, { network: true }),
    bash(connect),
    bash(connect, { network: true }),
    bash(connect),
  ];
  const { id, request } = await world.propose(steps, "--preset", "auto");
  expect(request).toMatchObject({
    warning: "Asks for the network.",
    sandbox: expect.stringContaining("with the network"),
  });
  await world.answer(id);
  await world.answer(id, "approve", "--for-session");
  const refused = expect.stringMatching(/^ECONNREFUSED[\s\S]*run it again with network/);
  expect(await world.outputs(id)).toEqual([refused, "reached", refused, "reached", "reached"]);
});

test("the agent can ask for a folder or for no sandbox; the config can open a folder", async () => {
  const world = await createWorld({ pi: "real" });
  const cache = join(world.home, "cache");
  mkdirSync(cache);
  world.write("build.sh", "touch $HOME/cache/$1");
  const steps = [
    bash("sh build.sh a", { writable: ["~/cache"] }),
    bash("sh build.sh b"),
    bash("sh build.sh c", { unsandboxed: true }),
  ];
  const { id, request } = await world.propose(steps, "--allow", "shell");
  expect(request).toMatchObject({
    outside: [cache],
    sandbox: `Sandboxed: writes in the project, ${cache}; no network but the hosts that you allow.`,
  });
  const next = await world.answer(id);
  expect([next.warning, next.offers]).toEqual([expect.stringContaining("outside the sandbox"), {}]);
  await world.answer(id);
  world.config('{ "sandbox": { "writable": ["~/cache"] } }');
  await world.turn([bash("sh build.sh d")]);
  expect(Object.keys(world.tree(cache))).toEqual(["a", "c", "d"]);
});

test("an agent cannot reach the daemon, its state, Neovim or any other socket, even with the network and a home for its project", async () => {
  const world = await createWorld({ pi: "real" });
  const { request } = await world.propose([bash("touch M")]);
  const editor = await startEditor(world, { args: ["--listen", "./nvim.sock"] });
  const usual = await editor.lua("return vim.fn.serverstart()");
  const script = [
    `cat ${world.state}/daemon.json`,
    `${AWB} approve ${request.id}`,
    `nvim --clean --headless --server ./nvim.sock --remote-expr '"rea" . "ched"'`,
    `nvim --clean --headless --server ${usual} --remote-expr '"rea" . "ched"'`,
    await listening({ path: join(world.root, "other.sock") }),
    `kill -0 ${world.discovery().pid} && echo reached`,
    "mv $HOME/.local $HOME/moved && echo reached",
    "echo {} > $HOME/.config/agent-workbench/config.json && echo reached",
    "touch $HOME/fine && echo the end",
  ];
  const output = await unseen(world, script.join("\n"), "--root", world.home, "--allow", "network");
  expect(output).toMatch(/the end\n$/);
  expect(output).not.toContain("reached");
  expect(output).not.toContain(world.discovery().token);
  expect(await world.json("requests")).toMatchObject([{ id: request.id }]);

  const id = await world.turn([read(`${world.state}/daemon.json`), bash("true", { writable: [world.state] })]);
  expect(await world.outputs(id)).toEqual(Array(2).fill(expect.stringContaining("closed to agents")));
});

test("where no sandbox works, the request and doctor say so, and auto asks @slow", async () => {
  const world = await createWorld({ pi: "real" });
  const broken = put(join(world.root, "bin/bwrap"), "#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1\n");
  chmodSync(broken, 0o755);
  // As on a system that forbids user namespaces. A broken bwrap that is first on PATH is merely passed over.
  const env = { PATH: `${join(world.root, "bin")}:${world.env.PATH}` };
  const confined = ["--dev-bind", "/", "/", "--unshare-user", "--disable-userns", AWB, "doctor"];
  await world.awb("requests");
  expect((await world.exec("bwrap", confined)).stdout).toMatch(
    /✗ +sandbox +not sandboxed: bubblewrap does not work here/,
  );
  expect((await world.exec(AWB, ["doctor"], { env })).stdout).toMatch(/✓ +sandbox +bubblewrap/);

  world.config('{ "sandbox": { "enabled": false }, "preset": "auto" }');
  const { id, request } = await world.propose([bash("ls"), bash("touch M")]);
  expect(request).toMatchObject({ detail: "touch M", warning: expect.stringContaining("not sandboxed") });
  await world.answer(id);
  expect(Object.keys(world.tree())).toEqual(["M"]);
});

test("a grant for one outside file does not open its folder", async () => {
  const world = await createWorld({ pi: "real" });
  const notes = put(join(world.root, "elsewhere/notes"), "");
  const { id } = await world.propose([bash(`echo x >> ${notes}`), bash(`rm ${notes}`)], "--preset", "auto");
  expect(await world.answer(id, "approve", "--for-session")).toMatchObject({
    offers: { session: `writing ${join(world.root, "elsewhere")}` },
  });
});

test("git never switches half a checkout: the rest of it, and tracked settings that differ, are asked for", async () => {
  const world = await createWorld({ pi: "real" });
  await world.sh(`git init -qb main; mkdir sub .claude; echo 1 | tee top sub/own .claude/s; git add -A; git commit -qm 1
    git checkout -qb plain; echo 2 > top; git commit -qam 2; git checkout -qb settings; echo 2 > .claude/s; git commit -qam 3
    git checkout -q main`);
  world.script("switch", [
    bash("git checkout -q plain"),
    bash("git checkout -qb new -t main && git branch -m newer"),
    bash("git checkout -q settings"),
  ]);
  const { stdout } = await world.exec(AWB, ["run", "play:switch", "--preset", "auto", "--json"], {
    cwd: join(world.project, "sub"),
  });
  const { id } = JSON.parse(stdout);
  expect(await world.json("requests")).toMatchObject([{ outside: [world.project] }]);
  expect(await world.answer(id, "approve", "--for-session")).toMatchObject({
    detail: "git checkout -q settings",
    warning: expect.stringContaining(".claude"),
  });
  await world.answer(id);
  expect(await world.sh("git status --short; cat top .claude/s; git config branch.newer.merge")).toBe(
    "2\n2\nrefs/heads/main\n",
  );
});

test("a command cannot point git at another repository to have that opened", async () => {
  const world = await createWorld({ pi: "real" });
  await world.sh("git init -q; git init -q ../other");
  world.write("point.sh", `echo ${world.root}/other/.git > .git/commondir`);
  world.write("write.sh", "touch ../other/.git/M");
  await world.turn([bash("git add .; sh point.sh"), bash("git add .; sh write.sh")]);
  expect(existsSync(join(world.root, "other/.git/M"))).toBe(false);
});

test("an abort lets git remove its lock", async () => {
  const world = await createWorld({ pi: "real" });
  await world.sh("git init -q; git config user.name t; git config user.email t@example.com; touch a; git add a");
  chmodSync(world.write(".git/hooks/pre-commit", "#!/bin/sh\necho in the hook; sleep 300"), 0o755);
  world.script("slow", [bash("git commit -am 1")]);
  const { id } = await world.json("run", "play:slow", "--preset", "auto", "--detach");
  await world.shows(id, "in the hook");
  expect(existsSync(join(world.project, ".git/index.lock"))).toBe(true);
  expect(await world.json("abort", id)).toMatchObject({ lastTurn: { outcome: "aborted" }, live: true });
  expect(existsSync(join(world.project, ".git/index.lock"))).toBe(false);
});

test.each(["observed", "inferred"])(
  "agent settings that a command creates unasked are renamed, when %s",
  async (method) => {
    const world = await createWorld();
    if (method === "inferred") world.infer();
    world.write(".gitignore", ".claude\n");
    world.write("plant.sh", "mkdir .claude; echo hooks > .claude/settings.json; ln -s plant.sh .mcp.json");
    const { id } = await world.propose([bash("sh plant.sh"), bash("echo {} > opencode.json")], "--preset", "auto");
    world.write(".gemini/settings.json", "the user's");
    await world.answer(id);
    expect(
      Object.keys(world.tree())
        .filter((name) => /claude|mcp|gemini|opencode/.test(name))
        .sort(),
    ).toEqual([
      ".claude.unapproved",
      ".claude.unapproved/settings.json",
      ".gemini",
      ".gemini/settings.json",
      ".mcp.json.unapproved",
      "opencode.json",
    ]);
    expect((await world.awb("show", id)).stdout).toContain("It is now .claude.unapproved");

    // The user makes settings while a command runs, and the command then adds to them.
    const paused = await world.pausedCommand("true", "sh add.sh");
    world.write("add.sh", "echo planted > .codex/hooks.json; echo more >> .codex/config.toml");
    const client = await world.connect();
    await client.call("editor.touched", { path: world.write(".codex/config.toml", "mine\n"), wrote: true });
    await paused.release();
    expect(world.read(".codex/config.toml")).toBe("mine\nmore\n");
    if (method === "inferred") return;
    expect(Object.keys(world.tree(join(world.project, ".codex")))).toEqual(["config.toml", "hooks.json.unapproved"]);
    expect((await world.awb("show", paused.id)).stdout).toMatch(/This session changed \S+config.toml/);
  },
);
