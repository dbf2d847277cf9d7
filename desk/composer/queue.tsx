// The prompts that wait, above the prompt box. The user sends, edits, reorders and drops them.
import { ChevronDown, ChevronUp, Image, Pencil, Play, Trash2 } from "lucide-react";
import type { KeyboardEvent, ReactNode } from "react";
import type { QueueItem, SessionInfo } from "../../src/protocol/sessions.ts";
import { counted } from "../../src/protocol/wording.ts";
import { call } from "../daemon/connection.ts";
import { useCall } from "../daemon/use-call.ts";
import { asMessage, giveBack } from "../state/drafts.ts";
import { beginEdit, cancelEdit, editKey, type QueueEdit, queueEdits, saveEdit } from "../state/queue-edits.ts";
import { useStored, useStoredIds } from "../state/stored.ts";
import { ActionGroup, useAction } from "../ui/action.tsx";
import { Button } from "../ui/button.tsx";
import { Problem } from "../ui/empty.tsx";
import { IconButton } from "../ui/icon-button.tsx";
import { Leftover } from "../ui/leftover.tsx";
import { Attachments } from "./attachments.tsx";

function focusAtEnd(box: HTMLTextAreaElement | null): void {
  box?.focus();
  box?.setSelectionRange(box.value.length, box.value.length);
}

function Editor({ session, item, edit }: { session: string; item: string; edit: QueueEdit }): ReactNode {
  const saving = useAction();
  // The daemon forgets an edit when the connection closes, so each new connection begins it again.
  const { error } = useCall("queue.pause", { session, item });
  const update = (fields: Partial<QueueEdit>) => queueEdits.set({ ...edit, ...fields }, editKey(session, item));
  const isEmpty = !edit.text.trim();
  const save = () => saveEdit(session, item, edit);
  function press({ key, ctrlKey, metaKey }: KeyboardEvent): void {
    if (key === "Enter" && (ctrlKey || metaKey) && !isEmpty) void saving.run(save);
  }
  return (
    <li className="editing">
      <textarea
        ref={focusAtEnd}
        aria-label="Queued text"
        readOnly={saving.isBusy}
        value={edit.text}
        onChange={({ target }) => update({ text: target.value })}
        onKeyDown={press}
      />
      <Problem text={error} />
      <div className="bar wrap">
        <Button className="primary" keys="Ctrl Enter" disabled={isEmpty} action={saving} onClick={save}>
          Save
        </Button>
        <Button onClick={() => cancelEdit(editKey(session, item))}>Cancel</Button>
        <Attachments all={edit.attachments} change={(attachments) => update({ attachments })} />
      </div>
    </li>
  );
}

function Row({ session: { id: session, queue }, item }: { session: SessionInfo; item: QueueItem }): ReactNode {
  const { id, kind, title, paused, editing, steer, attachments } = item;
  const edit = useStored(queueEdits, editKey(session, id));
  if (edit) return <Editor session={session} item={id} edit={edit} />;
  const [ref, index] = [{ session, item: id }, queue.indexOf(item)];
  const moveTo = (to: number) => call("queue.move", { ...ref, to });
  return (
    <li className="bar">
      <span className={paused ? "chip warning" : "chip"}>
        {editing ? "being edited" : paused ? "paused" : steer ? "steering" : "queued"}
      </span>
      {kind !== "message" && <span className="chip">{kind}</span>}
      <span className={`grow clip${kind === "message" ? "" : " mono"}`} title={title}>
        {title}
      </span>
      {attachments.length > 0 && <Image role="img" aria-label={counted(attachments.length, "image")} />}
      <span className="bar actions">
        {paused && !editing && (
          <IconButton shifts icon={Play} label={`Send: ${title}`} onClick={() => call("queue.send", ref)} />
        )}
        <IconButton icon={Pencil} label={`Edit: ${title}`} onClick={() => beginEdit(session, id)} />
        <IconButton
          shifts
          icon={ChevronUp}
          label={`Move up: ${title}`}
          disabled={index === 0}
          onClick={() => moveTo(index - 1)}
        />
        <IconButton
          shifts
          icon={ChevronDown}
          label={`Move down: ${title}`}
          disabled={index === queue.length - 1}
          onClick={() => moveTo(index + 1)}
        />
        <IconButton shifts icon={Trash2} label={`Drop: ${title}`} onClick={() => call("queue.take", ref)} />
      </span>
    </li>
  );
}

/** Another client has sent or dropped the prompt, so the edit has nothing to be saved to. */
function OrphanedEdit({ session, storedAs }: { session: string; storedAs: string }): ReactNode {
  const { text = "", attachments } = useStored(queueEdits, storedAs) ?? {};
  return (
    <Leftover
      text="A prompt left the queue while you were editing it."
      keep={() => giveBack(session, asMessage(text, attachments))}
      forget={() => cancelEdit(storedAs)}
    />
  );
}

export function Queue({ session }: { session: SessionInfo }): ReactNode {
  const { id, queue } = session;
  const edited = useStoredIds(queueEdits).filter((key) => key.startsWith(editKey(id, "")));
  const orphaned = edited.filter((key) => !queue.some((item) => editKey(id, item.id) === key));
  const paused = queue.filter((item) => item.paused && !item.editing).length;
  return (
    <ActionGroup>
      {orphaned.map((key) => (
        <OrphanedEdit key={key} session={id} storedAs={key} />
      ))}
      {queue.length > 0 && (
        <section className="queue" aria-label="Queue">
          <header className="bar">
            <small className="grow clip">
              {paused > 0
                ? `${counted(paused, "prompt")} paused until you send`
                : `${counted(queue.length, "prompt")} queued`}
            </small>
            {paused > 1 && (
              <Button
                className="link"
                disabled={queue.some((item) => item.editing)}
                onClick={() => call("queue.send", { session: id })}
              >
                Send all
              </Button>
            )}
          </header>
          <ol>
            {queue.map((item) => (
              <Row key={item.id} session={session} item={item} />
            ))}
          </ol>
        </section>
      )}
    </ActionGroup>
  );
}
