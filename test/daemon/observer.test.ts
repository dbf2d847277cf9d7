// Changes that are observed as an agent's processes make them.
import { execFileSync } from "node:child_process";
import {
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  truncateSync,
  writeSync,
} from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { addAgents } from "../support/agents.ts";
import { AWB, put, ROOT } from "../support/scratch.ts";
import { bash, held, numbered, tool } from "../support/steps.ts";
import { WAIT_LIMIT_MS } from "../support/wait-limit.ts";
import { createWorld, isAlive } from "../support/world.ts";

const COMMIT = "git add -A; git commit -qm next";
const unsandboxed = (world, more) => world.config(JSON.stringify({ sandbox: { enabled: false }, ...more }));

/** Resolves once the daemon has announced a change of that file. */
const announced = (client, name) =>
  client.until(() =>
    client.heard("files.changed").some(({ paths }) => paths.some((path) => path.endsWith(`/${name}`))),
  );

function fifo(world, name) {
  execFileSync("mkfifo", [join(world.root, name)]);
  return { wait: `cat $(echo ${join(world.root, name)})`, release: () => writeFile(join(world.root, name), "") };
}

test("overlapping commands, a session in a submodule, and the user's merge and saves are told apart", async () => {
  const world = await createWorld({ pi: "real" });
  const repository = (folder) => `git init -q ${folder}; echo 1 > ${folder}/f; (cd ${folder}; ${COMMIT})`;
  await world.sh(`${repository("../library")}; ${repository(".")}
    git -c protocol.file.allow=always submodule -q add ../library sub; ${COMMIT}
    git checkout -qb side; echo merged > merged; ${COMMIT}; git checkout -q -`);
  const a = await world.pausedCommand("echo a > early", "echo a > late");
  const b = await world.pausedCommand("echo b > second", "echo b >> second");
  const c = await world.pausedCommand("echo c > f", "true", join(world.project, "sub"));
  await world.sh("git merge -q side; echo mine > notes.md; nvim --clean -es -c 'argdo %s/1/2/ | update' -c q f");
  for (const { release } of [b, c, a]) await release();

  expect(await Promise.all([a, b, c].map(({ id }) => world.changed(id)))).toEqual([
    ["added early", "added late"],
    ["added second"],
    ["modified f"],
  ]);
  expect(await world.rewindFiles(a.id)).toMatchObject({ conflicts: [], inferred: false });
  expect(await world.sh("cat f merged notes.md second sub/f")).toBe("2\nmerged\nmine\nb\nb\nc\n");
  await world.rewindFiles(b.id);
  expect(await world.sh("ls")).toBe("f\nmerged\nnotes.md\nsub\n");
  expect(existsSync(join(world.state, "snapshots"))).toBe(false);
  expect((await world.awb("doctor")).stdout).toMatch(/✓ +changes +Changes are observed/);
});

test("one file is split between its writers, unless both had it open at once", async () => {
  const world = await createWorld();
  for (const name of ["split", "both", "replaced"]) world.write(name, numbered(3));
  const client = await world.connect();
  const { id, release } = await world.pausedCommand(
    "exec 3>> both 4>> replaced; echo agent >&3; echo agent >&4; echo agent >> split",
    "echo again >> split",
  );
  await announced(client, "split");
  await world.sh("sed -i 1s/line/mine/ split replaced; echo mine >> both");
  await release();
  expect(await world.changed(id)).toEqual(["modified both?", "modified replaced?", "modified split"]);
  expect(await world.rewindFiles(id)).toMatchObject({ conflicts: [{}, {}], files: [{ path: "split" }] });
  expect(world.read("split")).toBe(numbered(3).replace("line", "mine"));
  expect(await world.json("revert", id, "both")).toMatchObject({ applied: true });
});

test("a write that directly follows the agent's is noticed, though inotify joins equal events", async () => {
  const world = await createWorld();
  unsandboxed(world);
  for (const name of ["deep/replaced", "both"]) world.write(name, numbered(3));
  const [first, second] = [fifo(world, "first"), fifo(world, "second")];
  const { id, release } = await world.pausedCommand("true", "sh $(echo ../script)");
  const [observer] = world.observers();
  // The agent stops its observer, so that the two writers' events wait in the queue side by side.
  world.write(
    "../script",
    `echo agent > deep/new; mv deep/new deep/replaced; kill -STOP ${observer}
    read _ < ../first; exec 3>> both; echo agent >&3; kill -STOP ${observer}
    read _ < ../second; exec 3>&-; kill -CONT ${observer}`,
  );
  const isStopped = () => readFileSync(`/proc/${observer}/stat`, "utf8").includes(") T ");
  const ended = release();
  await vi.waitUntil(isStopped, WAIT_LIMIT_MS);
  await world.sh("{ cat deep/replaced; echo mine; } > saved; mv saved deep/replaced");
  process.kill(observer, "SIGCONT");
  await first.release();
  await vi.waitUntil(isStopped, WAIT_LIMIT_MS);
  await world.sh("echo mine >> both");
  await second.release();
  await ended;
  expect(await world.changed(id)).toEqual(["modified both?", "modified deep/replaced?"]);
});

test("a background job's writes are its session's, after the turn and after the agent is gone", async () => {
  const world = await createWorld({ pi: "real" });
  world.config('{ "idle_minutes": 0.001 }');
  const [first, second] = [fifo(world, "first"), fifo(world, "second")];
  const client = await world.connect();
  const job = `exec 3> log; ${first.wait}; echo 1 >&3; echo 1 > late; ${second.wait}; echo 2 >&3; exec 3>&-; touch last`;
  const id = await world.turn([bash(`(${job}) > /dev/null 2>&1 &`)]);
  await client.until(async () => !(await client.call("sessions.get", { session: id })).live);
  const other = await world.pausedCommand("true");
  await first.release();
  await announced(client, "late");
  await other.release();
  expect([await world.changed(id), await world.changed(other.id)]).toEqual([["added late", "added log"], []]);
  expect((await world.json("rewind", id, "--turn", "1")).conflicts).toEqual([
    { path: "log", reason: expect.stringContaining("still has it open") },
  ]);

  await second.release();
  await announced(client, "last");
  await world.rewindFiles(id);
  expect(world.tree()).toEqual({});
});

test("every way of changing a file is seen and taken back", async () => {
  const world = await createWorld();
  await world.sh(`mkdir -p dir/deep real swap; ln -s real linked; ln -s real/target alias; ln -s dangling broken
    for name in cut mode bydescriptor dir/deep/a real/in real/target over gone 'größe 😀' "$(printf 'new\\nline')"; do
      echo "text of $name" > "$name"; done; mkdir -m 700 private; mkdir private/in; echo key > private/in/key; echo shared > first; ln first twin`);
  const before = world.tree();
  const script = `const fs = require("fs");
    fs.truncateSync("cut", 2);
    fs.fchmodSync(fs.openSync("bydescriptor", "r"), 0o755);
    fs.writeFileSync("/proc/self/fd/" + fs.openSync("real", "r") + "/through", "x");`;
  put(join(world.project, "../script.cjs"), script);
  const id = await world.turn([
    bash(`node $(echo ../script.cjs); chmod +x mode; mv dir moved; echo x > linked/in; echo x > alias; echo x > broken
      ln cut hard; echo through > hard; echo x > twin; (echo a; echo b >> /dev/stderr) >> errors 2>&1
      ln -s cut soft; touch -h -m soft; rm -r private; mv gone over; (cd real; rm ../größe* ../new?line); rmdir swap; echo x > swap
      echo x > /tmp/made; mv /tmp/made arrived; echo same > temporary; rm temporary`),
  ]);
  expect(await world.json("diff", id)).toMatchObject({ uncaptured: [] });
  expect((await world.changed(id)).filter((row) => row.endsWith("?"))).toEqual([]);
  expect(await world.rewindFiles(id)).toMatchObject({ conflicts: [] });
  const { swap: _, ...withoutEmptyFolder } = before;
  expect(world.tree()).toEqual(withoutEmptyFolder);
});

test("random calls on files, folders and links, failing ones too, are rewound exactly and with no conflict", async () => {
  const world = await createWorld();
  unsandboxed(world);
  const [cases, script] = [150, join(ROOT, "test/support/file-calls.ts")];
  await world.sh(`for n in $(seq 0 ${cases - 1}); do echo case$n/a case$n/b; done | xargs mkdir -p
    for name in a/a a/b b/a; do for folder in case*; do echo "$folder $name" > $folder/$name; done; done
    node ${script} 1000 ${cases} 4`);
  // Empty folders are not recorded, so they are left out.
  const listing = () => world.sh(`(find . -type f -exec grep -H . {} +; find . -type l -printf '%p -> %l\\n') | sort`);
  const before = await listing();
  const id = await world.turn([bash(`node $(echo ${script}) 0 ${cases} 20`)]);
  const after = await listing();
  expect(after).not.toBe(before);

  expect(await world.rewindFiles(id)).toMatchObject({ conflicts: [] });
  expect(await listing()).toBe(before);
  await world.json("rewind", id, "--undo", "--yes");
  expect(await listing()).toBe(after);
});

test("ignored files come back, a flooded folder takes one line, and what is past the caps is named", async () => {
  const world = await createWorld();
  world.config('{ "recording": { "ignored_files": 50 } }');
  await world.sh(`git init -q; printf '\\357\\273\\277.env\\r\\n*.db\\r\\n*.o\\r\\nnode_modules/\\r\\ndist\\r\\ndata/\\r\\n' > .gitignore
    echo secret > .env; chmod 600 .env; printf 'SQLite\\0' > dev.db; mkdir node_modules data
    for n in $(seq 80); do echo $n > node_modules/$n; done; for n in $(seq 5); do echo $n > data/$n; done`);
  const before = world.tree();
  const id = await world.turn([
    bash(`mkdir dist; for n in $(seq 40); do echo $n > dist/$n; done; for n in $(seq 12); do echo $n > $n.o; done
      rm -r node_modules; rm -r data .env dev.db`),
  ]);

  const { files, uncaptured } = await world.json("diff", id);
  expect(files.map(({ status, path, summarised }) => `${status} ${path} ${summarised}`).sort()).toEqual([
    "added *.o 12",
    "added dist/ 10",
    "deleted .env undefined",
    "deleted data/ 5",
    "deleted dev.db undefined",
    "deleted node_modules/ 50",
  ]);
  expect(uncaptured).toEqual([
    { path: "dist/", reason: expect.stringContaining("cap on new ignored files (10 files") },
    { path: "node_modules/", reason: expect.stringMatching(/^gone, with no copy: .*cap on ignored files \(50 files/) },
  ]);
  expect((await world.rewindFiles(id)).summary).toContain("  node_modules/  ignored files: create 50");
  const after = world.tree();
  for (const name of [".env", "dev.db", "data/5"]) expect(after[name]).toBe(before[name]);
  expect(readdirSync(join(world.project, "dist"))).toHaveLength(40);
});

test("a flood of rewrites is announced while its command still runs, and is taken back whole", async () => {
  const world = await createWorld();
  // The copies of these files fill more than one segment of the spool.
  for (let n = 0; n < 300; n++) world.write(`many/${n}`, `${n}\n${numbered(1500)}`);
  world.write("last", "0\n");
  const before = world.tree();
  const client = await world.connect();
  const { id, release } = await world.pausedCommand(
    "for n in 1 2; do sed -i '1s/$/a/' many/*; done; sed -i s/0/1/ last",
  );
  await announced(client, "last");
  await release();

  expect((await world.changed(id)).sort()).toEqual(
    ["last", ...readdirSync(join(world.project, "many")).map((name) => `many/${name}`)]
      .map((path) => `modified ${path}`)
      .sort(),
  );
  await world.rewindFiles(id);
  expect(world.tree()).toEqual(before);
});

test("a blind write is stopped by a change that another session's flood has not reported yet", async () => {
  const world = await createWorld();
  for (let n = 0; n < 200; n++) world.write(`many/${n}`, "0\n");
  world.write("a.txt", "one\n");
  const [ready, changed] = [fifo(world, "ready"), fifo(world, "changed")];
  const client = await world.connect();
  const flood = `(until [ -e stop ]; do sed -i 's/$/a/' many/*; done) &`;
  const change = `${ready.wait}; sed -i s/one/two/ a.txt; echo > $(echo ${join(world.root, "changed")})`;
  const flooding = world.turn([bash(`${flood} ${change}; wait`)]);
  const writing = world.turn([
    bash(`echo > waits; ${changed.wait}`),
    tool("write", { path: "a.txt", content: "blind\n" }),
  ]);
  await announced(client, "waits");
  // The change directly follows a report, so the next one is as far off as it can be.
  const reports = () => client.heard("files.changed").filter(({ paths }) => paths[0].includes("/many/")).length;
  const heard = reports();
  await client.until(() => reports() > heard);
  await ready.release();
  await writing;
  world.write("stop", "");
  await flooding;

  expect(world.read("a.txt")).toBe("two\n");
});

test("a file that cannot be copied affects only itself, and never seems to be new", async () => {
  const world = await createWorld();
  for (const name of ["shrinks", "moves", "untouched"]) truncateSync(world.write(name, ""), 20 * 2 ** 20);
  world.write("grows", "precious");
  world.write("draft.md", "draft\n");
  const id = await world.turn([
    bash("rm shrinks draft.md; head -c 20000000 /dev/zero > grows; mv moves moved; : 3<> untouched; touch $'\\xff'"),
    bash("echo small | tee shrinks moved"),
  ]);
  const { files, uncaptured } = await world.rewindFiles(id);
  expect(files).toEqual([{ path: "draft.md", action: "create" }]);
  expect([...new Set(uncaptured.map(({ path }) => path))]).toEqual([
    "grows",
    "moved",
    "moves",
    "shrinks",
    "\uFFFD",
    undefined,
  ]);
  expect(world.read(/kept as (.*)/.exec(uncaptured.map(({ reason }) => reason).join("\n"))[1])).toBe("precious");
  await world.sh("rm $(printf '\\377')");
});

test("a dev server's writes, a config typo and a killed daemon do not cost the copy of a deleted file", async () => {
  const world = await createWorld();
  world.write("draft.md", "precious\n");
  const database = openSync(world.write("dev.db", ""), "w");
  const { id } = await world.pausedCommand("rm draft.md; exec 3> open; echo 1 >&3");
  writeSync(database, "rows");
  closeSync(database);
  await world.killDaemon();
  expect(await world.changed(id)).toEqual(["deleted draft.md", "added open"]);
  world.config("{ typo");
  await world.rewindFiles(id);
  expect(await world.sh("ls; cat draft.md")).toBe("dev.db\ndraft.md\nprecious\n");
});

test("on a full disk the copies that were made stay, and a file that cannot be copied is not changed", async () => {
  const world = await createWorld();
  const small = join(world.root, "small");
  mkdirSync(world.state, { recursive: true });
  symlinkSync(join(small, "store.db"), join(world.state, "store.db"));
  symlinkSync(small, join(world.state, "spool"));
  const disk = await world.serveWithSmallDisk(small, 8);
  for (const name of ["first", "second"]) world.write(name, numbered(5000));
  const done = fifo(world, "done");
  const { id, release } = await world.pausedCommand("rm first", `rm second 2> /tmp/said; ${done.wait}`);
  disk.fill();
  const released = release();
  await done.release();
  await released;
  expect(world.read(join(world.state, "tmp", id, "said"))).toContain("No space left on device");
  disk.free();
  await world.rewindFiles(id);
  expect([world.read("first"), world.read("second")]).toEqual([numbered(5000), numbered(5000)]);
});

test("a crashed observer ends the turn with its cause, its copies stay, and the next turn is observed", async () => {
  const world = await createWorld({ pi: "real" });
  world.write("a.txt", "precious\n");
  const { id } = await world.pausedCommand("exec 3> a.txt");
  const [agent] = world.agents();
  process.kill(world.observers()[0], "SIGKILL");
  expect((await world.awb("wait", id)).stderr).toContain("the observer of its writes was killed by SIGKILL");
  expect([isAlive(agent), await world.changed(id)]).toEqual([false, ["modified a.txt?"]]);
  await world.awb("revert", id, "a.txt");
  expect(world.read("a.txt")).toBe("precious\n");
  await world.turn([bash("touch b")], "--session", id);
  expect(await world.changed(id)).toEqual(["added b"]);
});

test("a spare observer serves the next agent in its own folder, and one that has died is not used @slow", async () => {
  const world = await createWorld();
  const spareOf = () =>
    vi.waitUntil(() => world.observers({ spare: true }).find((pid) => !world.observers().includes(pid)), WAIT_LIMIT_MS);
  await world.awb("ls");
  const first = await spareOf();
  await world.turn([]);
  expect(world.observers({ spare: true })).toEqual([first]);

  await world.turn([]);
  const used = await spareOf();
  const id = await world.turn([bash("touch a")]);
  expect([world.observers().includes(used), await world.changed(id)]).toEqual([true, ["added a"]]);

  const killed = await spareOf();
  process.kill(killed, "SIGKILL");
  await vi.waitUntil(() => !existsSync(`/proc/${killed}`), WAIT_LIMIT_MS);
  const next = await world.turn([bash("touch b")]);
  expect([world.observers().length, await world.changed(next)]).toEqual([4, ["added b"]]);
});

test("a spare observer that dies as a session takes it is replaced", async () => {
  const world = await createWorld();
  await world.awb("ls");
  const [spare] = world.observers({ spare: true });
  process.kill(spare, "SIGSTOP");
  const turn = world.turn([bash("touch a")]);
  // The spool's folder is made once the observer has been taken.
  await vi.waitUntil(() => existsSync(join(world.state, "spool")), WAIT_LIMIT_MS);
  process.kill(spare, "SIGKILL");
  const id = await turn;
  expect([await world.changed(id), (await world.json("show", id)).recording]).toEqual([
    ["added a"],
    { method: "observed" },
  ]);
});

/** A setuid shell. It prints `NoNewPrivs: 0` where sudo would work. */
async function privilegedShell(world) {
  await world.sh("mkdir ../bin; cp /bin/sh ../bin/as-root; chmod u+s ../bin/as-root");
  world.env.PATH = `${join(world.root, "bin")}:${world.env.PATH}`;
  return "as-root -c 'grep NoNewPrivs /proc/self/status; cat; touch privileged; exit 7'";
}

test("as an ordinary user, a setuid program keeps its rights, its input and its status, and is recorded by snapshots @slow", async () => {
  const world = addAgents(await createWorld());
  unsandboxed(world);
  const command = `echo piped | ${await privilegedShell(world)}; echo status $?`;
  world.write("../bin/script.sh", `${command}\n${command}\n`);
  await world.serveUnprivileged();
  const worked = /NoNewPrivs:\s0\npiped\nstatus 7/g;

  const pi = await world.turn([bash(`touch observed; ${command}`), bash("sh $(echo ../bin/script.sh)")]);
  expect((await world.outputs(pi)).join().match(worked)).toHaveLength(3);
  expect(await world.rewindFiles(pi)).toMatchObject({
    inferred: true,
    files: [{ path: "observed" }, { path: "privileged" }],
  });
  const claude = await world.turn([tool("Bash", { command })], "--agent", "claude");
  expect([(await world.outputs(claude))[0], await world.changed(claude)]).toEqual([
    expect.stringMatching(worked),
    ["added privileged"],
  ]);
});

test("as an ordinary user, a sandboxed command cannot leave, a !command is the user's, and a 0444 file is rewound @slow", async () => {
  const world = await createWorld({ pi: "real" });
  const command = await privilegedShell(world);
  await world.sh("echo old > fixed; chmod 444 fixed");
  const before = world.tree();
  await world.serveUnprivileged();
  const id = await world.turn([
    bash(`sed -i s/old/new/ fixed; ${command} < /dev/null; "$AWB_UNOBSERVED" touch $(echo ../escaped)`),
  ]);
  expect((await world.outputs(id))[0]).toMatch(/NoNewPrivs:\s1[\s\S]*Read-only file system/);
  await world.rewindFiles(id);
  expect(world.tree()).toEqual(before);

  const client = await world.connect();
  const text = "!grep NoNewPrivs /proc/self/status; touch mine";
  await client.call("sessions.prompt", { session: id, kind: "shell", text, launch: world.launch });
  await world.awb("wait", id);
  expect([(await world.outputs(id))[1], await world.changed(id)]).toEqual([
    expect.stringMatching(/NoNewPrivs:\s0/),
    [],
  ]);
});

test("aborting a command ends the part of it that left the filter", async () => {
  const world = await createWorld({ pi: "real" });
  unsandboxed(world);
  const never = fifo(world, "never");
  world.script("left", [
    bash(`"$AWB_UNOBSERVED" env -i $(echo /bin/sh) -c 'echo $$ > pid; echo pau''sed; exec ${never.wait}'`),
  ]);
  const { id } = await world.json("run", "play:left", "--allow", "shell", "--detach");
  await world.shows(id, "paused");
  await world.awb("abort", id);
  await expect.poll(() => isAlive(world.read("pid"))).toBe(false);
  expect(await world.changed(id)).toEqual(["added pid"]);
});

test("a workbench inside an agent falls back to snapshots, and can observe once its command leaves the filter @slow", async () => {
  const world = await createWorld({ pi: "real" });
  unsandboxed(world);
  const inner = await createWorld({ pi: "real" });
  inner.script("inner", [bash("touch made")]);
  const words = Object.entries(inner.env).map(([name, value]) => `'${name}=${value}'`);
  world.write(
    "../inner.sh",
    `cd ${inner.project}; awb() { env -i ${words.join(" ")} ${AWB} "$@"; }
    awb run play:inner --allow shell --json | jq -c .recording; awb kill-server`,
  );
  const id = await world.turn([
    bash(`"$AWB_UNOBSERVED" sh $(echo ../inner.sh)`),
    bash("sh $(echo ../inner.sh)"),
    bash("sh $(echo ../inner.sh)"),
  ]);
  expect(await world.outputs(id)).toEqual([
    expect.stringContaining('{"method":"observed"}'),
    expect.stringContaining("another program already intercepts"),
    expect.stringContaining('{"method":"observed"}'),
  ]);
  expect((await world.awb("show", id)).stdout).toMatch(/inferred from snapshots, because .* needs a seccomp listener/);
  await world.turn([bash("touch after")], "--session", id);
  expect([world.observers(), await world.changed(id)]).toEqual([[], ["added after"]]);
});

test("in a project that is the home folder, the agent's own files are left out", async () => {
  const world = await createWorld({ pi: "real" });
  world.script("home", [bash("echo 1 > notes.txt")]);
  const { stdout } = await world.exec(AWB, ["run", "play:home", "--allow", "shell", "--json"], { cwd: world.home });
  expect(await world.changed(JSON.parse(stdout).id)).toEqual(["added notes.txt"]);
});

test("what may be the last form of a file that has no copy is not deleted, and no folder is half moved back", async () => {
  const world = await createWorld();
  world.config('{ "recording": { "ignored_files": 5 } }');
  await world.sh(
    "git init -q; git init -q lib; echo 1 > lib/a; echo data/ > .gitignore; mkdir data; touch $(seq -f data/%g 8)",
  );
  truncateSync(world.write("big.csv", "rows"), 20 * 2 ** 20);
  const id = await world.turn([bash("gzip big.csv; echo 1 > note; mv data data2; mv lib lib2")]);
  const { files, conflicts, uncaptured } = await world.rewindFiles(id);
  expect(files).toEqual([{ path: "note", action: "delete" }]);
  expect(conflicts).toContainEqual({ path: "big.csv.gz", reason: expect.stringContaining("removed with no copy") });
  expect(uncaptured).toContainEqual({ path: "lib/", reason: "gone, with no copy: its .git folder" });
  expect(await world.sh("ls; ls data2 | wc -l; ls -A lib2")).toBe("big.csv.gz\ndata2\nlib2\n8\n.git\na\n");
});

test("a file that the user's server keeps open is uncertain when the agent opens it too, and is not replaced under it", async () => {
  const world = await createWorld();
  await world.sh("echo row | tee dev.db deleted.db log; echo secret > .env; chmod 600 .env");
  const descriptors = ["dev.db", "deleted.db"].map((name) => openSync(join(world.project, name), "a"));
  const { id, release } = await world.pausedCommand("exec 3<> dev.db; rm deleted.db .env; echo 1 | tee -a log .env");
  writeSync(descriptors[0], "the user's row\n");
  await release();
  descriptors.push(openSync(join(world.project, "log"), "a"));
  expect(await world.changed(id)).toEqual(["modified .env", "deleted deleted.db", "modified dev.db?", "modified log"]);
  expect((await world.rewindFiles(id)).conflicts).toEqual([
    { path: "dev.db", reason: expect.stringContaining("uncertain") },
    { path: "log", reason: expect.stringContaining(`(${process.pid}) still has it open`) },
  ]);
  for (const descriptor of descriptors) closeSync(descriptor);
  expect(world.tree()).toMatchObject({ ".env": "100600 secret\n", "deleted.db": "100644 row\n" });
});

test("what changes while docker runs on after its call, or after its turn, is kept as uncertain", async () => {
  const world = await createWorld();
  unsandboxed(world);
  const [later, left] = [fifo(world, "later"), fifo(world, "left")];
  put(join(world.root, "bin/docker"), '#!/bin/sh\neval "$1"\n');
  await world.sh("chmod +x ../bin/docker; echo precious > draft");
  world.env.PATH = `${join(world.root, "bin")}:${world.env.PATH}`;
  const thinking = held("Thinking");
  const started = `docker 'touch early; ${left.wait}' > /dev/null 2>&1 & until [ -e early ]; do sleep 0.01; done`;
  world.script("docker", [
    bash(`(${later.wait}; docker 'rm draft') > /dev/null 2>&1 & ${started}`),
    bash("true"),
    thinking.step,
  ]);
  const { id } = await world.json("run", "play:docker", "--allow", "shell", "--detach");
  await world.shows(id, "Thinking");
  world.write("notes.md", "mine\n");
  thinking.finish(".");
  await world.awb("wait", id);
  const client = await world.connect();
  await Promise.all([later.release(), announced(client, "draft"), left.release()]);
  expect(await world.changed(id)).toEqual(["deleted draft?", "added early", "added notes.md?"]);
  expect((await world.awb("diff", id)).stderr).toContain("a background command that left the observer");
});

test("a command that has given up rights, or that Landlock holds, does not get them back by leaving", async () => {
  const world = await createWorld();
  unsandboxed(world);
  // It is denied the making of folders, and then runs its arguments.
  const landlock = `my $rules = pack("Q", 128); my $set = syscall(444, $rules, 8, 0);
    $set >= 0 && syscall(446, $set, 0) == 0 or die "no Landlock: $!"; exec @ARGV`;
  world.write("../landlock.pl", landlock);
  await world.serveUnprivileged();
  const leave = '"$AWB_UNOBSERVED" grep ^Seccomp: $(echo /proc/self/status)';
  const wrappers = ["", "unshare --user", "perl $(echo ../landlock.pl)"];
  const id = await world.turn(wrappers.map((wrapper) => bash(`${wrapper} ${leave}`)));
  expect((await world.outputs(id)).map((output) => output.trim())).toEqual([
    "Seccomp:\t0",
    "Seccomp:\t2",
    "Seccomp:\t2",
  ]);
});

test("a folder that a build writes afresh comes back whole, and so does a database or none of it", async () => {
  const world = await createWorld();
  world.config('{ "recording": { "ignored_files": 20 } }');
  await world.sh("git init -q; echo dist > .gitignore; mkdir dist; echo old | tee $(seq -f dist/%g 15) db db-wal");
  const id = await world.turn([bash("rm -r dist"), bash("mkdir dist; echo new | tee $(seq -f dist/%g 15) db db-wal")]);
  await world.sh("echo mine > db-wal");
  expect((await world.rewindFiles(id)).conflicts.map(({ path }) => path)).toEqual(["db-wal", "db"]);
  expect(await world.sh("cat dist/* db | uniq -c | tr -d ' '")).toBe("15old\n1new\n");
});
