// The prompt box, with the queue above it and the session's settings below.

import { ArrowUp, CircleStop, ImagePlus, ListPlus } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useEffect, useRef, useState } from "react";
import { flushSync } from "react-dom";
import type { SessionInfo } from "../../src/protocol/sessions.ts";
import { isBusy } from "../../src/protocol/wording.ts";
import { call, on } from "../daemon/connection.ts";
import { useEpoch } from "../daemon/use-call.ts";
import { abort } from "../sessions/actions.tsx";
import { drafts, giveBack, updateDraft } from "../state/drafts.ts";
import { isPhone } from "../state/lanes.ts";
import { sendDraft, stopSending } from "../state/sending.ts";
import { isPlanning, projectOf } from "../state/sessions.ts";
import { useStored } from "../state/stored.ts";
import { useAction } from "../ui/action.tsx";
import { Button } from "../ui/button.tsx";
import { IconButton } from "../ui/icon-button.tsx";
import { pageFeed, scrollFeedToEnd } from "../ui/scrolling.ts";
import { Attachments, attachFiles, whenAttached } from "./attachments.tsx";
import { useCompletion } from "./completion.tsx";
import { Queue } from "./queue.tsx";
import { Settings } from "./settings.tsx";
import { SLASH_COMMANDS } from "./slash-commands.ts";

const DOUBLE_ESCAPE_MS = 1000;

async function recallLastPrompt(session: SessionInfo): Promise<void> {
  const [last] = await call("prompts.recent", { host: session.host, cwd: projectOf(session) ?? session.cwd, limit: 1 });
  if (last && !drafts.get(session.id).text) updateDraft(session.id, { text: last });
}

/** An extension may suggest a command, which the user then sees in the box. In the queue it is only ever words. */
function takeSuggestion({ session, text }: { session: string; text: string }): void {
  if (text.trim()) void giveBack(session, { kind: "message", text, typed: text, attachments: [] });
}

function placeholderOf(session: SessionInfo): string {
  if (!isBusy(session)) return `${isPlanning(session) ? "Plan with" : "Ask"} ${session.agent}`;
  if (!session.capabilities.steer) return "Queue a prompt";
  return isPhone() ? "Steer this turn, or queue the next" : "Enter steers this turn; Alt Enter queues the next";
}

export function Composer({ session }: { session: SessionInfo }): ReactNode {
  const { id, capabilities } = session;
  const draft = useStored(drafts, id);
  const input = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const escapedAt = useRef(0);
  const [sending, isConnected] = [useAction(), useEpoch() !== 0];
  const [cursor, setCursor] = useState(0);
  const canSteer = isBusy(session) && capabilities.steer;
  const isEmpty = !draft.text.trim();

  useEffect(() => {
    if (document.activeElement === document.body && !isPhone()) input.current?.focus();
  }, []);
  useEffect(() => on("prompt.suggested", (offer) => offer.session === id && takeSuggestion(offer)), [id]);

  const completion = useCompletion(id, draft.text.slice(0, cursor), (head) => {
    flushSync(() => updateDraft(id, { text: head + draft.text.slice(cursor) }));
    input.current?.focus();
    input.current?.setSelectionRange(head.length, head.length);
    setCursor(head.length);
  });

  async function send(steer: boolean): Promise<void> {
    await whenAttached();
    await sendDraft(id, steer, (name, argument) => SLASH_COMMANDS[name](session, argument));
    scrollFeedToEnd();
  }

  function press(event: KeyboardEvent): void {
    if (event.nativeEvent.isComposing) return;
    const isNewLine = event.shiftKey || (isPhone() && !event.ctrlKey && !event.metaKey && !event.altKey);
    if (completion.handleKey(event)) event.preventDefault();
    else if (event.key === "Enter" && !isNewLine) {
      event.preventDefault();
      // A key that is held down must not override a warning.
      if (!isEmpty && !event.repeat) void sending.run(() => send(!event.altKey));
    } else if (event.key === "Escape") {
      if (isBusy(session) && event.timeStamp - escapedAt.current < DOUBLE_ESCAPE_MS) void abort(session);
      escapedAt.current = event.timeStamp;
    } else if (event.key === "ArrowUp" && !draft.text) {
      void recallLastPrompt(session);
    } else if (event.key === "PageUp" || event.key === "PageDown") {
      event.preventDefault();
      pageFeed(event.key === "PageUp" ? -1 : 1);
    }
  }

  return (
    <div className="composer">
      {completion.list}
      <Queue session={session} />
      {draft.warning?.text === draft.text && (
        <p className="banner warning" role="alert">
          {draft.warning.message}
        </p>
      )}
      {draft.sending && !isConnected && (
        <p className="banner" role="status">
          This prompt is sent again when the daemon is back. It runs only once.
        </p>
      )}
      {draft.sending && isConnected && session.host && (session.unreachable || !sending.isBusy) && (
        <div className="banner host-banner" role="status">
          <span className="grow">
            {draft.sending.text !== draft.text && <span className="clip pending">{draft.sending.text}</span>}
            This prompt is sent when {session.host} is back. It runs only once.
          </span>
          <Button onClick={() => stopSending(id)}>Stop trying</Button>
        </div>
      )}
      <Attachments all={draft.attachments} change={(attachments) => updateDraft(id, { attachments })} />
      <textarea
        ref={input}
        data-focus="conversation"
        aria-label="Prompt"
        placeholder={placeholderOf(session)}
        value={draft.text}
        onChange={({ target }) => {
          updateDraft(id, { text: target.value, warning: undefined });
          setCursor(target.selectionStart);
        }}
        onSelect={({ currentTarget }) => setCursor(currentTarget.selectionStart)}
        onKeyDown={press}
        onPaste={({ clipboardData }) => attachFiles(id, clipboardData.files)}
        onDrop={(event) => {
          if (event.dataTransfer.files.length > 0) event.preventDefault();
          attachFiles(id, event.dataTransfer.files);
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
            attachFiles(id, target.files);
            target.value = "";
          }}
        />
        <IconButton icon={ImagePlus} label="Attach an image" onClick={() => picker.current?.click()} />
        <Settings session={session} />
        <span className="grow" />
        {isBusy(session) && <IconButton icon={CircleStop} label="Abort" onClick={() => abort(session)} />}
        {canSteer && !isEmpty && (
          <IconButton icon={ListPlus} label="Queue" action={sending} onClick={() => send(false)} />
        )}
        <IconButton
          icon={ArrowUp}
          className="primary"
          label={canSteer ? "Steer" : isBusy(session) ? "Queue" : "Send"}
          disabled={isEmpty}
          action={sending}
          onClick={() => send(true)}
        />
      </div>
    </div>
  );
}
