// Lists a session's MCP servers, skills and commands, as far as its agent reports them.
import { type ReactNode, useState } from "react";
import type { Choices } from "../../src/protocol/controls.ts";
import type { SessionInfo } from "../../src/protocol/sessions.ts";
import { numbered } from "../code/styled.tsx";
import { useCall } from "../daemon/use-call.ts";
import { CloseFooter, showDialog } from "../ui/dialog.tsx";
import { AskingAgent } from "./asking-agent.tsx";

type Row = [name: string, description: string];

function sectionsOf({ mcpServers, commands }: Choices): Record<string, Row[]> {
  const rowsOf = (areSkills: boolean) =>
    commands
      .filter(({ source }) => (source === "skill") === areSkills)
      .map(({ name, description = "" }): Row => [name.startsWith("$") ? name : `/${name}`, description]);
  return {
    "MCP servers": mcpServers.map(({ name, status, tools }) => [
      name,
      [status, tools.join(", ")].filter(Boolean).join(": "),
    ]),
    Skills: rowsOf(true),
    Commands: rowsOf(false),
  };
}

function Section({ heading, rows, filter }: { heading: string; rows: Row[]; filter: string }): ReactNode {
  const fitting = rows.filter((row) => row.join(" ").toLowerCase().includes(filter.trim().toLowerCase()));
  return (
    <section aria-label={heading}>
      <h3>
        {heading} <span className="chip">{fitting.length}</span>
      </h3>
      {rows.length === 0 && (
        <p className="dim">The agent has reported none. Some agents report them only with a prompt.</p>
      )}
      {numbered(fitting).map(([number, [name, description]]) => (
        <details key={number}>
          <summary className="clip">
            <code>{name}</code> <span className="dim">{description}</span>
          </summary>
          <p className="verbatim dim">{description || "The agent gives no description."}</p>
        </details>
      ))}
    </section>
  );
}

function Tools({ session: { id, agent, cwd, host } }: { session: SessionInfo }): ReactNode {
  const { data, error } = useCall("agent.choices", { session: id });
  const [filter, setFilter] = useState("");
  return (
    <div className="dialog-body">
      <input aria-label="Filter" placeholder="Type to filter" onChange={({ target }) => setFilter(target.value)} />
      {data ? (
        <div className="inventory">
          {Object.entries(sectionsOf(data)).map(([heading, rows]) => (
            <Section key={heading} heading={heading} rows={rows} filter={filter} />
          ))}
        </div>
      ) : (
        <AskingAgent agent={agent} cwd={cwd} host={host} error={error} />
      )}
      <CloseFooter />
    </div>
  );
}

export function showTools(session: SessionInfo): void {
  showDialog("MCP servers, skills and commands", <Tools session={session} />);
}
