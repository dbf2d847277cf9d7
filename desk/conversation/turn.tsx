// Shows one turn: its prompt, thoughts, tool calls, answers and end.
import { memo, type ReactNode, useState } from "react";
import type { Block, PromptBlock, SteerBlock, ToolBlock } from "../../src/protocol/blocks.ts";
import { callsUnder, counted, stepOfCheck } from "../../src/protocol/wording.ts";
import { Markdown } from "../code/markdown.tsx";
import { CopyButton } from "../ui/copy.tsx";
import { StoredImage } from "../ui/stored-image.tsx";
import { PlanCard, TodosCard } from "./plan-cards.tsx";
import { Receipt } from "./receipt.tsx";
import { SubagentCard, ToolCard } from "./tool-card.tsx";

const PAGE_BLOCKS = 60;
const LONG_PROMPT_CHARACTERS = 3000;

function Prompt({ block, isTarget }: { block: PromptBlock | SteerBlock; isTarget: boolean }): ReactNode {
  const { kind, text, attached = [], images = [], at } = block;
  const [isOpened, setOpened] = useState(false);
  const isWhole = isOpened || isTarget || text.length <= LONG_PROMPT_CHARACTERS;
  return (
    <div className="prompt" title={new Date(at).toLocaleString()}>
      <p className="verbatim">{isWhole ? text : `${text.slice(0, LONG_PROMPT_CHARACTERS)}…`}</p>
      {!isWhole && (
        <button type="button" className="link" onClick={() => setOpened(true)}>
          All {text.length} characters
        </button>
      )}
      {images.map(({ blob, mimeType, label }) => (
        <StoredImage key={blob} id={blob} mimeType={mimeType} label={label} />
      ))}
      {(kind === "steer" || attached.length > 0) && (
        <small>{[...(kind === "steer" ? ["Steering"] : []), ...attached].join(" · ")}</small>
      )}
    </div>
  );
}

function Thinking({ text, done, isTarget }: { text: string; done: boolean; isTarget: boolean }): ReactNode {
  const [isOpen, setOpen] = useState(isTarget);
  return (
    <details className="thinking" open={isTarget} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>{done ? "Thought" : "Thinking…"}</summary>
      {isOpen && <Markdown text={text} done={done} />}
    </details>
  );
}

const BlockView = memo(({ block, isTarget }: { block: Block; isTarget: boolean }) => (
  <div data-block={block.id} className={`block${isTarget ? " target" : ""}`}>
    {(block.kind === "prompt" || block.kind === "steer") && <Prompt block={block} isTarget={isTarget} />}
    {block.kind === "answer" && (
      <>
        <Markdown text={block.text} done={block.done} />
        <CopyButton label="Copy the answer" text={block.text} />
      </>
    )}
    {block.kind === "thinking" && <Thinking text={block.text} done={block.done} isTarget={isTarget} />}
    {block.kind === "tool" && <ToolCard tool={block} isTarget={isTarget} />}
    {block.kind === "check" && <ToolCard tool={stepOfCheck(block)} isTarget={isTarget} />}
    {block.kind === "plan" && <PlanCard plan={block} isTarget={isTarget} />}
    {block.kind === "todos" && <TodosCard todos={block} isTarget={isTarget} />}
    {block.kind === "notice" && <p className={`banner verbatim ${block.level}`}>{block.text}</p>}
  </div>
));

interface StepsProps {
  /** The blocks to show, without the calls that are nested under them. */
  steps: Block[];
  /** All the blocks of the turn. */
  blocks: Block[];
  target?: number;
}

/** Shows the latest steps, and a button for the earlier ones. A subagent's calls are steps within its own step. */
function Steps({ steps, blocks, target }: StepsProps): ReactNode {
  const [limit, setLimit] = useState(PAGE_BLOCKS);
  const hidden = Math.max(0, steps.length - limit);
  const parents = new Set(blocks.map((block) => block.kind === "tool" && block.parent));
  const isParent = (block: Block): block is ToolBlock => block.kind === "tool" && parents.has(block.call);
  const allUnder = (tool: ToolBlock): ToolBlock[] =>
    callsUnder(tool, blocks).flatMap((call) => (isParent(call) ? [call, ...allUnder(call)] : call));
  const holdsTarget = (block: Block) =>
    block.id === target || (isParent(block) && allUnder(block).some(({ id }) => id === target));

  function view(block: Block): ReactNode {
    const isTarget = block.id === target;
    if (block.kind !== "tool" || !parents.has(block.call))
      return <BlockView key={block.id} block={block} isTarget={isTarget} />;
    return (
      <div key={block.id} data-block={block.id} className={`block${isTarget ? " target" : ""}`}>
        <SubagentCard tool={block} calls={allUnder(block)} holdsTarget={holdsTarget(block)}>
          <Steps steps={callsUnder(block, blocks)} blocks={blocks} target={target} />
        </SubagentCard>
      </div>
    );
  }
  return (
    <>
      {hidden > 0 && (
        <button type="button" className="fold" onClick={() => setLimit(limit * 4)}>
          {counted(hidden, "earlier step")}
        </button>
      )}
      {steps.filter((block, index) => index >= hidden || holdsTarget(block)).map(view)}
    </>
  );
}

interface Props {
  session: string;
  turn: number;
  blocks: Block[];
  canRewind: boolean;
  target?: number;
}

export const Turn = memo(({ session, turn, blocks, canRewind, target }: Props) => {
  const calls = new Set(blocks.flatMap((block) => (block.kind === "tool" ? block.call : [])));
  const outer = blocks.filter((block) => !(block.kind === "tool" && block.parent && calls.has(block.parent)));
  const end = outer.find((block) => block.kind === "end");
  const endsAt = end ? outer.indexOf(end) : outer.length;
  const steps = (from: number, to?: number) => <Steps steps={outer.slice(from, to)} blocks={blocks} target={target} />;
  return (
    <article className="turn" data-turn={turn} aria-label={`Turn ${turn}`}>
      {steps(0, Math.min(1, endsAt))}
      {steps(1, endsAt)}
      {end && <Receipt session={session} end={end} blocks={blocks} canRewind={canRewind} />}
      {steps(endsAt + 1)}
    </article>
  );
});
