// Shows one turn: its prompt, thoughts, tool calls, answers and end.
import { memo, type ReactNode, useState } from "react";
import type { Block, PromptBlock, SteerBlock } from "../../src/protocol/blocks.ts";
import { counted } from "../../src/protocol/wording.ts";
import { Markdown } from "../code/markdown.tsx";
import { CopyButton } from "../ui/copy.tsx";
import { StoredImage } from "../ui/stored-image.tsx";
import { Receipt } from "./receipt.tsx";
import { ToolCard } from "./tool-card.tsx";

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
    {block.kind === "notice" && <p className={`banner verbatim ${block.level}`}>{block.text}</p>}
  </div>
));

interface Props {
  session: string;
  turn: number;
  blocks: Block[];
  canRewind: boolean;
  target?: number;
}

export const Turn = memo(({ session, turn, blocks, canRewind, target }: Props) => {
  const [limit, setLimit] = useState(PAGE_BLOCKS);
  const hidden = Math.max(0, blocks.length - limit - 1);
  const view = (block: Block) =>
    block.kind === "end" ? (
      <Receipt key={block.id} session={session} end={block} blocks={blocks} canRewind={canRewind} />
    ) : (
      <BlockView key={block.id} block={block} isTarget={block.id === target} />
    );
  return (
    <article className="turn" data-turn={turn} aria-label={`Turn ${turn}`}>
      {blocks.slice(0, 1).map(view)}
      {hidden > 0 && (
        <button type="button" className="fold" onClick={() => setLimit(limit * 4)}>
          {counted(hidden, "earlier step")}
        </button>
      )}
      {blocks.filter(({ id }, index) => index > hidden || (index > 0 && id === target)).map(view)}
    </article>
  );
});
