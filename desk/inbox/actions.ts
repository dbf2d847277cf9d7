// Lists what the inbox can do to sessions, apart from answering them. Each entry becomes a button and a key.
import type { OverviewRow } from "../../src/protocol/overview.ts";
import { counted } from "../../src/protocol/wording.ts";
import { merge, removeWorktree, update } from "../conversation/merge.tsx";
import { showPullRequest } from "../conversation/pull-request.tsx";
import { call } from "../daemon/connection.ts";
import { showRace } from "../races/open.ts";
import { rename } from "../sessions/actions.tsx";
import { runCheck } from "../sessions/check.tsx";
import { handOver, retry, setWaiting } from "../sessions/recovery.tsx";
import { confirmDeletion, toggleArchived } from "../sessions/tidy.tsx";
import { select } from "../state/sessions.ts";
import { confirm } from "../ui/dialog.tsx";

export type Rows = [OverviewRow, ...OverviewRow[]];

export interface RowAction {
  /** The `key` of the keyboard event that runs it. */
  key?: string;
  label: string;
  /** It gets the marked rows, if there are any. Otherwise it gets the selected one. */
  several?: boolean;
  applies?(row: OverviewRow): unknown;
  run(rows: Rows): unknown;
}

function stop(rows: Rows): void {
  const text = "This ends the agent and all that it started. The conversation stays, and a prompt takes it up again.";
  confirm(`Stop ${counted(rows.length, "session")}?`, text, "Stop", () =>
    Promise.all(rows.map(({ id }) => call("sessions.stop", { session: id }))),
  );
}

const hasWorktree = ({ finish }: OverviewRow) => finish !== undefined && finish.state !== "removed";

export const ROW_ACTIONS: RowAction[] = [
  { key: "o", label: "Open", run: ([row]) => select(row.id) },
  {
    key: "R",
    label: "Retry",
    several: true,
    applies: (row) => row.recovery,
    run: (rows) => Promise.all(rows.map(retry)),
  },
  {
    key: "W",
    label: "Wait and go on",
    several: true,
    applies: ({ recovery }) => recovery?.state === "limited" || recovery?.state === "needs-client",
    run: (rows) => Promise.all(rows.map((row) => setWaiting(row, true))),
  },
  {
    key: "W",
    label: "Stop waiting",
    several: true,
    applies: ({ recovery }) => recovery?.state === "waiting",
    run: (rows) => Promise.all(rows.map((row) => setWaiting(row, false))),
  },
  { key: "H", label: "Hand over", applies: (row) => row.title, run: ([row]) => handOver(row) },
  { key: "r", label: "Rename", run: ([row]) => rename(row) },
  {
    key: "M",
    label: "Merge",
    applies: (row) =>
      row.host ? row.finish?.state !== "removed" && row.title : hasWorktree(row) && row.finish?.state !== "merged",
    run: ([row]) => merge(row.id),
  },
  { key: "U", label: "Update", applies: hasWorktree, run: ([row]) => update(row.id) },
  { label: "Pull request", applies: hasWorktree, run: ([row]) => showPullRequest(row.id) },
  {
    key: "X",
    label: "Remove worktree",
    several: true,
    applies: hasWorktree,
    run: (rows) => removeWorktree(...rows.map(({ id }) => id)),
  },
  { key: "A", label: "Archive", several: true, applies: (row) => !row.archived, run: toggleArchived },
  { key: "D", label: "Delete", several: true, run: confirmDeletion },
  {
    key: "C",
    label: "Check again",
    several: true,
    applies: (row) => row.check,
    run: (rows) => Promise.all(rows.map((row) => runCheck(row))),
  },
  { key: "P", label: "Compare the race", applies: (row) => row.race, run: ([row]) => showRace(row.id) },
  { label: "Stop", several: true, applies: (row) => row.capabilities.prompts && row.status !== "stopped", run: stop },
];
