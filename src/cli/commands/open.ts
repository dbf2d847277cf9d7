import { resolve } from "node:path";
import { isFolder } from "../../platform/disk.ts";
import { Refusal } from "../../protocol/errors.ts";
import { runNeovim } from "../neovim.ts";
import { Exit, hasTerminal, remark } from "../output.ts";

export default async function open(directory: string, { agents }: { agents?: boolean }): Promise<number> {
  if (!isFolder(directory)) {
    remark(`awb: "${directory}" is neither a command nor a directory. See \`awb --help\`.`);
    return Exit.usage;
  }
  if (!hasTerminal()) throw new Refusal("Neovim needs a terminal. In a script, use `awb run`; see `awb --help`.");
  return runNeovim(resolve(directory), [agents ? "sessions" : "show"]);
}
