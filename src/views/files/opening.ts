// Opens a file in the user's editor or file manager.
import { dirname } from "node:path";
import which from "which";
import { readConfig } from "../../platform/config.ts";
import { OPENER, startDetached } from "../../platform/desktop.ts";
import { configFile } from "../../platform/paths.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Launch } from "../../protocol/sessions.ts";

/** These editors are tried in order. The desktop's default program is never used, as it might run an agent's file. */
const EDITORS = [
  ["code", "--goto", "{path}:{line}"],
  ["zed", "{path}:{line}"],
  ["subl", "{path}:{line}"],
  ["neovide", "{path}", "--", "+{line}"],
];

export function openInEditor(path: string, line: number, { env }: Launch): Promise<void> {
  const words =
    readConfig().desk.editor ?? EDITORS.find(([name = ""]) => which.sync(name, { path: env.PATH, nothrow: true }));
  if (!words) throw new Refusal(`No editor was found. Set desk.editor in ${configFile()}, such as ["kate", "{path}"].`);
  const complete = words.some((word) => word.includes("{path}")) ? words : [...words, "{path}"];
  const fill = (word: string) => word.replaceAll(/\{(path|line)\}/g, (_, name) => (name === "path" ? path : `${line}`));
  return startDetached(complete.map(fill), env);
}

export function reveal(path: string, { env }: Launch): Promise<void> {
  return startDetached(OPENER === "open" ? [OPENER, "-R", path] : [OPENER, dirname(path)], env);
}
