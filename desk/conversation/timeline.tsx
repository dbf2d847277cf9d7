// Steps through a session's tool calls. All clients share the position, and the conversation opens the call that is there.

import { ChevronFirst, ChevronLeft, ChevronRight, Pause, Play } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import type { Params } from "../../src/protocol/methods.ts";
import type { Playhead } from "../../src/protocol/timeline.ts";
import { call, on, tell } from "../daemon/connection.ts";
import { useAttempt } from "../daemon/use-call.ts";
import { useSessions } from "../state/sessions.ts";
import { IconButton } from "../ui/icon-button.tsx";
import { scrollFeedToEnd } from "../ui/scrolling.ts";

export function Timeline({ session }: { session: string }): ReactNode {
  const [attempt, retry] = useAttempt();
  const [playhead, setPlayhead] = useState<Playhead>();
  const { step = 0, steps = 0, live = true, playing, turn = 0, block, title } = playhead ?? {};

  useEffect(() => {
    if (!attempt) return undefined;
    const stop = on("timeline.changed", (moved) => moved.session === session && setPlayhead(moved));
    void call("timeline.open", { session }).then(setPlayhead, (error) => {
      if (!retry(error)) throw error;
    });
    return () => {
      stop();
      tell("timeline.close", { session });
    };
  }, [attempt, retry, session]);

  useEffect(() => {
    if (live || !block) return undefined;
    useSessions.setState({ target: { turn, block } });
    return () => useSessions.setState({ target: undefined });
  }, [live, turn, block]);

  const seek = (to: Params<"timeline.seek">["to"]) => call("timeline.seek", { session, to });
  async function goLive(): Promise<void> {
    await seek("live");
    scrollFeedToEnd();
  }
  return (
    <fieldset className="strip bar" aria-label="Timeline" disabled={steps === 0}>
      <IconButton icon={ChevronFirst} label="First step" onClick={() => seek("first")} />
      <IconButton icon={ChevronLeft} label="Previous step" repeats onClick={() => seek("previous")} />
      <IconButton
        icon={playing ? Pause : Play}
        label={playing ? "Pause" : "Play"}
        onClick={() => call("timeline.play", { session })}
      />
      <IconButton icon={ChevronRight} label="Next step" repeats onClick={() => seek("next")} />
      <input
        type="range"
        className="grow"
        aria-label="Step"
        aria-valuetext={`${step}: ${title}`}
        min={1}
        max={steps}
        value={step}
        onChange={({ target }) => seek(target.valueAsNumber)}
      />
      <small>{steps > 0 ? `${step}/${steps}` : playhead && "No tool calls yet"}</small>
      {steps > 0 && <small className="clip step">{title}</small>}
      <button type="button" className="quiet" aria-pressed={live} onClick={goLive}>
        Live
      </button>
    </fieldset>
  );
}
