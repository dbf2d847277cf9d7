// Completes slash commands, their arguments, and mentions.
import { findCommand, listCommands } from "../protocol/commands.ts";
import type { Choices } from "../protocol/controls.ts";
import type { CheckedParams, Result } from "../protocol/methods.ts";
import type { Completion } from "../protocol/prompts.ts";
import type { Launch } from "../protocol/sessions.ts";
import { availableFolders } from "../sessions/roots.ts";
import type { Session } from "../sessions/session.ts";
import { namesLike } from "./file-names.ts";
import { GIT_MENTIONS, MENTION_START, mentionOf } from "./mentions.ts";

const UNFINISHED_MENTION = new RegExp(
  String.raw`${MENTION_START}(?:"([^"\n]*)|((?:(?!${MENTION_START})[^\s"#])*))$`,
  "u",
);

type Request = CheckedParams<"prompts.complete">;

function containing(typed: string, items: Completion[]): Completion[] {
  const place = ({ word }: Completion) => word.toLowerCase().indexOf(typed.toLowerCase());
  return items.filter((item) => place(item) >= 0).sort((a, b) => place(a) - place(b));
}

const marked = (mark: string, items: Completion[]) => items.map((item) => ({ ...item, word: mark + item.word }));

/** Resolves with nothing for an agent that cannot start. The session's `problem` tells the user why. */
function choicesOf(session: Session, launch: Launch): Promise<Choices | undefined> {
  return session.withAgent(launch, (agent) => agent.choices()).catch(() => undefined);
}

/** Whether the session's agent is known to have no slash command of this name. */
export async function lacksCommand(session: Session, word: string, launch: Launch): Promise<boolean> {
  return (await choicesOf(session, launch))?.commands.every(({ name }) => name !== word) ?? false;
}

/** Lists our commands, then the client's, then the agent's. An agent's command that one of ours hides gets a second slash. */
function allCommands(ofClient: Completion[], ofAgent: Choices["commands"] = []): Completion[] {
  const ours = listCommands().flatMap(({ name, aliases, description }) =>
    [name, ...aliases].map((word) => ({ word, description })),
  );
  return [
    ...ours,
    ...ofClient.filter(({ word }) => !findCommand(word)),
    ...ofAgent.map(({ name, description }) => ({ word: findCommand(name) ? `/${name}` : name, description })),
  ];
}

export async function complete(
  session: Session,
  { text, commands, mentions, launch }: Request,
): Promise<Result<"prompts.complete">> {
  const replacing = (typed: string, items: Completion[]) => ({
    start: Buffer.byteLength(text) - Buffer.byteLength(typed),
    items,
  });

  if (/^\/\/?[\w:-]*$/.test(text)) {
    const all = allCommands(commands, (await choicesOf(session, launch))?.commands);
    return replacing(text, marked("/", containing(text.slice(1), all)));
  }
  const [, command, argument = ""] = /^\/(model|thinking) +(\S*)$/.exec(text) ?? [];
  if (command) {
    const words = (await choicesOf(session, launch))?.[command === "model" ? "models" : "thinking"] ?? [];
    return replacing(
      argument,
      containing(
        argument,
        words.map((word) => ({ word })),
      ),
    );
  }
  const [typed, quoted, bare] = UNFINISHED_MENTION.exec(text) ?? [];
  if (!typed) return replacing("", []);
  const query = quoted ?? bare ?? "";
  const names = await namesLike(query, availableFolders(session.record));
  const special = [...mentions, ...GIT_MENTIONS].filter(({ word }) => word.startsWith(query));
  return replacing(typed, [
    ...marked("@", special),
    ...names.filter((name) => !/["\n]/.test(name)).map((name) => ({ word: mentionOf(name) })),
  ]);
}
