// Makes Gemini run its commands through a stand-in shell. It takes the first bash on its PATH.
import which from "which";
import { environmentOf } from "../../../platform/procfs.ts";
import { Refusal } from "../../../protocol/errors.ts";
import type { ShellHook } from "../adapter.ts";
import { binOf, writeStandIn } from "../shell/scripts.ts";

/** Gemini begins every command, but none of the user's hooks, by setting options of the shell. */
const OPTIONS = /^shopt -u [\w ]+; /;
/** It then notes the ids of background jobs in a file. Those of a sandbox would name other processes outside it. */
const NOTES_JOBS = /^_bgpids_file=.*\n\(\n +trap .*\n([\s\S]*)\n\)\n__code=\$\?\nexit \$__code$/;

const bashOn = (path: string | undefined) => which.sync("bash", { path, nothrow: true });

export const geminiShell: ShellHook = {
  install({ folder, env }) {
    const bash = bashOn(env.PATH);
    if (!bash) throw new Refusal("bash is not on PATH");
    writeStandIn(folder, bash);
    // Gemini would give each command a terminal, whose closing ends every server that the command has left running.
    return { env: { PATH: `${binOf(folder)}:${env.PATH}`, GEMINI_PTY_INFO: "child_process" } };
  },

  read(words) {
    const [, flag, script = ""] = words;
    const [options] = OPTIONS.exec(script) ?? [];
    if (flag !== "-c" || !options) return undefined;
    const rest = script.slice(options.length);
    const command = NOTES_JOBS.exec(rest)?.[1] ?? rest;
    return { command, words, sandboxedWords: words.with(2, options + command) };
  },

  obstacle({ folder }, pid) {
    const path = environmentOf(pid ?? 0).find((entry) => entry.startsWith("PATH="));
    const isPassedOver = path && !bashOn(path.slice("PATH=".length))?.startsWith(folder);
    return isPassedOver ? "the program that starts Gemini puts another bash first on its PATH" : undefined;
  },
};
