// Defines rules, to which presets, --allow and grants all reduce. A rule is a kind, perhaps with `:subject` after it.
import type { Preset } from "../protocol/sessions.ts";

/** Something that a call may not do without consent. */
export interface Need {
  /** Names the part of the call that needs consent, and says why. */
  reason: string;
  /** True when the call could change something, which the read-only preset forbids. */
  changes: boolean;
  /** The path outside the project that the need is about, with links resolved. */
  outside?: string;
  /** True when the reason should be shown as a warning. */
  flagged?: boolean;
  isLiftedBy?(rule: string): boolean;
  /** The rule that an answer for the session would store; `project` is its like. With neither, the need always asks. */
  session?: string;
  project?: string;
}

/** A rule in force, and where it comes from in words. */
export interface Allowance {
  rule: string;
  source: string;
}

export function rulesOfPreset(preset: Preset, sandboxed: boolean): string[] {
  if (preset === "auto") return sandboxed ? ["write", "shell"] : ["write"];
  return preset === "accept-edits" ? ["write"] : [];
}

export function subjectOf(rule: string, kind: string): string | undefined {
  return rule.startsWith(`${kind}:`) ? rule.slice(kind.length + 1) : undefined;
}

/** Returns a need that only this exact rule lifts. */
export function needOf(rule: string, reason: string): Need {
  return { reason, changes: true, isLiftedBy: (held) => held === rule, session: rule, project: rule };
}

const PLAIN_RULES: Record<string, string> = {
  write: "all edits",
  shell: "all commands",
  network: "the network",
  unnamed: "reading buffers that have no file",
  trust: "the project's own agent settings",
  distrust: "none of the project's own agent settings",
};

export function describeRule(rule: string): string {
  const [, kind = "", subject] = /^([\w-]+):(.*)$/s.exec(rule) ?? [];
  const words: Record<string, string> = {
    command: `\`${subject}\``,
    network: `the network for \`${subject}\``,
    commands: `the project's commands (${subject?.replace("\n", ", ")})`,
    "no-commands": `none of the project's commands (${subject?.replace("\n", ", ")})`,
    host: `connecting to ${subject}`,
    read: `reading ${subject}`,
    write: `writing ${subject}`,
    credential: `the credential ${subject}`,
    tool: `the tool ${subject}`,
  };
  return words[kind] ?? PLAIN_RULES[rule] ?? rule;
}

/** Returns the needs of what we do not understand about a call. No rule lifts them, and no answer lasts. */
export function needsOfDoubts(doubts: string[] = [], changes = true): Need[] {
  return doubts.map((reason) => ({ reason, changes, flagged: true }));
}
