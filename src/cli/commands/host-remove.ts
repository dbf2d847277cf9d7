import { requireValidConfig } from "../../platform/config.ts";
import { Refusal } from "../../protocol/errors.ts";
import { connectIfRunning } from "../client/connect.ts";
import { changeConfig } from "../config-edit.ts";
import { Exit, type JsonOption, printResult } from "../output.ts";

export default async function removeHost(name: string, options: JsonOption): Promise<number> {
  if (!Object.hasOwn(requireValidConfig().hosts, name))
    throw new Refusal(`There is no host "${name}". \`awb host list\` shows the hosts.`);
  changeConfig(["hosts", name], undefined);
  // A daemon reads the config again when a client connects.
  (await connectIfRunning())?.close();
  printResult(options, { name }, `${name} is no longer a host. Its sessions stay there, and go on.`);
  return Exit.done;
}
