// Sets the entries of a race side by side, with their figures in the words that every client shows.
import { existsSync } from "node:fs";
import { changedFiles, sessionPairs } from "../changes/session-diff.ts";
import type { Tracker } from "../changes/tracker.ts";
import type { Cell, Race, RaceRow } from "../protocol/races.ts";
import type { SessionInfo } from "../protocol/sessions.ts";
import { counted, describeCheck, describeEnd, formatDuration } from "../protocol/wording.ts";
import type { Requests } from "../sessions/requests.ts";
import type { Session } from "../sessions/session.ts";
import type { Sessions } from "../sessions/sessions.ts";
import { StoredTranscript } from "../store/transcripts.ts";
import { headline } from "../transcript/lines.ts";
import type { Entry } from "./entries.ts";
import type { Races } from "./races.ts";

const COLUMNS = ["Entry", "State", "Check", "Diff", "Turns", "Time", "Cost"];
const MAX_REMARK_CHARACTERS = 200;

type Size = Pick<RaceRow, "files" | "added" | "removed">;

export class Comparison {
  readonly #races: Races;
  readonly #sessions: Sessions;
  readonly #tracker: Tracker;
  readonly #requests: Requests;
  /** The size of each entry's diff, until its files change. An open comparison asks for it every second. */
  readonly #sizes = new WeakMap<Session, Promise<Size>>();

  constructor(races: Races, sessions: Sessions, tracker: Tracker, requests: Requests) {
    this.#races = races;
    this.#sessions = sessions;
    this.#tracker = tracker;
    this.#requests = requests;
    tracker.on("changed", ({ session }) => {
      const changed = session && sessions.get(session);
      if (changed) this.#sizes.delete(changed);
    });
  }

  heading(entries: Entry[]): Omit<Race, "columns" | "rows"> {
    const [{ race: id, title, createdAt }] = entries as [Entry];
    const infos = entries.map(({ session }) => this.#sessions.find(session).info());
    return { id, title, createdAt, cwd: infos[0]?.worktree?.origin ?? "", entries: infos };
  }

  async of(entries: Entry[]): Promise<Race> {
    const sizes: Size[] = [];
    for (const { session } of entries) sizes.push(await this.#sizeOf(this.#sessions.find(session)));
    const heading = this.heading(entries);
    const rows = entries.map((entry, at) => this.#rowOf(entry, heading.entries[at] as SessionInfo, sizes[at] as Size));
    return { ...heading, columns: COLUMNS, rows };
  }

  /** Only what the agent wrote counts, and not the set-up's or the check's files, nor ignored folders. */
  #sizeOf(session: Session): Promise<Size> {
    const measure = async () => {
      const files = await changedFiles({ ...(await sessionPairs(this.#tracker.log, session)), groups: [] });
      const sum = (side: "added" | "removed") => files.reduce((total, file) => total + file[side], 0);
      return { files: files.length, added: sum("added"), removed: sum("removed") };
    };
    const size = this.#sizes.get(session) ?? measure();
    this.#sizes.set(session, size);
    size.catch(() => this.#sizes.delete(session));
    return size;
  }

  #rowOf(entry: Entry, info: SessionInfo, size: Size): RaceRow {
    const { id, check, usage, turns, turnStartedAt } = info;
    const ended = new StoredTranscript(this.#tracker.log.db, id).durationOfTurns();
    const durationMs = ended + (turnStartedAt ? Date.now() - turnStartedAt : 0);
    const [picked, cost] = [this.#races.isPicked(entry), usage?.cost ?? 0];
    const [verdict, style] = check ? describeCheck({ ...check, checkFiles: [] }) : ["none", "Dim"];
    const cells = [
      { text: entry.label },
      picked ? { text: "picked", style: "Success" } : stateOf(info),
      { text: verdict.replace(/^check /, ""), style: check?.style ?? style },
      { text: size.files > 0 ? `${counted(size.files, "file")} +${size.added} -${size.removed}` : "none" },
      { text: `${turns}` },
      { text: formatDuration(durationMs) },
      // An agent that reports no price must not look free.
      cost > 0 ? { text: `$${cost.toFixed(cost < 0.1 ? 4 : 2)}` } : { text: "unknown", style: "Dim" },
    ];
    const resumable = this.#races.nextStepOf(entry) !== undefined;
    return {
      session: id,
      label: entry.label,
      picked,
      resumable,
      ...size,
      durationMs,
      cost,
      cells,
      remarks: this.#remarksOf(info),
    };
  }

  #remarksOf({ id, status, lastTurn, check }: SessionInfo): Cell[] {
    const [request] = this.#requests.list(id);
    const remarks: [text: string | false | undefined, style: string][] = [
      [request && `Waiting for you: ${request.title}`, "Warning"],
      [status !== "working" && lastTurn?.cause && describeEnd(lastTurn), "Error"],
      [check?.cause && check.status !== "failed" && `The check: ${check.cause}`, "Error"],
      [check?.checkFiles[0] && `Changed the tests or the check: ${check.checkFiles.join(", ")}`, "Warning"],
    ];
    return remarks.flatMap(([text, style]) => (text ? { text: headline(text, MAX_REMARK_CHARACTERS), style } : []));
  }
}

function stateOf({ status, activity, lastTurn, worktree }: SessionInfo): Cell {
  if (status === "attention") return { text: "needs you", style: "Warning" };
  if (status === "working") return { text: activity?.replace(/ for .*/, "") ?? "working", style: "Working" };
  if (!existsSync(worktree?.path ?? "")) return { text: "removed", style: "Dim" };
  if (!lastTurn) return { text: "not started", style: "Warning" };
  if (lastTurn.outcome === "completed") return { text: "done" };
  return { text: lastTurn.outcome, style: lastTurn.outcome === "failed" ? "Error" : "Warning" };
}
