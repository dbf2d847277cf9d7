// Serves the methods about the daemon itself: greeting, status, debugging and stopping.
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import compare from "semver/functions/compare.js";
import type { Hosts } from "../hosts/hosts.ts";
import { buildFile, currentBuild } from "../platform/install.ts";
import { tracing } from "../platform/log.ts";
import { stateDir, traceFile } from "../platform/paths.ts";
import { methods, type Router } from "../protocol/methods.ts";
import type { Requests } from "../sessions/requests.ts";
import type { Sessions } from "../sessions/sessions.ts";
import type { Shells } from "../terminals/shell/worksheet-methods.ts";

interface Parts {
  sessions: Sessions;
  requests: Requests;
  shells: Shells;
  hosts: Hosts;
  socket: string;
  stop(replaced: boolean): Promise<void>;
}

export function serveDaemon(router: Router, { sessions, requests, shells, hosts, socket, stop }: Parts): void {
  const [startedAt, build] = [Date.now(), currentBuild()];
  const description = { instance: randomUUID(), methods: Object.keys(methods) };
  const infos = () => sessions.all().map((session) => session.info());
  const working = () =>
    infos().filter(
      ({ status, capabilities }) => (status === "working" && capabilities.prompts) || status === "attention",
    ).length;

  router.handle("hello", ({ build: theirs, client, launch, hosts: knowsHosts, describe }, peer) => {
    peer.name = client ?? peer.name;
    peer.launch = launch ?? peer.launch;
    peer.knowsHosts = knowsHosts ?? peer.knowsHosts;
    hosts.greeted(launch);
    // A daemon that has been uninstalled can start no agent, so it gives way to any other build.
    const isOutdated =
      theirs &&
      (!existsSync(buildFile) || (compare(theirs.version, build.version) || theirs.builtAt - build.builtAt) > 0);
    if (!isOutdated || working() > 0 || shells.anyBusy())
      return {
        daemon: isOutdated ? "outdated" : "current",
        version: build.version,
        keepsLaunch: true,
        ...(describe && description),
      };
    void stop(true);
    return { daemon: "leaving", version: build.version };
  });
  router.handle("daemon.watch", () => null);
  router.handle("daemon.status", () => ({
    pid: process.pid,
    version: build.version,
    startedAt,
    socket,
    state: stateDir(),
    agents: infos().filter(({ live }) => live).length,
    working: working(),
    requests: requests.list().length,
  }));
  router.handle("daemon.debug", ({ enabled = !tracing.enabled }) => {
    tracing.enabled = enabled;
    return { enabled, file: traceFile() };
  });
  router.handle("daemon.stop", () => {
    void stop(false);
    return null;
  });
}
