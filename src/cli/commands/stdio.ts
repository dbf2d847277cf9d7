// Is the far end of a link: it joins each stream on standard input and output to this machine's daemon.

import { readFileSync } from "node:fs";
import { createConnection } from "node:net";
import { homedir } from "node:os";
import type { Duplex } from "node:stream";
import {
  GREETING_MARK,
  type Greeting,
  keepHeartbeat,
  LINK_FORMAT,
  START_SECONDS,
  STOPPED_EXIT_CODE,
} from "../../hosts/greeting.ts";
import { Multiplexer } from "../../hosts/multiplexer.ts";
import { joinPort } from "../../hosts/ports/link-end.ts";
import { toLine } from "../../platform/json-lines.ts";
import { discoveryFile } from "../../platform/paths.ts";
import type { Discovery } from "../../protocol/daemon.ts";
import { messageOf, Refusal } from "../../protocol/errors.ts";
import type { Client } from "../client/client.ts";
import { connect, connectIfRunning, ownLaunch } from "../client/connect.ts";
import { Exit, hasTerminal } from "../output.ts";

/** The other end is the first to give up on a silent link, because it can make a new one. */
const TIMEOUTS_BEFORE_LEAVING = 2;

const greet = (greeting: Greeting) => process.stdout.write(GREETING_MARK + toLine(greeting));

async function reach(start: boolean) {
  const daemon = start ? await connect(() => {}) : await connectIfRunning();
  if (!daemon) return undefined;
  const discovery: Discovery = JSON.parse(readFileSync(discoveryFile(), "utf8"));
  const { version, instance, methods } = await daemon.call("hello", { token: discovery.token, describe: true });
  if (!instance || !methods)
    throw new Refusal("The daemon that runs here is too old to be a host. It is replaced once it is idle.");
  await daemon.call("daemon.watch", {});
  return { daemon, discovery, welcome: { format: LINK_FORMAT, version, instance, methods, home: homedir() } };
}

/** Makes the stream an ordinary connection. The token stays on this machine, and agents get this environment. */
function join({ socket: path, token }: Discovery, stream: Duplex, client: string): void {
  const socket = createConnection(path);
  socket.write(
    toLine({ jsonrpc: "2.0", method: "hello", params: { token, client: client.slice(0, 100), launch: ownLaunch() } }),
  );
  stream.pipe(socket).pipe(stream);
  // An error only means that one side has gone, and `close` follows. Each side passes on what it holds before it closes.
  socket.on("error", () => {}).on("close", () => stream.end(() => stream.destroy()));
  stream.on("error", () => {}).on("close", () => socket.destroySoon());
}

/** Resolves with the exit code once either the link or the daemon has ended. */
function carry(daemon: Client, discovery: Discovery, timeoutMs: number): Promise<number> {
  const { promise, resolve } = Promise.withResolvers<number>();
  const multiplexer = new Multiplexer(process.stdout, {
    opened: (stream, label) => joinPort(stream, label) || join(discovery, stream, label),
    broken: () => resolve(Exit.failed),
  });
  const heartbeat = keepHeartbeat(TIMEOUTS_BEFORE_LEAVING * timeoutMs, {
    // The daemon answers first, so that one which hangs counts as a host that hangs.
    beat: () =>
      void daemon.call("daemon.watch", {}).then(
        () => multiplexer.beat(),
        () => {},
      ),
    silent: () => resolve(Exit.failed),
  });
  process.stdin.on("data", (chunk: Buffer) => {
    heartbeat.heard();
    multiplexer.receive(chunk);
  });
  process.stdin.on("end", () => resolve(Exit.done)).on("error", () => resolve(Exit.failed));
  let code: number = Exit.failed;
  daemon.on("daemon.stopping", ({ replaced }) => {
    if (!replaced) code = STOPPED_EXIT_CODE;
  });
  void daemon.closed.then(() => resolve(code));
  return promise;
}

export default async function stdio({ timeout, start }: { timeout: string; start: boolean }): Promise<number> {
  const timeoutMs = (Number(timeout) || 10) * 1000;
  // If the daemon here hangs, each attempt of the other end's would otherwise leave a process behind.
  const deadline = setTimeout(() => process.exit(Exit.failed), START_SECONDS * 1000 + timeoutMs).unref();
  try {
    if (hasTerminal()) throw new Refusal("`awb stdio` is for another machine's daemon, and cannot use a terminal.");
    const reached = await reach(start);
    if (!reached) return STOPPED_EXIT_CODE;
    clearTimeout(deadline);
    greet(reached.welcome);
    // Output that a dead link will never take must not keep this process alive.
    process.exit(await carry(reached.daemon, reached.discovery, timeoutMs));
  } catch (error) {
    greet({ error: messageOf(error) });
    process.exit(Exit.failed);
  }
}
