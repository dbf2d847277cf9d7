// Adds the hosts' sessions and requests to lists and notifications, for the clients that know of hosts.
import type { Router } from "../protocol/methods.ts";
import type { Mirror } from "./mirror.ts";

export function serveHostLists(router: Router, mirror: Mirror): void {
  mirror.on("changed", (info) => router.broadcastRemote("session.changed", info));
  mirror.on("opened", (request) => router.broadcastRemote("request.opened", request));
  mirror.on("closed", ({ id, session }) => router.broadcastRemote("request.closed", { id, session }));
  mirror.on("deleted", (session) => router.broadcastRemote("session.deleted", { session }));

  router.handle("overview.folders", ({ host }) => {
    const sessions = mirror.entries().flatMap(({ info }) => (info.host === host ? info : []));
    const latestFirst = sessions.sort((a, b) => b.updatedAt - a.updatedAt);
    const folders = latestFirst.flatMap(
      ({ worktree, roots: [root] }) => worktree?.origin ?? (root?.available ? root.path : []),
    );
    return [...new Set(folders)];
  });
}
