// Charts the tokens or cost of all sessions, with a bar for each day that is divided by agent or by project.
import { type ReactNode, useState } from "react";
import type { UsageRow, UsageTotal } from "../../src/protocol/usage.ts";
import {
  addDays,
  formatCost,
  formatDollars,
  formatTokens,
  nameOfProject,
  usageCells,
} from "../../src/protocol/usage-wording.ts";
import { counted } from "../../src/protocol/wording.ts";
import { useCall } from "../daemon/use-call.ts";
import { withTilde } from "../state/sessions.ts";
import { CloseFooter, showDialog } from "../ui/dialog.tsx";
import { Problem } from "../ui/empty.tsx";

const COLOURS = ["accent", "blue", "amber", "purple", "red", "green"];
const PERIODS = [7, 30, 90, 365];
const timeZone = new Intl.DateTimeFormat().resolvedOptions().timeZone;

interface ToggleProps<T> {
  label: string;
  choices: Record<string, T>;
  value: T;
  set(value: NoInfer<T>): void;
}

function Toggle<const T extends string>({ label, choices, value, set }: ToggleProps<T>): ReactNode {
  return (
    <fieldset className="bar" aria-label={label}>
      {Object.entries(choices).map(([name, choice]) => (
        <button key={name} type="button" className="quiet" aria-pressed={choice === value} onClick={() => set(choice)}>
          {name}
        </button>
      ))}
    </fieldset>
  );
}

const Figures = ({ total }: { total: UsageTotal }) =>
  usageCells(total).map(([heading, text]) => <td key={heading}>{text}</td>);

function Spending(): ReactNode {
  const [measure, setMeasure] = useState<"tokens" | "cost">("tokens");
  const [group, setGroup] = useState<"agent" | "project">("agent");
  const [days, setDays] = useState(30);
  const daily = useCall("usage.report", { by: ["day", group], days, timeZone });
  const summed = useCall("usage.report", daily.data !== undefined && { by: [group], days, timeZone });

  const sizeOf = (row: UsageRow) => row[measure] ?? 0;
  const nameOf = ({ agent, project = "" }: UsageRow) => agent ?? withTilde(nameOfProject(project), undefined);
  const series = summed.data?.rows.toSorted((a, b) => b.tokens - a.tokens) ?? [];
  const colourOf = (row: UsageRow) =>
    `var(--${COLOURS[series.findIndex((each) => each[group] === row[group])] ?? "dim"})`;
  const { since = "", until, rows = [] } = daily.data ?? {};
  const byDay = Map.groupBy(rows, ({ day }) => day);
  const most = Math.max(0, ...byDay.values().map((some) => some.reduce((sum, row) => sum + sizeOf(row), 0)));
  const total = summed.data?.total;

  function barOf(day: string): ReactNode {
    const own = byDay.get(day) ?? [];
    const parts = own.map((row) => `${nameOf(row)}: ${formatTokens(row.tokens)} tokens, cost ${formatCost(row)}`);
    const label = [day, ...parts].join("\n");
    return (
      <div key={day} role="img" aria-label={label} title={label} aria-hidden={own.length === 0}>
        {own.map((row) => (
          <i key={row[group]} style={{ height: `${most && (100 * sizeOf(row)) / most}%`, background: colourOf(row) }} />
        ))}
        {measure === "cost" && own.some(({ unpricedTurns }) => unpricedTurns > 0) && <i className="unknown" />}
      </div>
    );
  }

  return (
    <div className="dialog-body spending">
      <div className="bar wrap">
        <Toggle label="Measure" choices={{ Tokens: "tokens", Cost: "cost" }} value={measure} set={setMeasure} />
        <Toggle label="Group" choices={{ "By agent": "agent", "By project": "project" }} value={group} set={setGroup} />
        <select aria-label="Period" value={days} onChange={({ target }) => setDays(Number(target.value))}>
          {PERIODS.map((count) => (
            <option key={count} value={count}>
              Last {count} days
            </option>
          ))}
        </select>
      </div>
      <Problem text={daily.error ?? summed.error} />
      {daily.data?.missing && <p className="banner warning">{daily.data.missing}</p>}
      {!total && <p className="dim">Counting…</p>}
      {total?.turns === 0 && <p className="dim">No turn ran in these days.</p>}
      {total !== undefined && total.turns > 0 && since && (
        <>
          <figure aria-label="Tokens and cost by day">
            <small>
              {measure === "tokens" ? `${formatTokens(most)} tokens` : most > 0 ? formatDollars(most) : "unknown"}
            </small>
            <div className="days">{Array.from({ length: days }, (_, index) => barOf(addDays(since, index)))}</div>
            <figcaption className="bar">
              <small className="grow">{since}</small>
              <small>{until}</small>
            </figcaption>
          </figure>
          <div className="inventory">
            <table>
              <thead>
                <tr>
                  <th>{group === "agent" ? "Agent" : "Project"}</th>
                  {usageCells(total).map(([heading]) => (
                    <th key={heading}>{heading}</th>
                  ))}
                </tr>
              </thead>
              <tbody>
                {series.map((row) => (
                  <tr key={row[group]}>
                    <th scope="row">
                      <i style={{ background: colourOf(row) }} /> {nameOf(row)}
                    </th>
                    <Figures total={row} />
                  </tr>
                ))}
              </tbody>
              <tfoot>
                <tr>
                  <th scope="row">Total</th>
                  <Figures total={total} />
                </tr>
              </tfoot>
            </table>
          </div>
          {total.unpricedTurns > 0 && (
            <small>
              No cost was reported for {counted(total.unpricedTurns, "turn")}.
              {measure === "cost" && " Stripes mark the days that have some."}
            </small>
          )}
        </>
      )}
      <CloseFooter />
    </div>
  );
}

export const showSpending = (): void => showDialog("What it cost", <Spending />);
