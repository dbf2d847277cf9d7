// Starts a session in a new worktree, and follows its set-up on standard error.
import { Refusal } from "../protocol/errors.ts";
import type { Params } from "../protocol/methods.ts";
import type { SessionInfo } from "../protocol/sessions.ts";
import type { Client } from "./client/client.ts";
import { untilSettled } from "./follow.ts";
import { remark, sanitize } from "./output.ts";

export function createInWorktree(client: Client, wanted: Params<"worktree.create">): Promise<SessionInfo> {
  client.on("worktree.output", ({ text }) => process.stderr.write(sanitize(text.replaceAll(/\r(?!\n)/g, "\n"))));
  return client.call("worktree.create", { ...wanted, wait: false });
}

/** Waits until the set-up has ended or a request waits. With nobody to ask, a failure removes the worktree and throws. */
export async function followSetup(client: Client, session: string, interactive: boolean): Promise<void> {
  const { worktree, status } = await untilSettled(client, session, {
    interactive,
    isDone: (info) => !info.worktree?.setup,
  });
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
