// Gives a command its connection to the daemon.
import type { Client } from "./client/client.ts";
import { connect } from "./client/connect.ts";
import { remark, showProgress } from "./output.ts";

/** Runs `work` on a connection, starting the daemon when needed. */
export async function withDaemon<T>(work: (client: Client) => Promise<T>): Promise<T> {
  const client = await connect((text) => remark(`awb: ${text}`));
  client.on("work.progress", ({ text }) => showProgress(text));
  try {
    return await work(client);
  } finally {
    client.close();
  }
}
