// A scratch home that is removed when the test ends, with ways to watch its daemon.
import { execFileSync, spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync, rmSync, writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { connectIfRunning } from "../../src/cli/client/connect.ts";
import { runAwb } from "./awb-runner.ts";
import { AWB, createScratch, put } from "./scratch.ts";
import { isStandby } from "./standby.ts";
import { bash } from "./steps.ts";
import { WAIT_LIMIT_MS } from "./wait-limit.ts";

const NOTIFICATIONS = [
  "session.changed",
  "session.deleted",
  "blocks.changed",
  "history.changed",
  "request.opened",
  "request.closed",
  "review.changed",
  "worksheet.changed",
  "terminal.output",
  "timeline.changed",
  "files.changed",
  "hunks.changed",
  "work.progress",
  "hosts.changed",
];

const PRELOAD = join(import.meta.dirname, "scripted-agent/preload.cjs");

/**
 * With `pi: "real"`, sessions run pi itself in place of the scripted agent, and the daemon is the one in dist/.
 * With `awb: "real"`, `world.awb` starts bin/awb for each command.
 */
export async function createWorld({ pi = "scripted", awb = "shared" } = {}) {
  const scratch = await createScratch(awb === "real" ? undefined : runAwb);
  if (pi === "scripted") scratch.env.NODE_OPTIONS += ` --require=${JSON.stringify(PRELOAD)}`;
  onTestFinished(() => scratch.remove());
  let turns = 0;
  const discovery = () => JSON.parse(readFileSync(join(scratch.state, "daemon.json"), "utf8"));

  /** With `spare`, this also lists an observer that has no agent yet. */
  const observers = ({ spare = false } = {}) =>
    processTable()
      .filter(({ parent, command }) => parent === discovery().pid && command.includes("observer.cjs"))
      .filter(({ pid }) => spare || processTable().some((child) => child.parent === pid && !isStandby(child.pid)))
      .map(({ pid }) => pid);

  async function connect() {
    const reach = () => connectIfRunning(join(scratch.state, "daemon.json"));
    const client = (await reach()) ?? (await scratch.awb("requests").then(reach));
    onTestFinished(() => client.close());
    const heard = [];
    const news = new EventEmitter();
    for (const name of NOTIFICATIONS) client.on(name, (params) => news.emit("news", heard.push({ name, params })));
    await client.call("daemon.watch", {});
    return Object.assign(client, {
      heard: (name) => heard.filter((item) => item.name === name).map(({ params }) => params),
      /** Tries `condition` now and after each notification, and fails when they stop coming. */
      async until(condition) {
        const failure = new Error(`Never happened: ${condition}`);
        for (;;) {
          const next = once(news, "news", { signal: AbortSignal.timeout(WAIT_LIMIT_MS) }).catch(() => undefined);
          const result = await condition();
          if (result) return result;
          if (!(await next)) throw failure;
        }
      },
    });
  }

  /** The session's request, once it has stopped working. */
  async function nextRequest(session) {
    const client = await connect();
    await client.until(async () => (await client.call("sessions.get", { session })).status !== "working");
    const requests = await client.call("requests.list", {}).finally(() => client.close());
    return requests.find((request) => request.session === session);
  }

  return {
    ...scratch,
    discovery,
    connect,
    launch: { env: scratch.env },

    /** Has changes inferred from snapshots, as where they cannot be observed. */
    infer: (more = {}) => scratch.config(JSON.stringify({ recording: { observe: false }, ...more })),

    /** Starts the daemon behind these words, such as those of a sandbox. */
    async serveUnder(command, ...args) {
      const daemon = spawn(command, [...args, AWB, "serve"], { env: scratch.env });
      await once(daemon.stdout, "data");
    },

    /** Starts the daemon with no more rights over files and processes than an ordinary user has. */
    serveUnprivileged() {
      // With this one capability, root can still make the user namespace of a sandbox.
      const words = process.getuid() === 0 ? ["setpriv", "--bounding-set=-all,+setfcap"] : ["env"];
      return this.serveUnder(...words);
    },

    /** Starts the daemon with a small disk at `folder`. Gives that folder as seen from here, and a way to fill it. */
    async serveWithSmallDisk(folder, megabytes) {
      mkdirSync(folder, { recursive: true });
      await this.serveUnder("bwrap", "--dev-bind", "/", "/", "--size", `${megabytes * 2 ** 20}`, "--tmpfs", folder);
      const seen = `/proc/${discovery().pid}/root${folder}`;
      return {
        seen,
        fill: () => expect(() => writeFileSync(`${seen}/filler`, Buffer.alloc(megabytes * 2 ** 20))).toThrow("ENOSPC"),
        free: () => rmSync(`${seen}/filler`),
      };
    },

    /** Runs a turn up to its first request. */
    async propose(steps, ...args) {
      scratch.script("proposal", steps);
      const ran = await scratch.awb("run", "play:proposal", "--json", ...args);
      expect(ran.code, ran.stderr).toBe(3);
      const { id } = JSON.parse(ran.stdout);
      return { id, request: await nextRequest(id) };
    },

    /** Changes one of pi's settings files. */
    piSettings(name, change) {
      const path = join(scratch.home, ".pi/agent", name);
      const settings = JSON.parse(readFileSync(path, "utf8"));
      change(settings);
      put(path, JSON.stringify(settings));
    },

    /** Answers the session's pending request, and gives its next one, if any. */
    async answer(id, verb = "approve", ...args) {
      const ran = await scratch.awb(verb, (await nextRequest(id)).id, ...args);
      expect(ran.code, ran.stderr).toBe(0);
      return nextRequest(id);
    },

    /** What each tool call of a session printed. */
    outputs: async (id) =>
      (await scratch.json("show", id)).blocks.filter(({ kind }) => kind === "tool").map(({ output }) => output.text),

    /** Runs a shell script in the project, as the user. */
    async sh(script, cwd = scratch.project) {
      const identity = {
        GIT_AUTHOR_NAME: "t",
        GIT_AUTHOR_EMAIL: "t@example.com",
        GIT_COMMITTER_NAME: "t",
        GIT_COMMITTER_EMAIL: "t@example.com",
      };
      const ran = await scratch.exec("sh", ["-ec", script], { cwd, env: { ...identity, AWB } });
      expect(ran.code, ran.stderr).toBe(0);
      return ran.stdout;
    },

    /** Runs a turn with everything allowed, and returns its session's id. */
    async turn(steps, ...args) {
      const name = `turn-${++turns}`;
      scratch.script(name, steps);
      const ran = await scratch.awb("run", `play:${name}`, "--allow", "write,shell", "--json", ...args);
      expect(ran.code, ran.stderr).toBe(0);
      return JSON.parse(ran.stdout).id;
    },

    /** Starts a turn whose command runs `first`, and `then` once `release` is called. */
    async pausedCommand(first, then = "true", cwd = scratch.project) {
      const name = `turn-${++turns}`;
      const gate = join(scratch.root, name);
      // Named by a substitution, since a path outside the project would ask.
      execFileSync("mkfifo", [gate]);
      scratch.script(name, [bash(`${first}; echo pau''sed; cat $(echo ${gate}); ${then}`)]);
      const { id } = JSON.parse(
        (await runAwb(["run", `play:${name}`, "--allow", "shell", "--detach", "--json"], cwd, scratch.env)).stdout,
      );
      await this.shows(id, "paused");
      return { id, release: () => writeFile(gate, "").then(() => scratch.awb("wait", id)) };
    },

    /** Takes back a session's files, from its first turn on unless told otherwise. */
    rewindFiles: (id, turn = 1) => scratch.json("rewind", id, "--turn", `${turn}`, "--files", "--yes"),

    /** A session's changed files, as `status path`. */
    changed: async (id, ...args) =>
      (await scratch.json("diff", id, ...args)).files.map(
        ({ status, path, uncertain }) => `${status} ${path}${uncertain ? "?" : ""}`,
      ),

    /** Every name, mode, link and byte under `folder`. */
    tree: (folder = scratch.project) =>
      Object.fromEntries(
        readdirSync(folder, { recursive: true }).map((name) => {
          const [path, stat] = [join(folder, name), lstatSync(join(folder, name))];
          return [
            name,
            `${stat.mode.toString(8)} ${stat.isFile() ? readFileSync(path, "latin1") : stat.isSymbolicLink() ? readlinkSync(path) : ""}`,
          ];
        }),
      ),

    /** Lists the files of the state folder whose bytes hold `text`. */
    stateHolding: (text) =>
      readdirSync(scratch.state, { recursive: true }).filter((name) => {
        const path = join(scratch.state, name);
        const stat = lstatSync(path, { throwIfNoEntry: false });
        return name.includes(text) || (stat?.isFile() && readFileSync(path).includes(text));
      }),

    /** Resolves once the session's stored transcript contains `text`. */
    async shows(id, text) {
      const client = await connect();
      await client.call("sessions.subscribe", { session: id });
      const visible = ({ text: own, output }) => `${own}${output?.text}`.includes(text);
      await client.until(async () => (await client.call("sessions.blocks", { session: id })).blocks.some(visible));
      client.close();
    },

    observers,

    /** The pi that has been loaded for a later session, if there is one. */
    standby() {
      const parents = observers({ spare: true });
      return processTable().find(({ pid, parent }) => parents.includes(parent) && isStandby(pid))?.pid;
    },

    /** The processes that the daemon started, with each observer's children in its place. */
    agents() {
      const parents = [discovery().pid, ...observers({ spare: true })];
      return processTable()
        .filter(({ pid, parent }) => parents.includes(parent) && !parents.includes(pid) && !isStandby(pid))
        .map(({ pid }) => pid);
    },

    async killDaemon() {
      const client = await connect();
      process.kill(discovery().pid, "SIGKILL");
      await client.closed;
    },
  };
}

function processTable() {
  const rows = execFileSync("ps", ["-Aww", "-o", "pid=,ppid=,stat=,args="], { encoding: "utf8" }).trim().split("\n");
  const living = rows.map((row) => row.trim().split(/\s+/)).filter(([, , state]) => !state.startsWith("Z"));
  return living.map(([pid, parent, , ...words]) => ({
    pid: Number(pid),
    parent: Number(parent),
    command: words.join(" "),
  }));
}

export function isAlive(pid) {
  return processTable().some((entry) => entry.pid === Number(pid));
}
