// Gives a world a host: a second world, with its own HOME and daemon, behind a link that the test can break.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { Multiplexer } from "../../src/hosts/multiplexer.ts";
import { splitLines, toLine } from "../../src/platform/json-lines.ts";
import { AWB } from "./scratch.ts";
import { createWorld } from "./world.ts";

/** Joins its standard input and output to a port of the test, after a line with its arguments. */
const CONNECTOR = 'exec 3<>/dev/tcp/127.0.0.1/$0 || exit; echo "$@" >&3; cat <&0 >&3 2>&- & cat <&3; kill $! 2>&-';

/** Adds an entry to the world's `hosts`, and keeps the rest of its config. */
export function configureHost(world, name, entry) {
  const file = join(world.home, ".config/agent-workbench/config.json");
  const config = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : {};
  world.config(JSON.stringify({ ...config, hosts: { ...config.hosts, [name]: entry } }));
}

/** Resolves with what the world's daemon says of the host, once that has this state. */
export async function hostIs(world, name, state) {
  const client = await world.connect();
  const find = async () =>
    (await client.call("hosts.list", {})).find((host) => host.name === name && host.state === state);
  return client.until(find).finally(() => client.close());
}

/** Stands between both ends of a link, and passes each message through `link.sent` or `link.tamper`. */
function intercept(link, toNear, toFar) {
  const far = new Multiplexer(toFar, { broken() {} });
  const each = (take) => splitLines(2 ** 30, { line: (line) => take(JSON.parse(line)), overflow() {} });
  const near = new Multiplexer(toNear, {
    broken() {},
    opened(ours, label) {
      const theirs = far.open(label);
      if (label.startsWith("tcp://")) {
        for (const stream of [ours, theirs]) stream.on("finish", () => stream.destroy());
        return void ours.pipe(theirs).pipe(ours);
      }
      const methods = new Map();
      const up = (call) => {
        methods.set(call.id, call.method);
        link.sent.push(call);
        theirs.write(toLine(call));
      };
      const down = (message) => {
        for (const one of [link.tamper?.(message, methods.get(message.id)) ?? message].flat()) ours.write(toLine(one));
      };
      ours.on("data", each(up)).on("close", () => theirs.destroy());
      theirs.on("data", each(down)).on("close", () => ours.destroy());
    },
  });
  let greeting = Buffer.alloc(0);
  return {
    up: (chunk) => [near.receive(chunk), far.beat()],
    down(chunk) {
      if (!greeting) return [far.receive(chunk), near.beat()];
      greeting = Buffer.concat([greeting, chunk]);
      if (greeting.length < 2 || greeting.at(-1) !== 10) return;
      toNear.write(greeting);
      greeting = undefined;
    },
  };
}

/**
 * Makes `link.command` run `awb` in the world `remote`. If `intercepted`, `link.sent` and `link.tamper` work, but
 * back-pressure does not.
 */
export async function serveAsHost(remote, intercepted = false) {
  const open = new Set();

  const server = createServer({ noDelay: true }, async (socket) => {
    socket.on("error", () => {});
    if (link.mode === "down") return socket.destroy();
    const pair = { socket, flows: { up: link.mode === "up", down: link.mode === "up" }, child: undefined };
    open.add(pair);
    socket.on("close", () => pair.flows.up && pair.child?.stdin.end());
    const [line] = await once(socket, "data").catch(() => []);
    if (!line || !pair.flows.up) return;
    const child = spawn(AWB, String(line).trim().split(" "), {
      env: remote.env,
      cwd: remote.home,
      stdio: ["pipe", "pipe", "ignore"],
    });
    pair.child = child;
    child.stdin.on("error", () => {});
    child.on("close", () => pair.flows.down && socket.end());
    const pass = intercepted
      ? intercept(link, socket, child.stdin)
      : { up: (chunk) => child.stdin.write(chunk), down: (chunk) => socket.write(chunk) };
    socket.on("data", (chunk) => pair.flows.up && pass.up(chunk));
    child.stdout.on("data", (chunk) => pair.flows.down && pass.down(chunk));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const link = {
    command: ["bash", "-c", CONNECTOR, `${server.address().port}`],
    /** What becomes of a new link: it is "up", refused as "down", or "hung". */
    mode: "up",
    /** Every call that has crossed an intercepted link. */
    sent: [],
    /** Set this to `(message, methodAnswered) => message | message[] | undefined` to change what the host sends. */
    tamper: undefined,
    /** Kills the link. */
    drop() {
      const ended = [...open].map(({ socket, child }) => {
        socket.destroy();
        return child?.kill("SIGKILL") && once(child, "exit");
      });
      open.clear();
      return Promise.all(ended);
    },
    /** Lets nothing through from now on, and closes nothing, as when a laptop sleeps. */
    hang() {
      link.mode = "hung";
      for (const pair of open) pair.flows = { up: false, down: false };
    },
    /** Lets calls reach the host, and loses all that it sends, until the link is cut or restored. */
    loseReplies() {
      for (const pair of open) pair.flows.down = false;
    },
  };
  onTestFinished(async () => {
    link.mode = "down";
    server.close();
    await link.drop();
  });
  return link;
}

/** Returns the host's world, with `name` and `link` added, once the link is up. `timeout` is in seconds. */
export async function addHost(world, { name = "big", timeout = 60, intercepted = false, ...options } = {}) {
  const remote = await createWorld(options);
  const link = Object.assign(await serveAsHost(remote, intercepted), {
    /** Kills the link and refuses new ones. Resolves once the local daemon has noticed. */
    async cut() {
      link.mode = "down";
      await link.drop();
      await hostIs(world, name, "down");
    },
    /** Kills what is left of the link, and resolves once a new one is up. */
    async restore() {
      await link.cut();
      link.mode = "up";
      const client = await world.connect();
      while ((await client.call("hosts.connect", { host: name })).state !== "up");
      client.close();
    },
  });
  configureHost(world, name, { command: link.command, timeout_seconds: timeout });
  await hostIs(world, name, "up");
  return { ...remote, name, link };
}

/** Commits what `script` makes in the host's project, and makes the world's project a clone of that. */
export async function cloneHostProject(world, host, script) {
  await host.sh(`git init -q; (${script}); git add -A; git commit -qm first`);
  await world.sh(`git clone -q ${host.project} .`);
}

/** Resolves with the id of a session that was started on a host, once the world's daemon knows of it. */
export async function listedHere(world, session) {
  const client = await world.connect();
  await client.until(() => client.call("sessions.get", { session }).catch(() => undefined));
  client.close();
  return session;
}
