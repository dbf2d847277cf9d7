// Shows a read or an edit as the agent saw it then. It never looks at the file on disk.
import { resolve } from "node:path";
import { applyPatch, parsePatch, type StructuredPatch } from "diff";
import type { ChangeLog } from "../../changes/change-log.ts";
import { readable } from "../../changes/keep-encoding.ts";
import { load } from "../../changes/versions.ts";
import type { ToolBlock } from "../../protocol/blocks.ts";
import type { FileView } from "../../protocol/timeline.ts";
import type { Session } from "../../sessions/session.ts";

const MAX_CHARACTERS = 2 ** 20;

function readView({ output, input }: ToolBlock): Pick<FileView, "text" | "first"> {
  const rows = output.text.split("\n");
  const first = Number.parseInt(output.text, 10);
  // Some agents number the lines for their model.
  if (rows.every((row, index) => row.trimStart().startsWith(`${first + index}\t`)))
    return { first, text: rows.map((row) => row.slice(row.indexOf("\t") + 1)).join("\n") };
  return { first: Math.max(1, Number(JSON.parse(input.text)?.offset) || 1), text: output.text };
}

function changedLines({ hunks }: StructuredPatch): FileView["changed"] {
  const changed: FileView["changed"] = [];
  for (const { newStart, lines } of hunks) {
    let line = newStart;
    for (const [sign] of lines) {
      const last = changed.at(-1);
      if ((sign === "+" || sign === "-") && (!last || last.start + last.count !== line))
        changed.push({ start: line, count: 0 });
      if (sign === "+") (changed.at(-1) as FileView["changed"][0]).count++;
      if (sign === "+" || sign === " ") line++;
    }
  }
  return changed;
}

/** Returns the file after `patch`, or false if its text before the patch is not known for certain. */
function rebuilt(
  log: ChangeLog,
  { id, record, history }: Session,
  block: ToolBlock,
  patch: StructuredPatch,
): string | false {
  if (block.original) return applyPatch(block.original.text, patch);
  const seq = history.promptOf(block.turn)?.seq ?? 0;
  const path = resolve(record.cwd, patch.newFileName ?? "");
  for (const change of log.ofFileInTurn(id, seq, path)) {
    const [before, after] = [change.before, change.after].map((version) => {
      const content = load(log.db, version);
      return content ? readable(content.bytes) : "";
    });
    if (applyPatch(before ?? "", patch) === after) return after;
  }
  return patch.oldFileName === "/dev/null" && applyPatch("", patch);
}

function editView(log: ChangeLog, session: Session, block: ToolBlock): Omit<FileView, "step" | "path" | "first"> {
  if (!block.diff) return { kind: "arguments", text: block.input.text, changed: [] };
  const raw = { kind: "diff" as const, text: block.diff.patch.text, changed: [] };
  if (block.status !== "ok") return raw;
  try {
    const [patch, ...others] = parsePatch(raw.text);
    const text = patch && others.length === 0 && rebuilt(log, session, block, patch);
    return typeof text === "string" ? { kind: "file", text, changed: changedLines(patch as StructuredPatch) } : raw;
  } catch {
    return raw; // The patch is malformed, or the copies have been pruned.
  }
}

/** Builds the view of a read or edit. `block` must have its whole text, with nothing left in blobs. */
export function fileView(log: ChangeLog, session: Session, step: number, block: ToolBlock): FileView {
  const view =
    block.action === "read"
      ? { kind: "read" as const, changed: [], ...readView(block) }
      : { first: 1, ...editView(log, session, block) };
  const isCut = view.text.length > MAX_CHARACTERS;
  const note = block.status !== "ok" ? block.status : isCut ? "cut at 1 MB" : undefined;
  return { ...view, step, path: block.title, text: view.text.slice(0, MAX_CHARACTERS), note };
}
