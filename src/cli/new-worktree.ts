// Starts a session in a new worktree, and follows its set-up on standard error.
import { Refusal } from "../protocol/errors.ts";
import type { Params } from "../protocol/methods.ts";
import type { SessionInfo } from "../protocol/sessions.ts";
import type { Client } from "./client/client.ts";
import { untilSettled } from "./follow.ts";
import { remark, sanitize } from "./output.ts";

export function showSetupOutput(client: Client): void {
  client.on("worktree.output", ({ text }) => process.stderr.write(sanitize(text.replaceAll(/\r(?!\n)/g, "\n"))));
}

/** Waits until the set-up has ended, or a request waits that cannot be asked at the terminal. */
export function untilSetUp(client: Client, session: string, interactive: boolean): Promise<SessionInfo> {
  return untilSettled(client, session, { interactive, isDone: ({ worktree }) => !worktree?.setup });
}

export function createInWorktree(client: Client, wanted: Params<"worktree.create">): Promise<SessionInfo> {
  showSetupOutput(client);
  return client.call("worktree.create", { ...wanted, wait: false });
}

/** Follows the set-up of a new session, and prints its warnings. With nobody to ask, a failure removes the worktree and throws. */
export async function followSetup(client: Client, session: string, interactive: boolean): Promise<void> {
  const { worktree, status } = await untilSetUp(client, session, interactive);
  if (worktree?.setup === "failed" && status === "attention") {
    const request = (await client.call("requests.list", {})).find((each) => each.session === session);
    if (request?.kind === "question") {
      await client.call("worktree.discard", { session });
      throw new Refusal(request.title);
    }
  }
  for (const block of await client.call("sessions.page", { session, first: 0, last: 0 }))
    if (block.kind === "notice") remark(`awb: ${block.text}`);
}
