// What was written for a request that closed some other way.
import type { ReactNode } from "react";
import { fenced } from "../../src/protocol/wording.ts";
import { unsentTexts } from "../code/remark-form.tsx";
import { describeLines } from "../code/selection.tsx";
import { asMessage, giveBack } from "../state/drafts.ts";
import { keyOf, replies } from "../state/replies.ts";
import { useSessions } from "../state/sessions.ts";
import { useStoredIds } from "../state/stored.ts";
import { Leftover } from "../ui/leftover.tsx";

export function forgetReply(key: string): void {
  replies.set(replies.initial, key);
  unsentTexts.set("", key);
}

function wordsOf(key: string): string {
  const { note, lineNotes, edited } = replies.get(key);
  const onLines = lineNotes.map((each) => `On ${describeLines(each)}: ${each.text}`);
  return [note, ...onLines, unsentTexts.get(key), edited && fenced(edited.text)].filter(Boolean).join("\n\n");
}

export function UnsentReplies({ session }: { session: string }): ReactNode {
  const { requests, loaded } = useSessions();
  const keys = new Set([...useStoredIds(replies), ...useStoredIds(unsentTexts)]);
  const left = [...keys].filter(
    (key) => loaded && key.startsWith(`${session} `) && !requests.some((each) => keyOf(each) === key),
  );
  return left.map((key) => (
    <Leftover
      key={key}
      text="A request closed before you sent what you wrote for it."
      keep={() => giveBack(session, asMessage(wordsOf(key)))}
      forget={() => forgetReply(key)}
    />
  ));
}
