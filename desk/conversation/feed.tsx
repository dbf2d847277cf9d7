// Shows the loaded turns, buttons that load the ones between them, and the requests that wait.
import { ArrowDown, ServerOff, Sparkles } from "lucide-react";
import { Fragment, type ReactNode, useEffect, useRef, useState } from "react";
import type { SessionInfo } from "../../src/protocol/sessions.ts";
import { counted } from "../../src/protocol/wording.ts";
import { useCall } from "../daemon/use-call.ts";
import { loadTurns, useFeed } from "../state/feed.ts";
import { useSessions } from "../state/sessions.ts";
import { Button } from "../ui/button.tsx";
import { Empty, Problem } from "../ui/empty.tsx";
import { RequestCard } from "./request-card.tsx";
import { showHit } from "./search-hit.ts";
import { Turn } from "./turn.tsx";
import { UnsentReplies } from "./unsent-replies.tsx";

const PAGE_TURNS = 20;
const NEAR_END_PIXELS = 60;

function UnloadedTurns({ session, first, last }: { session: string; first: number; last: number }): ReactNode {
  const load = () => loadTurns(session, Math.max(first, last - PAGE_TURNS + 1), last);
  return (
    <Button className="fold" onClick={load}>
      {counted(last - first + 1, "earlier turn")}
    </Button>
  );
}

/** Has the agent send the turns of a session that began in its own terminal, and says so meanwhile. */
function Loading({ session: { id, agent, problem } }: { session: SessionInfo }): ReactNode {
  const [attempt, setAttempt] = useState(0);
  const { error, version } = useCall("sessions.load", { session: id }, attempt);
  if (error && version === attempt)
    return (
      <>
        {error !== problem && <Problem text={error} />}
        <Button onClick={() => setAttempt(attempt + 1)}>Try again to load the conversation</Button>
      </>
    );
  return (
    <p className="status working" role="status">
      Loading the conversation from {agent}…
    </p>
  );
}

export function Feed({ session }: { session: SessionInfo }): ReactNode {
  const { id, capabilities } = session;
  const feed = useFeed();
  const requests = useSessions((state) => state.requests).filter((request) => request.session === id);
  const target = useSessions((state) => state.target);
  const scroller = useRef<HTMLDivElement>(null);
  const [isScrolledUp, setScrolledUp] = useState(false);
  const isLoaded = feed.session === id && feed.seq !== undefined;
  const turns = isLoaded ? [...feed.turns].sort(([a], [b]) => a - b) : [];
  const hasTarget = target !== undefined && isLoaded && feed.turns.has(target.turn);

  useEffect(() => {
    if (!target || !isLoaded) return undefined;
    const place = target.block ? `[data-block="${target.block}"]` : `[data-turn="${target.turn}"]`;
    const element = scroller.current?.querySelector(place);
    if (!hasTarget) void loadTurns(id, Math.max(0, target.turn - 1), target.turn + 2);
    element?.scrollIntoView();
    return element && target.words ? showHit(element, target.words) : undefined;
  }, [id, target, isLoaded, hasTarget]);

  return (
    <div className="feed-frame">
      {/* The feed is laid out from the bottom, so it stays at the end by itself and does not move when earlier turns come. */}
      <div
        className="feed"
        ref={scroller}
        onScroll={({ currentTarget }) => setScrolledUp(currentTarget.scrollTop < -NEAR_END_PIXELS)}
      >
        <div className="column">
          {!isLoaded && session.unreachable && requests.length === 0 && (
            <Empty icon={ServerOff} title={`The conversation appears once ${session.host} is back`} />
          )}
          {session.unloaded && <Loading key={id} session={session} />}
          {isLoaded && !session.unloaded && turns.length === 0 && requests.length === 0 && (
            <Empty icon={Sparkles} title={capabilities.prompts ? "What shall we work on?" : "Nothing has happened yet"}>
              {capabilities.prompts && (
                <p>
                  Type <kbd>@</kbd> to mention a file and <kbd>/</kbd> for commands, or paste an image.
                </p>
              )}
            </Empty>
          )}
          {turns.map(([turn, blocks], index) => {
            const first = (turns[index - 1]?.[0] ?? 0) + 1;
            return (
              <Fragment key={turn}>
                {first < turn && <UnloadedTurns session={id} first={first} last={turn - 1} />}
                <Turn
                  session={id}
                  turn={turn}
                  blocks={blocks}
                  canRewind={capabilities.prompts}
                  target={target?.turn === turn ? target.block : undefined}
                />
              </Fragment>
            );
          })}
          {requests.map((request) => (
            <RequestCard key={request.id} request={request} version={feed.seq} />
          ))}
          <UnsentReplies session={id} />
          {session.status === "working" && !session.unreachable && (
            <p className="status working">{session.activity ?? "working"}</p>
          )}
        </div>
      </div>
      {isScrolledUp && (
        <button
          type="button"
          className={`to-end${requests.length > 0 ? " is-Warning" : ""}`}
          onClick={() => scroller.current?.scrollTo(0, 0)}
        >
          <ArrowDown />
          {requests.length > 0 ? "Needs you" : "Latest"}
        </button>
      )}
    </div>
  );
}
