// Holds the loaded turns of the session that is shown, and keeps them up to date.
import { useEffect } from "react";
import { create } from "zustand";
import type { Block, BlockChange } from "../../src/protocol/blocks.ts";
import type { BlockBatch } from "../../src/protocol/sessions.ts";
import { call, on, tell } from "../daemon/connection.ts";
import { useAttempt } from "../daemon/use-call.ts";
import { narrowWindow, useLane } from "./lanes.ts";

/** A turn's array is replaced only when that turn changes. */
type Turns = ReadonlyMap<number, Block[]>;

export const useFeed = create<{ session?: string; seq?: number; turns: Turns }>(() => ({ turns: new Map() }));

function withChanges(before: Turns, changes: BlockChange[]): Turns {
  const turns = new Map(before);
  for (const change of changes) {
    if (change.op === "cut") {
      for (const turn of turns.keys()) if (turn >= change.turn) turns.delete(turn);
      continue;
    }
    const { turn, id } = change.op === "put" ? change.block : change;
    // A check can turn stale in a turn that is not loaded.
    if (
      change.op === "put" &&
      change.block.kind === "check" &&
      !turns.has(turn) &&
      turns.keys().some((each) => each > turn)
    )
      continue;
    const known = turns.get(turn) ?? [];
    const blocks = known === before.get(turn) ? [...known] : known;
    const index = blocks.findLastIndex((block) => block.id <= id);
    const old = blocks[index]?.id === id ? blocks[index] : undefined;
    if (change.op === "put") blocks.splice(old ? index : index + 1, old ? 1 : 0, change.block);
    else if (old && "text" in old) blocks[index] = { ...old, text: old.text + change.text };
    turns.set(turn, blocks);
  }
  return turns;
}

function receive({ session, seq, reset, changes }: BlockBatch): void {
  const feed = useFeed.getState();
  if (session !== feed.session) return;
  useFeed.setState({ seq, turns: withChanges(reset ? new Map() : feed.turns, changes) });
  // The latest turns are fetched again, because a rewind may have removed all that were loaded.
  if (changes.some(({ op }) => op === "cut")) void call("sessions.subscribe", { session }).then(receive);
}

on("blocks.changed", receive);

export async function loadTurns(session: string, first: number, last: number): Promise<void> {
  const blocks = await call("sessions.page", { session, first: first <= 1 ? 0 : first, last });
  const { session: shown, turns } = useFeed.getState();
  if (shown === session) useFeed.setState({ turns: new Map([...Map.groupBy(blocks, ({ turn }) => turn), ...turns]) });
}

/** Loads the turns of `session` and follows their changes. While they can be seen, the session does not become unread. */
export function useFollowing(session: string): void {
  const [attempt, retry] = useAttempt();
  useEffect(() => {
    if (useFeed.getState().session !== session) useFeed.setState({ session, seq: undefined, turns: new Map() });
    if (!attempt) return undefined;
    function reportVisibility(): void {
      const isBehindList = narrowWindow.matches && useLane.getState() === "sessions";
      tell("sessions.show", { session, shown: !document.hidden && !isBehindList });
    }
    void call("sessions.subscribe", { session, since: useFeed.getState().seq }).then(receive, (error) => {
      if (!retry(error)) throw error;
    });
    reportVisibility();
    const leaving = new AbortController();
    document.addEventListener("visibilitychange", reportVisibility, leaving);
    narrowWindow.addEventListener("change", reportVisibility, leaving);
    leaving.signal.onabort = useLane.subscribe(reportVisibility);
    return () => {
      leaving.abort();
      tell("sessions.unsubscribe", { session });
      tell("sessions.show", { session, shown: false });
    };
  }, [attempt, retry, session]);
}
