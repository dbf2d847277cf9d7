import { Refusal } from "../../protocol/errors.ts";
import { withDaemon } from "../daemon.ts";
import { runNeovim } from "../neovim.ts";
import { Exit, hasTerminal, printJson } from "../output.ts";

export default async function review(): Promise<number> {
  // The arguments are taken as typed, because the parser drops the `--` that git needs.
  const typed = process.argv.slice(process.argv.indexOf("review") + 1);
  const words = typed.filter((word) => word !== "--json");
  const source = words[0] === "--" ? words.slice(1) : words;
  const state = await withDaemon((client) => client.call("review.open", { source, cwd: process.cwd() }));
  if (typed.includes("--json")) {
    printJson(state);
    return Exit.done;
  }
  if (!hasTerminal()) throw new Refusal("Neovim needs a terminal. In a script, add --json.");
  return runNeovim(process.cwd(), ["review", source, { standalone: true }]);
}
