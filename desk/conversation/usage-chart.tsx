// Charts a session's tokens or cost, with a bar for each turn.

import { type ReactNode, useState } from "react";
import type { Usage } from "../../src/protocol/blocks.ts";
import type { SessionInfo } from "../../src/protocol/sessions.ts";
import { counted } from "../../src/protocol/wording.ts";
import { useCall } from "../daemon/use-call.ts";
import { select } from "../state/sessions.ts";
import { moveFocus } from "../ui/keys.ts";

const MAX_BARS = 100;
const SERIES = { input: "input", cacheWrite: "cache written", cacheRead: "cache read", output: "output", cost: "cost" };
const MEASURES = { Tokens: ["input", "cacheWrite", "cacheRead", "output"], Cost: ["cost"] } as const;
type Measure = keyof typeof MEASURES;

const compact = new Intl.NumberFormat("en", { notation: "compact" }).format;
const dollars = new Intl.NumberFormat("en", { style: "currency", currency: "USD", maximumFractionDigits: 4 }).format;
const sumOf = (usage: Usage, measure: Measure) => MEASURES[measure].reduce((sum, name) => sum + usage[name], 0);
const describe = (all: Usage[]) =>
  `${compact(all.reduce((sum, each) => sum + sumOf(each, "Tokens"), 0))} tokens, ${dollars(all.reduce((sum, { cost }) => sum + cost, 0))}`;

export function UsageChart({ session: { id, turns, status } }: { session: SessionInfo }): ReactNode {
  const { data = [] } = useCall("sessions.usage", { session: id }, `${turns} ${status}`);
  const [measure, setMeasure] = useState<Measure>("Tokens");
  const shown = data.slice(-MAX_BARS);
  const most = Math.max(0, ...shown.map((usage) => sumOf(usage, measure)));
  return (
    <figure
      className="strip usage"
      aria-label="Tokens and cost by turn"
      onKeyDown={(event) => moveFocus(event, ".bars button", true)}
    >
      <figcaption className="bar wrap">
        {(["Tokens", "Cost"] as const).map((name) => (
          <button
            key={name}
            type="button"
            className="quiet"
            aria-pressed={name === measure}
            onClick={() => setMeasure(name)}
          >
            {name}
          </button>
        ))}
        <span className="bar wrap legend">
          {MEASURES[measure].map((name) => (
            <small key={name}>
              <i className={name} /> {SERIES[name]}
            </small>
          ))}
        </span>
      </figcaption>
      <div className="bars">
        {most === 0 ? (
          <small>No finished turn has reported any.</small>
        ) : (
          shown.map((usage, index) => {
            const label = `Turn ${usage.turn}: ${describe([usage])}`;
            return (
              <button
                key={usage.turn}
                type="button"
                aria-label={label}
                title={label}
                tabIndex={index === 0 ? 0 : -1}
                onClick={() => select(id, { turn: usage.turn })}
              >
                {MEASURES[measure].map((name) => (
                  <i key={name} className={name} style={{ height: `${(100 * usage[name]) / most}%` }} />
                ))}
              </button>
            );
          })
        )}
      </div>
      {most > 0 && (
        <small>
          {describe(data)} in {counted(data.length, "turn")}
          {data.length > MAX_BARS && `, of which the last ${MAX_BARS} are drawn`}. The tallest bar is{" "}
          {measure === "Cost" ? dollars(most) : `${compact(most)} tokens`}.
        </small>
      )}
    </figure>
  );
}
