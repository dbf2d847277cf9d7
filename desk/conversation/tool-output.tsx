// Shows all that a tool call has printed, also while it runs.
import { type ReactNode, useEffect, useRef, useState } from "react";
import type { ToolBlock } from "../../src/protocol/blocks.ts";
import { MAX_OUTPUT_CHARACTERS } from "../../src/protocol/limits.ts";
import { Output } from "../code/output.tsx";
import { call } from "../daemon/connection.ts";
import { useCall, useEpoch } from "../daemon/use-call.ts";
import { useFeed } from "../state/feed.ts";

/** A running command's block holds only the end of its output, so the rest is fetched as it grows. */
function useRunningOutput({ call: id, seq, status }: ToolBlock): string {
  const [epoch, session] = [useEpoch(), useFeed((feed) => feed.session)];
  const [known, setKnown] = useState({ text: "", seq: 0 });
  const isFetching = useRef(false);
  useEffect(() => {
    if (!epoch || !session || status !== "running" || known.seq === seq || isFetching.current) return;
    isFetching.current = true;
    void call("sessions.output", { session, call: id, from: known.text.length })
      .catch(() => ({ text: "" }))
      .then(({ text }) => {
        isFetching.current = false;
        setKnown({ text: known.text + text, seq });
      });
  }, [epoch, session, id, seq, status, known]);
  return known.text;
}

export function ToolOutput({ tool }: { tool: ToolBlock }): ReactNode {
  const { text, blob } = tool.output;
  const running = useRunningOutput(tool);
  const stored = useCall("blobs.get", blob !== undefined && { blob }).data?.text;
  const [lastWhole, setLastWhole] = useState<string>();
  const live = running.length > MAX_OUTPUT_CHARACTERS ? running + text : running;
  const whole = blob === undefined ? (tool.status === "running" && live) || text : stored;
  // While a blob loads, the text from before stays, so that the reader's place does not move.
  if (whole !== undefined && whole !== lastWhole) setLastWhole(whole);
  return <Output text={whole ?? (lastWhole || text)} />;
}
