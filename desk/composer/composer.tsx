// Writing a prompt, with the queue above it.

import { ArrowUp, CircleStop, ImagePlus, ListPlus, Pencil, X } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useEffect, useRef, useState } from "react";
import { flushSync } from "react-dom";
import type { SessionInfo } from "../../src/protocol/sessions.ts";
import { call, on } from "../daemon/connection.ts";
import { abort, isBusy } from "../sessions/actions.tsx";
import { addToDraft, drafts } from "../state/drafts.ts";
import { projectOf } from "../state/sessions.ts";
import { useStored } from "../state/stored.ts";
import { IconButton } from "../ui/icon-button.tsx";
import { pageFeed, scrollFeedToEnd } from "../ui/scrolling.ts";
import { useCompletion } from "./completion.tsx";
import { attach, sendDraft } from "./sending.ts";
import { Settings } from "./settings.tsx";

const DOUBLE_ESCAPE_MS = 1000;
async function recall(session: SessionInfo): Promise<void> {
  const [last] = await call("prompts.recent", { cwd: projectOf(session) ?? session.cwd, limit: 1 });
  if (last) addToDraft(session.id, last);
}

function Queue({ session: { id, queue } }: { session: SessionInfo }): ReactNode {
  async function takeBack(item: string): Promise<void> {
    const { text, attachments } = await call("queue.take", { session: id, item });
    addToDraft(id, text, attachments);
  }
  return queue.map((item) => (
    <div key={item.id} className="bar queued">
      <span className="chip">{item.steer ? "steering" : "queued"}</span>
      <span className="grow clip">{item.title}</span>
      <IconButton icon={Pencil} label={`Take back: ${item.title}`} onClick={() => takeBack(item.id)} />
    </div>
  ));
}

export function Composer({ session }: { session: SessionInfo }): ReactNode {
  const { id, capabilities } = session;
  const draft = useStored(drafts, id);
  const [input, picker] = [useRef<HTMLTextAreaElement>(null), useRef<HTMLInputElement>(null)];
  const [isSending, escapedAt] = [useRef(false), useRef(0)];
  const [cursor, setCursor] = useState(0);
  const canSteer = isBusy(session) && capabilities.steer;
  const isEmpty = !draft.text.trim();

  useEffect(() => on("prompt.suggested", (offer) => offer.session === id && addToDraft(id, offer.text)), [id]);

  const completion = useCompletion(id, draft.text.slice(0, cursor), (head) => {
    flushSync(() => drafts.set({ ...draft, text: head + draft.text.slice(cursor) }, id));
    input.current?.focus();
    input.current?.setSelectionRange(head.length, head.length);
    setCursor(head.length);
  });

  async function send(steer: boolean): Promise<void> {
    if (isEmpty || isSending.current) return;
    isSending.current = true;
    await sendDraft(session, steer).finally(() => {
      isSending.current = false;
    });
    scrollFeedToEnd();
  }

  function press(event: KeyboardEvent): void {
    if (event.nativeEvent.isComposing) return;
    if (completion.takes(event)) event.preventDefault();
    else if (event.key === "Enter" && !event.shiftKey) {
      event.preventDefault();
      void send(!event.altKey);
    } else if (event.key === "Escape") {
      if (isBusy(session) && event.timeStamp - escapedAt.current < DOUBLE_ESCAPE_MS) void abort(session);
      escapedAt.current = event.timeStamp;
    } else if (event.key === "ArrowUp" && !draft.text) {
      void recall(session);
    } else if (event.key === "PageUp" || event.key === "PageDown") {
      event.preventDefault();
      pageFeed(event.key === "PageUp" ? -1 : 1);
    }
  }

  return (
    <div className="composer">
      {completion.list}
      <Queue session={session} />
      {draft.attachments.map(({ blob, label }) => (
        <span key={blob} className="chip">
          {label}
          <IconButton
            icon={X}
            label={`Remove ${label}`}
            onClick={() =>
              drafts.set({ ...draft, attachments: draft.attachments.filter((each) => each.blob !== blob) }, id)
            }
          />
        </span>
      ))}
      <textarea
        ref={input}
        data-focus="conversation"
        aria-label="Prompt"
        placeholder={
          canSteer
            ? "Enter steers this turn; Alt Enter queues the next"
            : isBusy(session)
              ? "Queue a prompt"
              : `Ask ${session.agent}`
        }
        value={draft.text}
        onChange={({ target }) => {
          drafts.set({ ...draft, text: target.value }, id);
          setCursor(target.selectionStart);
        }}
        onSelect={({ currentTarget }) => setCursor(currentTarget.selectionStart)}
        onKeyDown={press}
        onPaste={({ clipboardData }) => attach(id, clipboardData.files)}
        onDrop={(event) => {
          if (event.dataTransfer.files.length > 0) event.preventDefault();
          attach(id, event.dataTransfer.files);
        }}
        {...completion.attributes}
      />
      <div className="bar">
        <input
          ref={picker}
          hidden
          type="file"
          accept="image/*"
          multiple
          onChange={({ target }) => {
            attach(id, target.files);
            target.value = "";
          }}
        />
        <IconButton icon={ImagePlus} label="Attach an image" onClick={() => picker.current?.click()} />
        <Settings session={session} />
        <span className="grow" />
        {isBusy(session) && <IconButton icon={CircleStop} label="Abort" onClick={() => abort(session)} />}
        {canSteer && !isEmpty && <IconButton icon={ListPlus} label="Queue" onClick={() => send(false)} />}
        <IconButton
          icon={ArrowUp}
          className="primary"
          label={canSteer ? "Steer" : isBusy(session) ? "Queue" : "Send"}
          disabled={isEmpty}
          onClick={() => send(true)}
        />
      </div>
    </div>
  );
}
