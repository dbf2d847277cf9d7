// The Race tab, which shows the entries of the session's race side by side.
import { Trophy } from "lucide-react";
import { Fragment, type ReactNode, useEffect, useState } from "react";
import type { Race, RaceRow } from "../../src/protocol/races.ts";
import { isBusy } from "../../src/protocol/wording.ts";
import { pickEntry } from "../conversation/merge.tsx";
import { undoRewind } from "../conversation/rewind.tsx";
import { call } from "../daemon/connection.ts";
import { useCall } from "../daemon/use-call.ts";
import { notify } from "../state/notices.ts";
import { useSessions } from "../state/sessions.ts";
import { useStored } from "../state/stored.ts";
import { openTab, showConversation, type TabProps, workPanels } from "../state/tabs.ts";
import { Button } from "../ui/button.tsx";
import { Checkbox } from "../ui/checkbox.tsx";
import { confirm } from "../ui/dialog.tsx";
import { Empty, Problem } from "../ui/empty.tsx";
import { newRace } from "./new-race.tsx";
import { chooseRace, showRace } from "./open.ts";

const REFRESH_MS = 1000;

/** The diff opens in the entry's own panel, where its files and comments belong. */
function showDiff(entry: string, source: string): void {
  showRace(entry);
  openTab(entry, { kind: "review", source, path: undefined, root: undefined });
}

function remove({ id: race }: Race): void {
  const done = () => notify("Removed the race and its worktrees. The conversations stay.");
  confirm("Remove the race?", "This deletes its worktrees. The conversations stay.", "Remove", async () => {
    const { removed, unmerged } = await call("races.remove", { race });
    if (removed) return done();
    const warning = `These entries work, or have work that is not merged: ${unmerged.join(", ")}.`;
    const force = () => call("races.remove", { race, force: true }).then(done);
    return confirm("Delete work that is not merged?", warning, "Delete it for good", force);
  });
}

interface EntryProps {
  race: Race;
  row: RaceRow;
  isShown: boolean;
  isMarked: boolean;
  mark(isMarked: boolean): void;
}

function EntryCard({ race, row, isShown, isMarked, mark }: EntryProps): ReactNode {
  const { session, label, cells, remarks, picked } = row;
  function open(): void {
    showRace(session);
    showConversation(session);
  }
  return (
    <section className="race-entry" aria-label={label} aria-current={isShown}>
      <button type="button" className="link" title="Show the conversation" onClick={open}>
        <b>{label}</b>
      </button>
      <dl className="facts">
        {race.columns.slice(1).map((column, at) => (
          <Fragment key={column}>
            <dt>{column}</dt>
            <dd className={`is-${cells[at + 1]?.style}`}>{cells[at + 1]?.text}</dd>
          </Fragment>
        ))}
      </dl>
      <div>
        {remarks.map(({ text, style }) => (
          <p key={text} className={`is-${style}`}>
            {text}
          </p>
        ))}
      </div>
      <Checkbox checked={isMarked} change={mark}>
        Compare
      </Checkbox>
      <div className="bar wrap">
        <Button onClick={() => showDiff(session, "session")}>Diff</Button>
        {picked ? (
          <Button onClick={() => undoRewind(session)}>Undo the pick</Button>
        ) : (
          <Button
            className="primary"
            disabled={race.rows.some((each) => each.picked)}
            onClick={() => pickEntry(session)}
          >
            Pick
          </Button>
        )}
      </div>
    </section>
  );
}

export function RaceTab({ session, tab }: TabProps): ReactNode {
  const id = useSessions(({ byId }) => byId[session]?.race?.id);
  const { active, mode } = useStored(workPanels, session);
  const isShown = active === tab.id && mode !== "hidden";
  const [tick, setTick] = useState(0);
  const [marked, setMarked] = useState<string[]>([]);
  const { data: race, error, version } = useCall("races.get", id !== undefined && { race: id, polls: true }, tick);
  // The next call waits for the last answer, so that a slow answer is not overtaken for ever.
  useEffect(() => {
    const timer = isShown && version === tick ? setTimeout(() => setTick(tick + 1), REFRESH_MS) : undefined;
    return () => clearTimeout(timer);
  }, [isShown, version, tick]);

  if (!id)
    return (
      <Empty icon={Trophy} title="This session is in no race">
        <p>A race gives one prompt to several agents or models, each in a worktree of its own.</p>
        <div className="bar">
          <Button onClick={() => newRace()}>Start a race</Button>
          <Button onClick={() => chooseRace()}>Compare a race</Button>
        </div>
      </Empty>
    );
  if (!race) return <Problem text={error} />;
  const [from, to] = marked;
  return (
    <>
      <div className="bar tools wrap">
        <b className="clip grow">{race.title}</b>
        <Button
          disabled={!to}
          title="Tick Compare on two entries"
          onClick={() => to && showDiff(to, `between ${from} ${to}`)}
        >
          Diff of the two
        </Button>
        {race.rows.some(({ resumable }) => resumable) && (
          <Button onClick={() => call("races.resume", { race: id })}>Resume</Button>
        )}
        {race.entries.some(isBusy) && <Button onClick={() => call("races.abort", { race: id })}>Abort all</Button>}
        <Button onClick={() => remove(race)}>Remove the race</Button>
      </div>
      <div className="scroll">
        <div className="race">
          {race.rows.map((row) => (
            <EntryCard
              key={row.session}
              race={race}
              row={row}
              isShown={row.session === session}
              isMarked={marked.includes(row.session)}
              mark={(isMarked) =>
                setMarked(isMarked ? [...marked.slice(-1), row.session] : marked.filter((each) => each !== row.session))
              }
            />
          ))}
        </div>
      </div>
    </>
  );
}
