// Follows a session until its turn ends or a request waits, and turns that into output and an exit code.

import { describeUnreachable, ErrorCode, Refusal } from "../protocol/errors.ts";
import type { Request } from "../protocol/requests.ts";
import type { BlockBatch, Recovery, SessionCheck, SessionInfo } from "../protocol/sessions.ts";
import { describeEnd } from "../protocol/wording.ts";
import type { Client } from "./client/client.ts";
import { withDaemon } from "./daemon.ts";
import { hostNotices, remarkOnHosts } from "./host-notices.ts";
import { Exit, hasTerminal, type JsonOption, printJson, remark, shortId } from "./output.ts";
import { TurnPrinter } from "./turn-printer.ts";

export interface FollowOptions extends JsonOption {
  fromTurn: number;
  /** Only what has changed after this event is printed. */
  since?: number;
  /** If the session settles before this turn, its queue was paused, and that is a failure. */
  throughTurn: number;
  /** Asks about requests at the terminal, instead of exiting. */
  interactive?: boolean;
}

/** Returns the number that the session's last turn will have, once its queue has run. */
export function lastTurnOf({ turns, queue }: SessionInfo): number {
  return turns + queue.filter(({ paused }) => !paused).length;
}

export const isUnreachable = (error: unknown): error is Refusal =>
  error instanceof Refusal && error.code === ErrorCode.unreachable;

export const isDisconnected = (error: unknown): boolean =>
  error instanceof Refusal && error.code === ErrorCode.disconnected;

/** Has the first Ctrl-C abort the session's turn. */
export function abortOnInterrupt(client: Client, session: string): void {
  const explain = (error: unknown) =>
    isUnreachable(error) && remark(`awb: the turn may go on. ${error.message} Press Ctrl-C again to leave.`);
  const abort = (through: Client) => through.call("sessions.abort", { session });
  process.once("SIGINT", () =>
    abort(client)
      .catch((error) => (isDisconnected(error) ? withDaemon(abort) : Promise.reject(error)))
      .catch(explain),
  );
}

/** Follows the turn of the prompt that `session` has just been sent. An interrupt aborts that turn. */
export function followPrompt(client: Client, session: SessionInfo, { json }: JsonOption): Promise<number> {
  abortOnInterrupt(client, session.id);
  const turn = lastTurnOf(session);
  return followTurn(client, session.id, {
    json,
    fromTurn: turn,
    throughTurn: turn,
    interactive: hasTerminal() && !json,
  });
}

/** Prints what the session does until it is idle or waits on a request, and returns it as it is then. */
export async function followSession(
  client: Client,
  id: string,
  options: Omit<FollowOptions, "throughTurn">,
): Promise<SessionInfo> {
  const printer = new TurnPrinter();
  const printed = { fromTurn: options.fromTurn, since: options.since };

  async function report(through: Client, session: SessionInfo): Promise<SessionInfo> {
    printer.endLine();
    if (options.json) printJson(session);
    if (session.status === "attention") await remarkOnRequests(through, id);
    return session;
  }

  async function settled(through: Client): Promise<SessionInfo> {
    const print = () => printFrom(through, id, printer, printed);
    if (!options.json)
      await print().catch(async (error) => {
        if (!isUnreachable(error)) throw error;
        await untilSettled(through, id, { isDone: () => true });
        await print();
      });
    return untilSettled(through, id, { interactive: options.interactive, onPause: () => printer.endLine() });
  }

  function follow(through: Client): Promise<SessionInfo> {
    return settled(through).then(
      (session) => report(through, session),
      (error) => {
        if (!isDisconnected(error)) throw error;
        // The next daemon ends what this one left running, and records the cause. A host's turn goes on.
        return withDaemon(async (next) => {
          const session = await next.call("sessions.get", { session: id });
          return session.host ? follow(next) : report(next, session);
        });
      },
    );
  }
  return follow(client);
}

/** Lists a waiting session's requests. A host's request can be too large to be listed, and the user is then told so. */
async function requestsOf(client: Client, id: string): Promise<Request[]> {
  const requests = (await client.call("requests.list", {})).filter(({ session }) => session === id);
  if (requests.length === 0) remarkOnHosts(await hostNotices(client));
  return requests;
}

/** Says how to answer each of the session's pending requests. */
export async function remarkOnRequests(client: Client, id: string): Promise<void> {
  for (const request of await requestsOf(client, id)) {
    const ref = shortId(request.id);
    if (request.kind === "trust" || (request.form === "confirm" && request.detail)) remark(request.detail);
    if (request.warning) remark(request.warning);
    const needsReply = request.kind === "question" && request.form !== "confirm";
    const replies = " --reply TEXT".repeat(needsReply ? (request.questions?.length ?? 1) : 0);
    const title = needsReply ? request.title.replace(/(?<![.?!])$/, ".") : `${request.title}.`;
    remark(
      `Waiting for you: ${title} Run \`awb approve ${ref}${replies}\` or \`awb deny ${ref}\`, then \`awb wait ${shortId(id)}\`.`,
    );
  }
}

/** Names the cause if the check did not pass. */
export function exitOfCheck({ passed, summary, cause }: SessionCheck): number {
  if (!passed) remark(`awb: ${summary}${cause ? `: ${cause}` : ""}`);
  return passed ? Exit.done : Exit.failed;
}

export async function followTurn(client: Client, id: string, options: FollowOptions): Promise<number> {
  const session = await followSession(client, id, options);
  if (session.status === "attention") return Exit.waiting;
  const { outcome = "completed", cause } = session.lastTurn ?? {};
  const words = describeEnd({ outcome, cause });
  if (words) remark(`awb: ${outcome === "failed" ? (cause ?? words) : words}`);
  if (session.recovery && session.recovery.state !== "failed") remark(adviceAfterLimit(shortId(id), session.recovery));
  if (session.turns < options.throughTurn) {
    const before = session.worktree?.setup ? "the worktree's set-up" : "the turn before it";
    remark(`awb: a queued prompt was not sent, because ${before} did not complete.`);
    if (session.queue.length > 0) remark(`It waits in the queue: see \`awb queue ${shortId(id)}\`.`);
    return Exit.failed;
  }
  if (outcome === "completed" && session.check?.turn === session.turns) return exitOfCheck(session.check);
  return outcome === "completed" || outcome === "rejected" ? Exit.done : Exit.failed;
}

function adviceAfterLimit(id: string, { state, summary }: Recovery): string {
  const advice =
    state === "waiting"
      ? `\`awb retry ${id} --cancel\` ends the wait.`
      : `Run \`awb retry ${id} --wait\` to have it go on by itself, or \`awb handoff ${id} --agent NAME\`.`;
  return `awb: ${summary}. ${advice}`;
}

interface Settling extends Pick<FollowOptions, "interactive"> {
  /** Ends the wait early. */
  isDone?(session: SessionInfo): boolean;
  /** Is called whenever the session has stopped working. */
  onPause?(): void;
}

/** Waits until the session is idle, or waits on a request that cannot be asked at the terminal. It outlasts a cut link. */
export async function untilSettled(client: Client, id: string, options: Settling): Promise<SessionInfo> {
  let change = Promise.withResolvers<unknown>();
  let ended: SessionInfo | undefined;
  let wasCut = false;
  client.on("session.changed", (session) => {
    const isStillWorking = session.status === "working" && session.unreachable === undefined && !wasCut;
    if (session.id !== id || (isStillWorking && !options.isDone?.(session))) return;
    // A stopping daemon sends this notification but answers no more calls, so the session is kept from it.
    if (session.status === "interrupted" && !session.host) ended = session;
    change.resolve(undefined);
  });
  client.on("request.opened", ({ session }) => session === id && change.resolve(undefined));
  client.on("session.deleted", ({ session }) => session === id && change.resolve(undefined));
  void client.closed.then(() => change.resolve(undefined));
  await client.call("daemon.watch", {});
  // A daemon of the first release has no such method, and notifies nobody.
  if (options.interactive) await client.call("presence.set", { focused: true, shown: [id] }).catch(() => {});

  for (;;) {
    change = Promise.withResolvers();
    const session = ended ?? (await client.call("sessions.get", { session: id }));
    const isCut = session.unreachable !== undefined && session.status !== "interrupted";
    if (isCut && !wasCut) {
      // A file or pipe gets the same answer as without the cut.
      if (process.stdout.isTTY) options.onPause?.();
      remark(`awb: ${describeUnreachable(session.host, session.unreachable)} Waiting for it to come back.`);
    }
    wasCut = isCut;
    if (!isCut && options.isDone?.(session)) return session;
    if (isCut || session.status === "working") {
      await change.promise;
      continue;
    }
    options.onPause?.();
    if (session.status !== "attention" || !options.interactive) return session;
    if (!(await askNext(client, id))) await change.promise;
  }
}

/** Keeps `printed.since` at the last event that has been printed. */
async function printFrom(
  client: Client,
  session: string,
  printer: TurnPrinter,
  printed: Pick<FollowOptions, "fromTurn" | "since">,
): Promise<void> {
  const { fromTurn, since } = printed;
  const show = ({ changes, seq }: BlockBatch) => {
    printed.since = seq;
    for (const change of changes)
      if ((change.op === "put" ? change.block : change).turn >= fromTurn) printer.apply(change);
  };
  // Notifications that arrive in one chunk with the reply come before it, so they are held until it has been shown.
  const early: BlockBatch[] = [];
  client.on("blocks.changed", (batch) => early.push(batch));
  for (const batch of [await client.call("sessions.subscribe", { session, since }), ...early]) show(batch);
  client.on("blocks.changed", show);
}

/** Asks about the session's oldest request, and resolves with whether one was listed. */
export async function askNext(client: Client, session: string): Promise<boolean> {
  const { askAtTerminal } = await import("./ask.ts");
  const [request] = await requestsOf(client, session);
  if (!request) return false;
  const elsewhere = new AbortController();
  client.on("request.closed", ({ id }) => id === request.id && elsewhere.abort());
  void client.closed.then(() => elsewhere.abort());
  await askAtTerminal(client, request, elsewhere.signal);
  return true;
}
