// Lets the Console and Artifacts tabs step through a session's turns.
import { ChevronLeft, ChevronRight } from "lucide-react";
import type { ReactNode } from "react";
import { useSessions } from "../state/sessions.ts";
import { type TabProps, updateTab } from "../state/tabs.ts";
import { IconButton } from "../ui/icon-button.tsx";

/** Returns the turn that a tab shows, and the toolbar that chooses another. */
export function useTurnChoice({ session, tab }: TabProps): [turn: number, bar: ReactNode] {
  const latest = useSessions(({ byId }) => byId[session]?.turns ?? 0);
  const turn = Math.min(tab.turn ?? latest, latest);
  const go = (to: number | undefined) => updateTab(session, tab.id, { turn: to, artifact: undefined });
  const bar = (
    <div className="bar tools">
      <IconButton icon={ChevronLeft} label="Previous turn" disabled={turn <= 1} onClick={() => go(turn - 1)} />
      <span>{latest > 0 ? `Turn ${turn} of ${latest}` : "No turn yet"}</span>
      <IconButton icon={ChevronRight} label="Next turn" disabled={turn >= latest} onClick={() => go(turn + 1)} />
      <span className="grow" />
      <button type="button" className="quiet" aria-pressed={!tab.turn} onClick={() => go(tab.turn ? undefined : turn)}>
        Follow the latest
      </button>
    </div>
  );
  return [turn, bar];
}
