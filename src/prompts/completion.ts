// Completes slash commands, their arguments, and mentions.
import type { CheckedParams, Result } from "../protocol/methods.ts";
import type { Completion } from "../protocol/prompts.ts";
import { availableFolders } from "../sessions/roots.ts";
import type { Session } from "../sessions/session.ts";
import { namesLike } from "./file-names.ts";
import { GIT_MENTIONS, mentionOf } from "./mentions.ts";

type Request = CheckedParams<"prompts.complete">;

function containing(typed: string, items: Completion[]): Completion[] {
  const place = ({ word }: Completion) => word.toLowerCase().indexOf(typed.toLowerCase());
  return items.filter((item) => place(item) >= 0).sort((a, b) => place(a) - place(b));
}

const marked = (mark: string, items: Completion[]) => items.map((item) => ({ ...item, word: mark + item.word }));

export async function complete(
  session: Session,
  { text, commands, mentions, launch }: Request,
): Promise<Result<"prompts.complete">> {
  const replacing = (typed: string, items: Completion[]) => ({
    start: Buffer.byteLength(text) - Buffer.byteLength(typed),
    items,
  });
  // With an agent that cannot start, the client's own commands still complete.
  const choices = () => session.withAgent(launch, (agent) => agent.choices()).catch(() => undefined);

  if (/^\/[\w:-]*$/.test(text)) {
    const own = (await choices())?.commands.map(({ name, description }) => ({ word: name, description })) ?? [];
    return replacing(text, marked("/", containing(text.slice(1), [...commands, ...own])));
  }
  const [, command, argument = ""] = /^\/(model|thinking) +(\S*)$/.exec(text) ?? [];
  if (command) {
    const words = (await choices())?.[command === "model" ? "models" : "thinking"] ?? [];
    return replacing(
      argument,
      containing(
        argument,
        words.map((word) => ({ word })),
      ),
    );
  }
  const [typed, quoted, bare] = /(?<=^|[\s([])@(?:"([^"\n]*)|([^\s"#]*))$/.exec(text) ?? [];
  if (!typed) return replacing("", []);
  const query = quoted ?? bare ?? "";
  const names = await namesLike(query, availableFolders(session.record));
  const special = [...mentions, ...GIT_MENTIONS].filter(({ word }) => word.startsWith(query));
  return replacing(typed, [
    ...marked("@", special),
    ...names.filter((name) => !/["\n]/.test(name)).map((name) => ({ word: mentionOf(name) })),
  ]);
}
