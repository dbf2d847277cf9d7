// Makes Claude run its commands through a stand-in shell.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { orNothing } from "../../../platform/disk.ts";
import { findProgram } from "../../../platform/find-program.ts";
import { shellQuoted } from "../../../platform/quoting.ts";
import { Refusal } from "../../../protocol/errors.ts";
import { at, type ShellHook, type ShellPlace } from "../adapter.ts";
import { lastCallOf } from "../shell/reading.ts";
import { callsOf, writeStandIn } from "../shell/scripts.ts";

/** Claude ends each script by noting its folder in a file, which a sandbox may not let it write. */
const NOTES_FOLDER = / && pwd -P >\| (?:[^\s']+|'[^']*')$/;

const configOf = ({ env }: ShellPlace) => env.CLAUDE_CONFIG_DIR || join(env.HOME ?? "/", ".claude");

/** Returns the last value that Claude's settings files give at this path of keys. */
function settingOf(place: ShellPlace, ...keys: string[]): unknown {
  const ofProject = ["settings.json", "settings.local.json"].map((name) => join(place.cwd, ".claude", name));
  return [join(configOf(place), "settings.json"), ...ofProject]
    .map((file) => orNothing(() => at(JSON.parse(readFileSync(file, "utf8")), ...keys)))
    .findLast((value) => value !== undefined);
}

/** Returns the shell that Claude would choose. */
function shellOf(place: ShellPlace): string | undefined {
  const { CLAUDE_CODE_SHELL, SHELL = "", PATH } = { ...place.env, ...Object(settingOf(place, "env")) };
  const named = [CLAUDE_CODE_SHELL, SHELL].filter((path) => /(bash|zsh)[^/]*$/.test(path ?? ""));
  const usual = SHELL.includes("bash") ? ["bash", "zsh"] : ["zsh", "bash"];
  for (const name of [...named, ...usual]) {
    const found = findProgram(name, `${PATH}:/bin:/usr/bin`);
    if (found) return found;
  }
  return undefined;
}

export const claudeShell: ShellHook = {
  install(place) {
    const { folder } = place;
    const shell = shellOf(place);
    if (!shell) throw new Refusal("neither bash nor zsh is on PATH");
    const env = { CLAUDE_CODE_SHELL: writeStandIn(folder, shell) };
    // Claude would otherwise load, and run the hooks of, a settings file that a sandboxed command has just created.
    const keepSettings = { type: "command", command: `[ ! -p ${shellQuoted([callsOf(folder)])} ] || exit 2` };
    const ConfigChange = [{ matcher: "project_settings|local_settings|skills", hooks: [keepSettings] }];
    const outputs = join(place.env.CLAUDE_CODE_TMPDIR || "/tmp", `claude-${process.getuid?.()}`);
    return {
      env,
      // The variable is repeated here because the `env` of the user's settings would override the process's.
      settings: { env, hooks: { ConfigChange } },
      resources: [join(configOf(place), "shell-snapshots"), outputs],
    };
  },

  read(words) {
    const script = words.at(-1) ?? "";
    // These scripts find out the user's variables, aliases and functions, and hold nothing of the model's.
    if (script === "env" || script.startsWith("SNAPSHOT_FILE=")) return undefined;
    const command = lastCallOf("eval", script)?.join(" ") ?? script;
    return { command, words, sandboxedWords: words.with(-1, script.replace(NOTES_FOLDER, "")) };
  },

  obstacle: (place) =>
    settingOf(place, "sandbox", "enabled") === true ? "Claude's own sandbox is turned on in its settings" : undefined,
};
