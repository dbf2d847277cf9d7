// The sessions lane: all sessions by project, and the search.

import { Archive, Bell, BellOff, ChartColumn, Command, GitBranch, Inbox, Plus, ServerOff, SunMoon } from "lucide-react";
import { memo, type ReactNode, useEffect, useState } from "react";
import type { SessionInfo } from "../../src/protocol/sessions.ts";
import { formatAge, isBusy, isListed, onHost } from "../../src/protocol/wording.ts";
import { chooseTheme, openPalette } from "../commands.ts";
import { useHosts } from "../daemon/hosts.ts";
import { drafts } from "../state/drafts.ts";
import {
  allProjects,
  answerable,
  baseName,
  nameOf,
  projectName,
  projectOf,
  select,
  showInbox,
  stateOf,
  useSessions,
  withTilde,
} from "../state/sessions.ts";
import { useStored } from "../state/stored.ts";
import { IconButton } from "../ui/icon-button.tsx";
import { moveFocus } from "../ui/keys.ts";
import { notifying, toggleNotifications } from "./attention.ts";
import { HostChip } from "./hosts.tsx";
import { Matches } from "./matches.tsx";
import { newSession } from "./new-session.tsx";
import { showSpending } from "./spending.tsx";
import { PausedPrompts, Planning, Status } from "./status.tsx";

const FIRST_ROWS = 8;

const SessionRow = memo(({ session, isCurrent, age }: { session: SessionInfo; isCurrent: boolean; age: string }) => (
  <button
    type="button"
    className={`session${session.unread ? " unread" : ""}`}
    aria-current={isCurrent}
    onClick={() => select(session.id)}
  >
    <span className="clip">{nameOf(session)}</span>
    {session.unread && <span className="dot" role="img" aria-label="unread" />}
    <small>
      {stateOf(session) !== "idle" && <Status session={session} />}
      <Planning session={session} />
      <PausedPrompts session={session} />
      {session.archived && <Archive aria-label="archived" />}
      {session.worktree && <GitBranch aria-label="in a worktree" />}
      <span className="clip">
        {session.agent} · {age}
      </span>
    </small>
  </button>
));

interface ProjectProps {
  host?: string;
  path: string;
  name: string;
  sessions: SessionInfo[];
  now: number;
}

function Project({ host, path, name, sessions, now }: ProjectProps): ReactNode {
  const current = useSessions((state) => state.current);
  const [limit, setLimit] = useState(FIRST_ROWS);
  const staysListed = (each: SessionInfo) =>
    each.id === current || isBusy(each) || each.unread || each.queue.length > 0;
  const shown = sessions.filter((each, index) => index < limit || staysListed(each));
  return (
    <section aria-label={onHost(host, name)}>
      <header className="bar">
        <HostChip host={host} />
        <h2 className="clip grow" title={withTilde(path, host)}>
          {name}
        </h2>
        <IconButton
          icon={Plus}
          label={`New session in ${onHost(host, name)}`}
          onClick={() => newSession({ host, path })}
        />
      </header>
      {shown.map((each) => (
        <SessionRow
          key={each.id}
          session={each}
          isCurrent={each.id === current}
          age={formatAge(now - each.updatedAt)}
        />
      ))}
      {shown.length < sessions.length && (
        <button type="button" className="link" onClick={() => setLimit(limit * 4)}>
          {sessions.length - shown.length} more
        </button>
      )}
    </section>
  );
}

function useMinute(): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 60_000);
    return () => clearInterval(timer);
  }, []);
  return now;
}

export function SessionsLane(): ReactNode {
  const { byId, current, loaded, requests } = useSessions();
  const waiting = new Set(answerable({ requests, byId }).map(({ session }) => session)).size;
  const [query, setQuery] = useState("");
  const [isNotifying, now, typed] = [useStored(notifying), useMinute(), query.trim()];
  const paths = allProjects();
  const down = useHosts().flatMap(({ name, state }) => (state === "down" ? name : []));
  const sessions = Object.values(byId)
    .filter((each) => isListed(each) || each.id === current)
    .filter(
      (each) =>
        each.title ||
        each.name ||
        each.worktree ||
        isBusy(each) ||
        each.queue.length > 0 ||
        each.id === current ||
        drafts.get(each.id) !== drafts.initial,
    )
    .filter((each) =>
      `${nameOf(each)} ${typed && onHost(each.host, projectName(each, paths))}`
        .toLowerCase()
        .includes(typed.toLowerCase()),
    )
    .sort((a, b) => b.updatedAt - a.updatedAt);
  // Projects are sorted by machine and name, so that none jumps from under the pointer when its sessions change.
  const projects = [...Map.groupBy(sessions, (each) => `${each.host ?? ""}:${projectOf(each) ?? ""}`)]
    .map(([key, own]) => {
      const first = own[0] as SessionInfo;
      return { key, host: first.host, path: projectOf(first) ?? "", name: projectName(first, paths), sessions: own };
    })
    .sort(
      (a, b) =>
        (a.host ?? "").localeCompare(b.host ?? "") ||
        baseName(a.path).localeCompare(baseName(b.path)) ||
        a.path.localeCompare(b.path),
    );
  return (
    <nav className="sessions" aria-label="Sessions" onKeyDown={(event) => moveFocus(event, "input, .session")}>
      <header className="bar top">
        <img src="/icon.svg" alt="" width="20" height="20" />
        <strong className="grow clip">Agent Workbench</strong>
        <IconButton icon={Plus} label="New session" onClick={() => newSession()} />
      </header>
      <button type="button" className="inbox-link" onClick={showInbox}>
        <Inbox />
        <span className="grow">Inbox</span>
        {waiting > 0 && <span className="chip warning">{waiting} waiting</span>}
      </button>
      <input
        type="search"
        data-focus="sessions"
        aria-label="Search sessions"
        placeholder="Search"
        value={query}
        onChange={({ target }) => setQuery(target.value)}
      />
      <div className="scroll">
        {projects.map(({ key, ...project }) => (
          <Project key={key} {...project} now={now} />
        ))}
        {typed ? (
          <Matches typed={typed} />
        ) : (
          loaded && projects.length === 0 && <p className="dim">Sessions appear here, wherever you start them.</p>
        )}
      </div>
      {down.length > 0 && (
        <button type="button" className="banner warning hosts-down" onClick={showInbox}>
          <ServerOff />
          <span className="clip">{down.join(", ")} unreachable</span>
        </button>
      )}
      <footer className="bar">
        <button type="button" className="quiet grow" onClick={openPalette}>
          <Command />
          Commands<kbd>Ctrl K</kbd>
        </button>
        <IconButton
          icon={isNotifying ? Bell : BellOff}
          label="Desktop notifications"
          aria-pressed={isNotifying}
          onClick={toggleNotifications}
        />
        <IconButton icon={ChartColumn} label="What it cost" onClick={showSpending} />
        <IconButton icon={SunMoon} label="Theme" onClick={chooseTheme} />
      </footer>
    </nav>
  );
}
