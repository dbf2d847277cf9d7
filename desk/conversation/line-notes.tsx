// The notes that the user leaves on the lines of a proposed edit or plan.
import { X } from "lucide-react";
import type { Proposal, Request } from "../../src/protocol/requests.ts";
import type { NewRemark, Remark } from "../code/line-remarks.tsx";
import { numbered } from "../code/styled.tsx";
import { quoteLines, rowsOf } from "../state/line-drafts.ts";
import { placeNotes, replies, replyKey, updateReply } from "../state/replies.ts";
import { useStored } from "../state/stored.ts";
import { IconButton } from "../ui/icon-button.tsx";

export function useLineNotes(request: Request, proposal: Proposal): { remarks: Remark[]; newRemark: NewRemark } {
  const { lineNotes } = useStored(replies, replyKey(request));
  const remove = (index: number) => updateReply(request, { lineNotes: lineNotes.toSpliced(index, 1) });
  const remarks = numbered(placeNotes(lineNotes, proposal)).map(([number, note]) => ({
    ...note,
    id: `${number}`,
    content: (
      <div className="bar">
        <span className="grow verbatim">{note.text}</span>
        <IconButton shifts icon={X} label="Remove the note" onClick={() => remove(number - 1)} />
      </div>
    ),
  }));
  const save: NewRemark["save"] = (text, lines, sideText) => {
    const note = { ...lines, text, ...quoteLines(rowsOf(sideText), lines.first, lines.last) };
    updateReply(request, { lineNotes: [...lineNotes, note] });
  };
  return { remarks, newRemark: { id: replyKey(request), noun: "Note", action: "Add the note", save } };
}
