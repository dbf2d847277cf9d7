// Previews one session in the inbox, and answers it. An approval needs all of the request to have been on the screen.
import { type FormEvent, type ReactNode, useCallback, useEffect, useRef, useState } from "react";
import { KEY_REST_MS } from "../../src/protocol/limits.ts";
import type { OverviewRow, Preview } from "../../src/protocol/overview.ts";
import { Markdown } from "../code/markdown.tsx";
import { numbered, Styled } from "../code/styled.tsx";
import { RequestCard } from "../conversation/request-card.tsx";
import { call, on, tell } from "../daemon/connection.ts";
import { useCall } from "../daemon/use-call.ts";
import { showLane } from "../state/lanes.ts";
import { Stored, useStored } from "../state/stored.ts";
import { useAction } from "../ui/action.tsx";
import { Button } from "../ui/button.tsx";
import { Problem } from "../ui/empty.tsx";

const replyDrafts = new Stored("inbox-reply", "");

export const isReplying = (): boolean => document.activeElement?.matches("[data-key=m]") === true;

/** Returns whether the preview has been left alone for a moment, and a function that starts that moment again. */
function useRest(): [isOver: boolean, restart: () => void] {
  const [isOver, setOver] = useState(false);
  const timer = useRef<ReturnType<typeof setTimeout>>(undefined);
  const restart = useCallback(() => {
    setOver(false);
    clearTimeout(timer.current);
    timer.current = setTimeout(() => setOver(!document.hidden), KEY_REST_MS);
  }, []);
  useEffect(() => {
    restart();
    document.addEventListener("visibilitychange", restart);
    return () => document.removeEventListener("visibilitychange", restart);
  }, [restart]);
  return [isOver, restart];
}

interface Props {
  row: OverviewRow;
  /** Goes on to the next session that waits, once the previewed one has been dealt with. */
  advance(): void;
  /** The buttons of the other actions. */
  children: ReactNode;
}

/** The box stays for as long as it has the focus, because outside it the letters of a reply would act as keys. */
function Reply({ row, preview, advance }: Omit<Props, "children"> & { preview?: Preview }): ReactNode {
  const [text, sending] = [useStored(replyDrafts, row.id), useAction()];
  const [typing, setTyping] = useState<{ about?: string }>();
  const pending = preview?.request;
  // A request that opens in the middle of a reply is not what the reply is about.
  const request = !typing || typing.about === pending?.id ? pending : undefined;
  const hasOwnAnswer = pending && (!preview.approval || pending.kind === "question" || pending.kind === "trust");
  if (!typing && (!preview || !row.capabilities.prompts || hasOwnAnswer)) return null;
  async function send(): Promise<void> {
    if (request) await call("requests.answer", { request: request.id, allow: false, note: text });
    else {
      const sent = await call("prompts.send", { session: row.id, text });
      if (sent.outcome === "warning") throw new Error(sent.warning);
      if (sent.outcome === "command") throw new Error("Open the session to use that command.");
      tell("sessions.markRead", { session: row.id });
    }
    replyDrafts.set(replyDrafts.get(row.id) === text ? "" : replyDrafts.get(row.id), row.id);
    showLane("conversation", true);
    advance();
  }
  function submit(event: FormEvent): void {
    event.preventDefault();
    if (text.trim()) void sending.run(send);
  }
  const label = request ? "Reject with a note" : "Reply";
  return (
    <form
      className="bar"
      onSubmit={submit}
      onFocus={() => setTyping(typing ?? { about: pending?.id })}
      onBlur={({ currentTarget, relatedTarget }) => {
        const staysHere = currentTarget.contains(relatedTarget) || !document.hasFocus();
        if (!staysHere) setTyping(undefined);
      }}
    >
      <input
        className="grow"
        data-key="m"
        aria-label={label}
        placeholder={`${label} (m)`}
        value={text}
        onChange={({ target }) => replyDrafts.set(target.value, row.id)}
      />
      <Button type="submit" disabled={!text.trim()} action={sending}>
        Send
      </Button>
    </form>
  );
}

/** It must be given a new `key` whenever an answer would be about something else. */
function Shown({ row, preview, advance, children }: Props & { preview: Preview }): ReactNode {
  const { request, approval, lines, answer } = preview;
  const [isReady, restartRest] = useRest();
  const [hasShownEnd, setShownEnd] = useState(false);
  const text = useRef<HTMLDivElement>(null);
  const end = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const observer = new IntersectionObserver((seen) => seen.some((each) => each.isIntersecting) && setShownEnd(true));
    if (end.current) observer.observe(end.current);
    return () => observer.disconnect();
  }, []);
  const hasCard = request !== undefined && !approval;
  // The selection stays under a reply that has been begun meanwhile.
  const moveOn = useCallback(() => isReplying() || advance(), [advance]);
  useEffect(
    () => on("request.closed", ({ id }) => hasCard && id === request.id && moveOn()),
    [hasCard, request, moveOn],
  );

  async function settle(allow: boolean): Promise<void> {
    restartRest();
    if (!request) await call("sessions.markRead", { session: row.id });
    else await call("requests.answer", { request: request.id, allow, ...(allow && approval) });
    moveOn();
  }
  function readOn(): void {
    restartRest();
    text.current?.scrollBy(0, text.current.clientHeight * 0.9);
  }
  const yes = !request ? "Mark as read" : hasShownEnd ? "Approve" : "Read on";
  // A press that comes too early starts the wait again, so that a held or hammered key never counts.
  const early = { onClickCapture: () => isReady || restartRest(), disabled: !isReady };
  return (
    <>
      <div className="scroll grow" ref={text}>
        {hasCard ? (
          <RequestCard request={request} />
        ) : (
          <pre className={request ? "" : "summary"}>
            {numbered(lines).map(([number, line]) => (
              <div key={number}>
                <Styled line={line} isChanged={request !== undefined && /^[+-]/.test(line.text)} />
              </div>
            ))}
          </pre>
        )}
        {answer && <Markdown text={answer} />}
        <div ref={end} className="end" />
      </div>
      <div className="bar wrap">
        {(request ? approval : row.unread) && (
          <Button
            className="primary"
            keys="y"
            data-key="y"
            {...early}
            onClick={() => (yes === "Read on" ? readOn() : settle(true))}
          >
            {yes}
          </Button>
        )}
        {approval && (
          <Button keys="n" data-key="n" {...early} onClick={() => settle(false)}>
            Reject
          </Button>
        )}
        {children}
      </div>
    </>
  );
}

/** A new `version` fetches the preview again. */
export function SessionPreview({ version, ...props }: Props & { version: number }): ReactNode {
  const { id, host, unreachable } = props.row;
  const { data, error } = useCall("overview.preview", !unreachable && { session: id, markdown: true }, version);
  const subject = JSON.stringify([data?.session, data?.request?.id, data?.approval]);
  return (
    <>
      {data ? <Shown key={subject} {...props} preview={data} /> : <Problem text={error} />}
      {unreachable && (
        <>
          <p className="scroll dim">Its preview appears once {host} is back. Open it to write a prompt meanwhile.</p>
          <div className="bar wrap">{props.children}</div>
        </>
      )}
      <Reply key={props.row.id} row={props.row} advance={props.advance} preview={data} />
    </>
  );
}
