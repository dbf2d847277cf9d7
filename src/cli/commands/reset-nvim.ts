import { resetProfile } from "../../terminals/tmux/profile.ts";
import { Exit, type JsonOption, printResult } from "../output.ts";

export default async function resetNeovim(options: JsonOption & { lazy?: boolean; clone?: boolean }): Promise<number> {
  const profile = resetProfile(options.lazy ? "lazy" : options.clone ? "clone" : "stock");
  const kept = profile.previous ? ` The earlier one is kept as ${profile.previous}.` : "";
  printResult(options, profile, `Benches now use ${profile.path}.${kept}`);
  return Exit.done;
}
