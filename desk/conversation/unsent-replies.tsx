// Offers to keep what the user wrote for a request that closed before they answered it.
import { type ReactNode, useEffect } from "react";
import { fenced } from "../../src/protocol/wording.ts";
import { describeLines } from "../code/selection.tsx";
import { asMessage, giveBack } from "../state/drafts.ts";
import { lineDrafts } from "../state/line-drafts.ts";
import { forgetReply, lineNotesOf, replies, replyKey } from "../state/replies.ts";
import { useSessions } from "../state/sessions.ts";
import { useStoredIds } from "../state/stored.ts";
import { Leftover } from "../ui/leftover.tsx";

function wordsOf(key: string): string {
  const { note, reply, answers = [], edited } = replies.get(key);
  const onLines = lineNotesOf(key).map((each) => `On ${describeLines(each)}: ${each.text}`);
  const changed = edited && edited.text !== edited.from && fenced(edited.text);
  const answered = answers.map(({ question, choices, text }) => {
    const given = [...choices, text?.trim()].filter(Boolean).join(", ");
    return given && `${question} ${given}`;
  });
  return [note, reply, ...answered, ...onLines, changed].filter(Boolean).join("\n\n").trim();
}

export function UnsentReplies({ session }: { session: string }): ReactNode {
  const { requests, loaded } = useSessions();
  const keys = new Set([...useStoredIds(replies), ...useStoredIds(lineDrafts)]);
  const left = [...keys].filter(
    (key) => loaded && key.startsWith(`${session} `) && !requests.some((each) => replyKey(each) === key),
  );
  // A proposal that was opened and never changed leaves nothing to keep, but takes much of the storage.
  useEffect(() => {
    for (const key of left) if (!wordsOf(key)) forgetReply(key);
  });
  return left
    .filter(wordsOf)
    .map((key) => (
      <Leftover
        key={key}
        text="A request closed before you sent what you wrote for it."
        keep={() => giveBack(session, asMessage(wordsOf(key)))}
        forget={() => forgetReply(key)}
      />
    ));
}
