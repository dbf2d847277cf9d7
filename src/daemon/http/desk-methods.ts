// Turns the desk on and off.

import { once } from "node:events";
import { connect } from "node:net";
import { homedir } from "node:os";
import type { Duplex } from "node:stream";
import { currentBuild } from "../../platform/install.ts";
import { log } from "../../platform/log.ts";
import { oneAtATime } from "../../platform/one-at-a-time.ts";
import { messageOf, Refusal } from "../../protocol/errors.ts";
import type { Admission, Router } from "../../protocol/methods.ts";
import type { Launch } from "../../protocol/sessions.ts";
import { Access } from "./access.ts";
import type { DeskServer } from "./server.ts";

const CONNECT_LIMIT_MS = 2000;

/** A server that is too busy to answer in time counts as listening, because a closed port refuses at once. */
async function acceptsConnections(host: string, port: number): Promise<boolean> {
  const socket = connect({ host, port });
  const signal = AbortSignal.timeout(CONNECT_LIMIT_MS);
  const isListening = await once(socket, "connect", { signal }).then(
    () => true,
    () => signal.aborted,
  );
  socket.destroy();
  return isListening;
}

type Accept = (stream: Duplex, admit: (token: string) => Admission | undefined) => void;

/** Serves the desk's methods. The returned function restarts the desk if the last daemon was serving it. */
export function serveDesk(router: Router, accept: Accept): () => Promise<void> {
  const { builtAt } = currentBuild();
  const access = new Access();
  let server: DeskServer | undefined;
  let launch: Launch = { env: { ...process.env } as Record<string, string> };
  const inOrder = oneAtATime();

  async function start(port: number): Promise<DeskServer> {
    const { listen } = await import("./server.ts");
    const started = await listen(port, {
      exchange: (code) => access.exchange(code),
      accept: (stream) => accept(stream, (token) => (access.admits(token) ? { launch: () => launch } : undefined)),
    }).catch((error) => {
      throw new Refusal(`The desk cannot use port ${port}: ${messageOf(error)}. Name another with --port.`);
    });
    server?.close();
    server = started;
    return started;
  }

  router.handle("desk.serve", (params) =>
    inOrder(async () => {
      const { port } = server && (params.port ?? server.port) === server.port ? server : await start(params.port ?? 0);
      launch = params.launch;
      // The code goes in the URL's fragment, so it reaches no log and no referrer.
      return { url: `http://127.0.0.1:${port}/#code=${access.invite(port, params.cwd)}`, port };
    }),
  );

  router.handle("desk.stop", () =>
    inOrder(async () => {
      const stopped = server !== undefined;
      server?.close();
      server = undefined;
      access.revoke();
      return { stopped };
    }),
  );

  router.handle(
    "desk.listening",
    async ({ host, port }) =>
      (await acceptsConnections("127.0.0.1", port)) || (host === "localhost" && acceptsConnections("::1", port)),
  );

  router.handle("desk.info", () => ({ cwd: access.saved?.cwd ?? homedir(), home: homedir(), builtAt }));

  return () =>
    inOrder(async () => {
      access.load();
      if (access.saved) await start(access.saved.port);
    }).catch((error) => {
      // Every browser is signed out, because whoever has the port now may have been sent a credential.
      access.revoke();
      log("the desk is off", error);
    });
}
