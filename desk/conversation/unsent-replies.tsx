// What was written for a request that closed some other way.
import type { ReactNode } from "react";
import { fenced } from "../../src/protocol/wording.ts";
import { describeLines } from "../code/selection.tsx";
import { asMessage, giveBack } from "../state/drafts.ts";
import { lineDrafts } from "../state/line-drafts.ts";
import { keyOf, lineNotesOf, replies } from "../state/replies.ts";
import { useSessions } from "../state/sessions.ts";
import { useStoredIds } from "../state/stored.ts";
import { Leftover } from "../ui/leftover.tsx";

export function forgetReply(key: string): void {
  replies.set(replies.initial, key);
  lineDrafts.set([], key);
}

function wordsOf(key: string): string {
  const { note, edited } = replies.get(key);
  const onLines = lineNotesOf(key).map((each) => `On ${describeLines(each)}: ${each.text}`);
  return [note, ...onLines, edited && fenced(edited.text)].filter(Boolean).join("\n\n");
}

export function UnsentReplies({ session }: { session: string }): ReactNode {
  const { requests, loaded } = useSessions();
  const keys = new Set([...useStoredIds(replies), ...useStoredIds(lineDrafts)]);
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
