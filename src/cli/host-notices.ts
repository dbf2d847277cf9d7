// Tells the user of the hosts whose part of a list is outdated or missing.
import { describeUnreachable, ErrorCode, Refusal } from "../protocol/errors.ts";
import type { HostNotice } from "../protocol/overview.ts";
import type { SessionInfo } from "../protocol/sessions.ts";
import type { Client } from "./client/client.ts";
import { remark } from "./output.ts";

/** Call this before asking for a list, which then has the hosts' sessions even if the daemon has only just started. */
export function hostNotices(client: Client, withOlder = false): Promise<HostNotice[]> {
  return client.call("overview.hosts", { withOlder }).catch((error) => {
    // A daemon of the first release has no hosts.
    if (error instanceof Refusal && error.code === ErrorCode.unknownMethod) return [];
    throw error;
  });
}

export function remarkOnHosts(notices: HostNotice[]): void {
  for (const { text } of notices) remark(`awb: ${text}`);
}

export function remarkIfOutdated({ host, unreachable }: SessionInfo): void {
  if (unreachable) remark(`awb: ${describeUnreachable(host, unreachable)} The session is shown as it was last known.`);
}
