// Shows a tool call as one row, which opens to its patch or output.
import { ChevronRight, FilePen, FileText, type LucideIcon, Search, SquareTerminal, Wrench } from "lucide-react";
import { type ReactNode, useContext, useState } from "react";
import type { Excerpt, ToolAction, ToolBlock } from "../../src/protocol/blocks.ts";
import { counted, toolVerb } from "../../src/protocol/wording.ts";
import { OpenPath } from "../code/markdown.tsx";
import { Counts, Output, Patch } from "../code/output.tsx";
import { useWhole } from "../daemon/use-call.ts";
import { Path } from "../ui/path.tsx";
import { ToolOutput } from "./tool-output.tsx";

const SMALL_DIFF_LINES = 20;
const PREVIEW_ROWS = 5;

const ICONS: Record<ToolAction, LucideIcon> = {
  read: FileText,
  search: Search,
  edit: FilePen,
  execute: SquareTerminal,
  other: Wrench,
};

const linesIn = ({ text, lines }: Excerpt) => lines ?? (text.trim() ? text.trimEnd().split("\n").length : 0);

const WholeOutput = ({ of }: { of: Excerpt }): ReactNode => <Output text={useWhole(of)} />;
const WholePatch = ({ of }: { of: Excerpt }): ReactNode => <Patch text={useWhole(of)} />;

function Body({ tool }: { tool: ToolBlock }): ReactNode {
  const { action, title, input, diff, status } = tool;
  const output = (!diff || status === "failed") && <ToolOutput tool={tool} />;
  return (
    <>
      {action === "execute" ? (
        <pre className="output command">{title}</pre>
      ) : (
        (action === "other" || action === "search") && <WholeOutput of={input} />
      )}
      {diff && <WholePatch of={diff.patch} />}
      {action === "execute" ? <div className="from-end">{output}</div> : output}
    </>
  );
}

export function ToolCard({ tool, isTarget }: { tool: ToolBlock; isTarget: boolean }): ReactNode {
  const { action, title, status, diff, output, subagent, review } = tool;
  const openPath = useContext(OpenPath);
  const [chosen, setChosen] = useState<boolean>();
  const isOpen =
    chosen ?? (isTarget || (status === "ok" && diff !== undefined && linesIn(diff.patch) <= SMALL_DIFF_LINES));
  const isFile = (action === "read" || action === "edit") && title !== "";
  const [, path = title, line] = /^(.+?):(\d+)(?:-\d*)?$/.exec(title) ?? [];
  const Icon = ICONS[action];
  return (
    <section className={`tool ${status}`} aria-label={`${toolVerb(tool)} ${title}`}>
      <header className="bar">
        <button
          type="button"
          className={`quiet toggle${isFile ? "" : " grow"}`}
          aria-expanded={isOpen}
          onClick={() => setChosen(!isOpen)}
        >
          <ChevronRight className="chevron" />
          <Icon />
          {subagent && <span className="chip">{subagent}</span>}
          <b>{toolVerb(tool)}</b>
          {!isFile && <code className="clip">{title}</code>}
        </button>
        {isFile && (
          <span className="grow bar">
            <button type="button" className="link mono" onClick={() => openPath(path, Number(line) || undefined)}>
              <Path path={title} />
            </button>
          </span>
        )}
        {diff ? (
          <Counts {...diff} />
        ) : (
          status !== "running" && linesIn(output) > 0 && <small>{counted(linesIn(output), "line")}</small>
        )}
        {status !== "ok" && <span className={`status ${status}`}>{status}</span>}
      </header>
      {review && <p className="verbatim note">{review}</p>}
      {isOpen ? (
        <Body tool={tool} />
      ) : (
        (status === "running" || status === "failed") && <Output text={output.text} tail={PREVIEW_ROWS} />
      )}
    </section>
  );
}
