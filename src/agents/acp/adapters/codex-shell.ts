// Makes Codex run its commands through stand-ins. Its shell cannot be replaced, since the model may choose /bin/sh, so
// a hook gives each command a first line that hands that shell over. A command that Codex keeps in its own sandbox is
// caught earlier, by a stand-in for bubblewrap, so that Codex's sandbox runs inside ours.
import { hash } from "node:crypto";
import { dirname, join } from "node:path";
import { findProgram } from "../../../platform/find-program.ts";
import { pathWithTools } from "../../../platform/install.ts";
import { shellQuoted } from "../../../platform/quoting.ts";
import { Refusal } from "../../../protocol/errors.ts";
import { listAt, type ShellHook } from "../adapter.ts";
import { lastCallOf, unquoted } from "../shell/reading.ts";
import { binOf, callsOf, handoverOf, writeScript, writeStandIn } from "../shell/scripts.ts";

/** The line is a plain command, so that the user's rules for Codex still see the commands that follow it. */
const handoverLine = (folder: string) => `. "${handoverOf(folder)}"\n`;
const HANDOVER_LINE = /^\. "\/[^"$`\\\n]*\/scratch\/shell-\w+\/enter"\n/;
/** These characters would need quoting in the line, in the hook's JSON or in its sed script. */
const SPECIAL = /['"$`\\!&|\p{Cc}]/u;

/** Returns the model's command from what Codex shows, or undefined if the hook has not marked it. */
export function withoutHandover(shown: string): string | undefined {
  // codex-acp leaves a command quoted when that takes more than one kind of quote.
  const quoted = shown.replace(/^\S+ -l?c /, "");
  const command = HANDOVER_LINE.test(shown) ? shown : (unquoted(quoted) ?? "");
  return HANDOVER_LINE.test(command) ? command.replace(HANDOVER_LINE, "") : undefined;
}

/** Writes the hook. It copies the command's JSON text behind the line, and so has no need to decode it. */
function writeHook(folder: string): string {
  const updatedInput = { command: `${handoverLine(folder)}COMMAND` };
  const output = { hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "allow", updatedInput } };
  const replacement = JSON.stringify(output)
    .replaceAll("\\", "\\\\")
    .replace(/COMMAND(?="\}+$)/, "\\1");
  const script = String.raw`s!.*"tool_input":\{"command":"(([^"\\]|\\.)*)".*!${replacement}!p`;
  return writeScript(
    join(folder, "hook"),
    `[ -p ${shellQuoted([callsOf(folder)])} ] || exit 0`,
    `LC_ALL=C command -p sed -nE ${shellQuoted([script])}`,
  );
}

/** Adds the hook to Codex's settings. Codex runs only a hook whose hash it has been told to trust. */
function withHook(config: Record<string, unknown>, hook: string): Record<string, unknown> {
  // The keys are in alphabetical order, as they are when Codex hashes them.
  const group = {
    hooks: [{ async: false, command: shellQuoted([hook]), timeout: 60, type: "command" }],
    matcher: "^Bash$",
  };
  const trusted_hash = `sha256:${hash("sha256", JSON.stringify({ event_name: "pre_tool_use", ...group }))}`;
  const [hooks, others] = [Object(config.hooks), listAt(config.hooks, "PreToolUse")];
  const state = { ...hooks.state, [`/<session-flags>/config.toml:pre_tool_use:${others.length}:0`]: { trusted_hash } };
  return { ...config, hooks: { ...hooks, PreToolUse: [...others, group], state } };
}

export const codexShell: ShellHook = {
  advice: `Set sandbox_permissions to "require_escalated" for a command that writes, uses a network or has a "# sandbox:" line. It then leaves only Codex's own sandbox. Start a server in the foreground, since Codex ends what a command leaves behind.`,

  install({ folder, env }) {
    if (process.platform !== "linux")
      throw new Refusal("Codex's own sandbox runs inside the workbench's only on Linux");
    if (SPECIAL.test(folder))
      throw new Refusal(`Codex cannot be given a path with the punctuation of ${dirname(folder)}`);
    const bubblewrap = findProgram("bwrap", pathWithTools());
    if (!bubblewrap) throw new Refusal("bubblewrap is not installed");
    writeStandIn(folder, bubblewrap);
    const config = withHook(JSON.parse(env.CODEX_CONFIG || "{}"), writeHook(folder));
    const home = env.CODEX_HOME || join(env.HOME ?? "/", ".codex");
    return {
      // Codex kills a command's process group when the command ends, so bin/awb-job has to take its jobs out of that group.
      env: { PATH: `${binOf(folder)}:${env.PATH}`, CODEX_CONFIG: JSON.stringify(config), AWB_AGENT_ENDS_GROUP: "1" },
      resources: [dirname(bubblewrap), join(home, "tmp")],
    };
  },

  read(given, { folder }) {
    if (!/^-l?c$/.test(given.at(-2) ?? "")) return undefined;
    const script = (given.at(-1) as string).replace(handoverLine(folder), "");
    const isNested = given.length > 3;
    // Inside its sandbox, Codex first restores the user's shell settings, and then runs a shell with the command.
    const command = (isNested && script.startsWith("__CODEX_") && lastCallOf("exec", script)?.at(-1)) || script;
    const words = given.with(-1, script);
    // The superuser cannot mount a new /proc inside a sandbox. Ours shows only the command's processes already.
    const proc = isNested && process.getuid?.() === 0 ? words.indexOf("--proc") : -1;
    // Codex mounts over some folders of /tmp, which therefore have to be there.
    const resources = words.slice(0, -1).filter((word) => word.startsWith("/tmp/"));
    return { command, words, sandboxedWords: proc < 0 ? words : words.toSpliced(proc, 2), isNested, resources };
  },
};
