// Shows a tool call as one row, which opens to its patch or output.
import { Bot, ChevronRight, FilePen, FileText, type LucideIcon, Search, SquareTerminal, Wrench } from "lucide-react";
import { type ReactNode, useContext, useState } from "react";
import type { Excerpt, ToolAction, ToolBlock } from "../../src/protocol/blocks.ts";
import { counted, describeProgress, toolVerb } from "../../src/protocol/wording.ts";
import { Markdown, OpenPath } from "../code/markdown.tsx";
import { Counts, Output, Patch } from "../code/output.tsx";
import { useWhole } from "../daemon/use-call.ts";
import { CopyButton } from "../ui/copy.tsx";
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
const WholeAnswer = ({ of }: { of: Excerpt }): ReactNode => <Markdown text={useWhole(of)} />;

function WholePatch({ of }: { of: Excerpt }): ReactNode {
  const text = useWhole(of);
  return (
    <div className="copyable">
      <Patch text={text} />
      <CopyButton label="Copy the patch" text={text} />
    </div>
  );
}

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
  const { action, title, status, diff, output, subagent, parent, review } = tool;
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
          {subagent && !parent && <span className="chip">{subagent}</span>}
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

/** Shows a subagent's task as prose. Arguments of another shape, or that are still loading, are shown as they are. */
function Task({ of }: { of: Excerpt }): ReactNode {
  const json = useWhole(of);
  const [, task] = /^\{\s*"task": ("(?:[^"\\]|\\.)*")\s*\}$/.exec(json) ?? [];
  return task ? <p className="verbatim note">{JSON.parse(task) || "No task was reported."}</p> : <Output text={json} />;
}

interface SubagentProps {
  tool: ToolBlock;
  /** The calls that the subagent made. `children` shows them. */
  calls: ToolBlock[];
  /** This call or one under it is the place that the conversation is to scroll to. */
  holdsTarget: boolean;
  children: ReactNode;
}

/** Shows the call that started a subagent as one row with its progress, which opens to its task, calls and answer. */
export function SubagentCard({ tool, calls, holdsTarget, children }: SubagentProps): ReactNode {
  const { title, input, output } = tool;
  const [chosen, setChosen] = useState<boolean>();
  const isOpen = chosen ?? holdsTarget;
  const status = calls.some((call) => call.status === "waiting") ? "waiting" : tool.status;
  return (
    <section className={`tool subagent ${status}`} aria-label={`${toolVerb(tool)} ${title}`}>
      <header className="bar">
        <button type="button" className="quiet toggle grow" aria-expanded={isOpen} onClick={() => setChosen(!isOpen)}>
          <ChevronRight className="chevron" />
          <Bot />
          <b className="clip">{title || toolVerb(tool)}</b>
          <small className="clip grow">{describeProgress(calls)}</small>
        </button>
        {status !== "ok" && <span className={`status ${status}`}>{status}</span>}
      </header>
      {isOpen && (
        <>
          <Task of={input} />
          <div className="inside">
            {children}
            {output.text && <WholeAnswer of={output} />}
          </div>
        </>
      )}
    </section>
  );
}
