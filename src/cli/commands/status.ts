import { counted } from "../../protocol/wording.ts";
import { connectIfRunning } from "../client/connect.ts";
import { hostNotices } from "../host-notices.ts";
import { Exit, type JsonOption, printResult } from "../output.ts";

export default async function status(options: JsonOption): Promise<number> {
  const client = await connectIfRunning();
  if (!client) {
    printResult(options, { pid: null }, "The daemon is not running. It starts when it is needed.");
    return Exit.failed;
  }
  const [daemon, notices, hosts] = await Promise.all([
    client.call("daemon.status", {}),
    hostNotices(client),
    // A daemon of the first release has no such method.
    client.call("hosts.list", {}).catch(() => []),
  ]).finally(() => client.close());
  const load = [counted(daemon.agents, "agent"), `${daemon.working} working`, counted(daemon.requests, "request")];
  const lines = [
    `Daemon ${daemon.version} runs as process ${daemon.pid}: ${load.join(", ")}.`,
    `State: ${daemon.state}`,
    ...hosts.map(({ name }) => `Host ${notices.find(({ host }) => host === name)?.text ?? `${name} is connected.`}`),
  ];
  printResult(options, { ...daemon, hosts }, lines.join("\n"));
  return Exit.done;
}
