// The inbox: the sessions of all projects in the order in which they need the user, beside a preview of one.

import { ChevronLeft, InboxIcon } from "lucide-react";
import { type FormEvent, Fragment, type KeyboardEvent, type ReactNode, useEffect, useRef, useState } from "react";
import type { OverviewRow } from "../../src/protocol/overview.ts";
import { onHost } from "../../src/protocol/wording.ts";
import { on } from "../daemon/connection.ts";
import { useHosts } from "../daemon/hosts.ts";
import { useCall } from "../daemon/use-call.ts";
import { usePreviewed } from "../sessions/attention.ts";
import { HostBanner, HostChip } from "../sessions/hosts.tsx";
import { newTask } from "../sessions/new-session.tsx";
import { showLane } from "../state/lanes.ts";
import { SessionScope } from "../state/scope.ts";
import { baseName, nameOf, projectOf } from "../state/sessions.ts";
import { Stored, useStored } from "../state/stored.ts";
import { Button } from "../ui/button.tsx";
import { Empty, Problem } from "../ui/empty.tsx";
import { IconButton } from "../ui/icon-button.tsx";
import { ROW_ACTIONS, type RowAction, type Rows } from "./actions.ts";
import { isReplying, SessionPreview } from "./preview.tsx";

const REFRESH_MS = 1000;
const SETTLE_MS = 50;
/** The groups that wait for the user, in the order in which an answer leads on to them. */
const WAITING_GROUPS: OverviewRow["group"][] = ["Needs you", "Failed", "Unread"];

const taskDraft = new Stored("inbox-task", "");

/** Returns a number that goes up soon after a session changes, and regularly for the steps of those that work. */
function useVersion(): number {
  const [version, setVersion] = useState(0);
  useEffect(() => {
    const bump = () => setVersion((last) => last + 1);
    let soon: ReturnType<typeof setTimeout> | undefined;
    function bumpSoon(): void {
      if (soon) return;
      soon = setTimeout(() => {
        soon = undefined;
        bump();
      }, SETTLE_MS);
    }
    const stops = [on("session.changed", bumpSoon), on("session.deleted", bumpSoon)];
    const regularly = setInterval(() => document.hidden || bump(), REFRESH_MS);
    return () => {
      for (const stop of stops) stop();
      clearInterval(regularly);
    };
  }, []);
  return version;
}

function TaskForm(): ReactNode {
  const task = useStored(taskDraft);
  function submit(event: FormEvent): void {
    event.preventDefault();
    if (task.trim()) newTask(task, () => taskDraft.set(""));
  }
  return (
    <form className="bar grow" onSubmit={submit}>
      <input
        className="grow"
        data-key="s"
        aria-label="Task"
        placeholder="Start a task in the background (s)"
        value={task}
        onChange={({ target }) => taskDraft.set(target.value)}
      />
    </form>
  );
}

const scrollTo = (element: HTMLElement | null) => element?.scrollIntoView({ block: "nearest" });

function Summary({ row }: { row: OverviewRow }): ReactNode {
  const style = row.failure ? "is-Error" : row.request ? "is-Warning" : "";
  return (
    <small className="clip">
      <span className={style}>{row.step ?? row.failure ?? row.agent}</span>
      {row.notes.map(([text, look]) => (
        <span key={text} className={`is-${look}`}>{` · ${text}`}</span>
      ))}
      {` · ${baseName(projectOf(row) ?? "no project")}`}
    </small>
  );
}

export function Inbox(): ReactNode {
  const version = useVersion();
  const { data: rows = [], error, version: loaded } = useCall("sessions.overview", { discover: false }, version);
  const { data: notices } = useCall("overview.hosts", useHosts().length > 0 && {}, version);
  const [marked, setMarked] = useState<string[]>([]);
  // The ids of the requests answered here are remembered, because the rows show them as pending until the next fetch.
  const [answered] = useState(() => new Set<string>());
  // The selection follows its session, wherever the list moves that.
  const selected = usePreviewed();
  const index = Math.max(
    0,
    rows.findIndex(({ id }) => id === selected),
  );
  // A session that leaves the list stays in the preview during a reply, or the rest of that reply would act as keys.
  const previewed = useRef<OverviewRow>(undefined);
  const isLeftBehind = rows[index]?.id !== selected && previewed.current?.id === selected && isReplying();
  const row = isLeftBehind ? previewed.current : rows[index];
  useEffect(() => {
    previewed.current = row;
  });
  const choose = (id: string | undefined) => id && usePreviewed.setState(id, true);
  useEffect(() => {
    // The user may have chosen another row since this render.
    if (row && usePreviewed.getState() === selected) usePreviewed.setState(row.id, true);
  }, [row, selected]);
  useEffect(() => {
    showLane("conversation", true);
    return () => usePreviewed.setState("", true);
  }, []);

  const toggle = (id: string) =>
    setMarked(marked.includes(id) ? marked.filter((each) => each !== id) : [...marked, id]);
  function advance(): void {
    if (usePreviewed.getState() !== row?.id) return;
    if (row.request) answered.add(row.request);
    const others = [...rows.slice(index + 1), ...rows.slice(0, index)].filter(
      ({ request = "" }) => !answered.has(request),
    );
    choose(WAITING_GROUPS.flatMap((group) => others.filter((other) => other.group === group))[0]?.id);
  }
  function targetsOf({ several, applies }: RowAction): OverviewRow[] {
    const ticked = several ? rows.filter(({ id }) => marked.includes(id)) : [];
    return (ticked.length > 0 ? ticked : rows.slice(index, index + 1)).filter((each) => !applies || applies(each));
  }

  /** A letter works the control whose `data-key` it is, so that a key and a click obey the same guards. */
  function press(event: KeyboardEvent<HTMLElement>): void {
    const { key, currentTarget, repeat } = event;
    const target = event.target as HTMLElement;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (target.closest("input:not([type=checkbox]), textarea, select, .request")) {
      if (key === "Escape") currentTarget.focus();
      return;
    }
    const step = { j: 1, ArrowDown: 1, k: -1, ArrowUp: -1 }[key];
    const control = currentTarget.querySelector<HTMLElement>(`[data-key="${CSS.escape(key)}"]`);
    if (step) choose(rows[index + step]?.id);
    else if (key === "x" && row) toggle(row.id);
    else if (control instanceof HTMLInputElement) control.focus();
    else if (!control) return;
    else if (!repeat) control.click();
    event.preventDefault();
  }

  const buttons = ROW_ACTIONS.map((action) => ({ action, targets: targetsOf(action) }))
    .filter(({ targets }) => targets.length > 0)
    .map(({ action: { label, key, run }, targets }) => (
      <Button key={label} className="quiet" keys={key} data-key={key} onClick={() => run(targets as Rows)}>
        {targets.length > 1 ? `${label} ${targets.length}` : label}
      </Button>
    ));
  return (
    <main className="conversation inbox" data-focus="conversation" tabIndex={-1} onKeyDown={press}>
      <header className="bar top">
        <IconButton icon={ChevronLeft} className="narrow" label="All sessions" onClick={() => showLane("sessions")} />
        <h1>Inbox</h1>
        <TaskForm />
      </header>
      <Problem text={error} />
      {notices?.map(({ host, state, text }) => (
        <HostBanner key={text} host={host} text={text} canRetry={state === "unreachable"} />
      ))}
      {row ? (
        <div className="inbox-parts">
          <section className="scroll" aria-label="All sessions">
            {rows.map((each, at) => (
              <Fragment key={each.id}>
                {rows[at - 1]?.group !== each.group && <h2 data-group={each.group}>{each.group}</h2>}
                <div className="bar" ref={each === row ? scrollTo : undefined}>
                  <input
                    type="checkbox"
                    aria-label={`Mark ${onHost(each.host, nameOf(each))}`}
                    checked={marked.includes(each.id)}
                    onChange={() => toggle(each.id)}
                  />
                  <button type="button" className="session" aria-current={each === row} onClick={() => choose(each.id)}>
                    <span className="bar">
                      <HostChip host={each.host} />
                      <span className="clip">{nameOf(each)}</span>
                    </span>
                    <Summary row={each} />
                  </button>
                </div>
              </Fragment>
            ))}
          </section>
          <section className="inbox-preview" aria-label="Preview">
            <header className="bar">
              <HostChip host={row.host} />
              <h2 className="clip">{nameOf(row)}</h2>
            </header>
            <SessionScope value={row.id}>
              <SessionPreview row={row} version={version} advance={advance}>
                {buttons}
              </SessionPreview>
            </SessionScope>
          </section>
        </div>
      ) : (
        loaded !== undefined && <Empty icon={InboxIcon} title="No sessions yet. Type a task to start one." />
      )}
    </main>
  );
}
