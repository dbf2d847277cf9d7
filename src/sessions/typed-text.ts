// Decides what the text in a prompt box means, and writes a prompt back as text that will mean the same again.
import type { Attachment, PromptKind } from "../protocol/blocks.ts";
import { type CommandName, findCommand } from "../protocol/commands.ts";
import type { Result } from "../protocol/methods.ts";
import type { Unsent } from "../protocol/sessions.ts";
import { PLAN_MODE } from "../protocol/tools.ts";

export const SEND_AGAIN = "Send it again to give it to the model as it is.";

const SEVERAL_LINES =
  "Every line of this would run in a shell, outside the sandbox. Send it again to run them, or put a space in front to give it to the model.";

export type Meaning =
  /** `word` is set for a `/word` that is not ours, and so has to be one of the agent's. */
  | { is: "prompt"; kind: PromptKind; text: string; word?: string; plan?: boolean }
  | { is: "command"; name: CommandName; argument: string }
  /** One of our commands, with an argument that it does not take. */
  | { is: "misuse"; usage: string };

/** Only the very first character counts, so a leading space makes any text a message. */
export function meaningOf(text: string): Meaning {
  if (text.startsWith("!!")) return { is: "command", name: "terminal", argument: text.slice(2).trim() };
  // A Markdown image starts with an exclamation mark too.
  if (/^!(?!\[[^\]]*\]\()\s*\S/.test(text)) return { is: "prompt", kind: "shell", text };
  // A path such as /usr/bin/env does not match.
  const [, doubled, word, rest = ""] = /^\/(\/?)([\w:-]+)(\s.*)?$/s.exec(text) ?? [];
  if (word === undefined) return { is: "prompt", kind: "message", text };
  const [command, argument] = [findCommand(word), rest.trim()];
  // `//review` reaches an agent's own command that one of ours would hide.
  if (doubled) return { is: "prompt", kind: "message", text: command ? text.slice(1) : text };
  if (!command) return { is: "prompt", kind: "message", text, word };
  if (command.name === "compact") return { is: "prompt", kind: "compact", text };
  if (command.name === "plan")
    return argument
      ? { is: "prompt", kind: "message", text: argument, plan: true }
      : { is: "command", name: "mode", argument: PLAN_MODE };
  if (argument.includes("\n") && !["terminal", "race", "btw"].includes(command.name))
    return { is: "misuse", usage: `/${word} takes one line` };
  if (argument && (!command.argument || command.pattern?.test(argument) === false))
    return { is: "misuse", usage: `/${word} takes ${command.argument ?? "no argument"}` };
  return { is: "command", name: command.name, argument };
}

/** Returns what `prompts.send` answers for a command, or for text that needs a warning first. It needs no session for that. */
export function answerWithoutSending(text: string, force: boolean): Result<"prompts.send"> | undefined {
  const meaning = meaningOf(text);
  const isForShell =
    meaning.is === "prompt" ? meaning.kind === "shell" : meaning.is === "command" && meaning.name === "terminal";
  if (isForShell && text.trim().includes("\n") && !force) return { outcome: "warning", warning: SEVERAL_LINES };
  if (meaning.is === "command") return { outcome: "command", name: meaning.name, argument: meaning.argument };
  if (meaning.is === "misuse" && !force) return { outcome: "warning", warning: `${meaning.usage}. ${SEND_AGAIN}` };
  return undefined;
}

/** Returns the kind that a prompt has after the user edited its text. Editing never turns a message into a command. */
export function kindAfterEdit(kind: PromptKind, text: string): PromptKind {
  const meaning = meaningOf(text);
  return meaning.is === "prompt" && meaning.kind === kind ? kind : "message";
}

/** Returns a prompt in the form in which it goes back to the user. */
export function toUnsent({
  kind,
  text,
  attachments,
  plan,
}: {
  kind: PromptKind;
  text: string;
  attachments: Attachment[];
  plan?: boolean;
}): Unsent {
  if (plan) return { kind, text, attachments, typed: `/plan ${text}` };
  const readsTheSame = (typed: string) => {
    const meaning = meaningOf(typed);
    return meaning.is === "prompt" && meaning.kind === kind && meaning.text === text;
  };
  return { kind, text, attachments, typed: [text, `/${text}`].find(readsTheSame) ?? ` ${text}` };
}
