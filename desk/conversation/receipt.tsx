// Shows how a turn ended and which files it changed, with buttons to review or rewind it.
import { FileDiff, Package, SquareTerminal, Undo2 } from "lucide-react";
import type { ReactNode } from "react";
import type { Block, EndBlock } from "../../src/protocol/blocks.ts";
import { counted, describeEnd, formatDuration, receiptPhrases } from "../../src/protocol/wording.ts";
import { openTab } from "../state/tabs.ts";
import { IconButton } from "../ui/icon-button.tsx";
import { Path } from "../ui/path.tsx";
import { rewind } from "./rewind.tsx";

const LISTED_FILES = 8;

interface Props {
  session: string;
  end: EndBlock;
  blocks: Block[];
  canRewind: boolean;
}

export function Receipt({ session, end, blocks, canRewind }: Props): ReactNode {
  const { turn, receipt, outcome, durationMs } = end;
  const review = (path?: string) => openTab(session, { kind: "review", source: `turn ${turn}`, path });
  const unlisted = (receipt?.files ?? 0) - LISTED_FILES;
  return (
    <footer className="receipt">
      {outcome !== "completed" && (
        <p className={`banner verbatim ${outcome === "failed" ? "error" : "warning"}`}>{describeEnd(end)}</p>
      )}
      <div className="bar wrap">
        <small>
          Turn {turn} · {formatDuration(durationMs)}
        </small>
        {receiptPhrases(blocks).map(([text, style]) => (
          <small key={text} className={`is-${style}`}>
            {text}
          </small>
        ))}
        <span className="bar actions">
          {Boolean(receipt?.files) && (
            <button type="button" className="quiet" onClick={() => review()}>
              <FileDiff />
              Review
            </button>
          )}
          {blocks.some((block) => block.kind === "tool" && block.action === "execute") && (
            <IconButton
              icon={SquareTerminal}
              label={`Console of turn ${turn}`}
              onClick={() => openTab(session, { kind: "console", turn })}
            />
          )}
          <IconButton
            icon={Package}
            label={`Artifacts of turn ${turn}`}
            onClick={() => openTab(session, { kind: "artifacts", turn, artifact: undefined })}
          />
          {canRewind && (
            <IconButton icon={Undo2} label={`Rewind to before turn ${turn}`} onClick={() => rewind(session, turn)} />
          )}
        </span>
      </div>
      {receipt?.listed.slice(0, LISTED_FILES).map(({ path, status, size, uncertain }) => (
        <div key={path} className="bar changed">
          <span className={`badge ${status}`} title={status}>
            {status[0]?.toUpperCase()}
          </span>
          <button type="button" className="link mono clip" onClick={() => review(path)}>
            <Path path={path} />
          </button>
          <small>
            {size}
            {uncertain && ", uncertain"}
          </small>
        </div>
      ))}
      {unlisted > 0 && (
        <button type="button" className="link" onClick={() => review()}>
          <small>and {counted(unlisted, "more file")}</small>
        </button>
      )}
      {receipt?.checkFiles && (
        <small className="is-Warning changed">The check depends on: {receipt.checkFiles.join(", ")}</small>
      )}
      {receipt?.gaps?.map((gap) => (
        <small key={gap} className="is-Warning changed">
          Not captured: {gap}
        </small>
      ))}
    </footer>
  );
}
