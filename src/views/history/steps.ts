// Gives one step's whole output, or the places in files that the output names.

import { dirname, resolve } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { isFile } from "../../platform/disk.ts";
import type { Block } from "../../protocol/blocks.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Result } from "../../protocol/methods.ts";
import { stepOfCheck, toolVerb } from "../../protocol/wording.ts";
import { inFull } from "../../sessions/excerpts.ts";
import type { Session } from "../../sessions/session.ts";
import type { Database } from "../../store/database.ts";
import { headline } from "../../transcript/lines.ts";
import { turnOfFold } from "../../transcript/turn-lines.ts";

const MAX_ROWS = 5000;

function blockAt(db: Database, session: Session, fold: string): Block | undefined {
  const turn = turnOfFold(fold);
  const block = session.history.blocks(turn, turn).find(({ id }) => fold === `${turn}:${id}`);
  return block && inFull(db, block.kind === "check" ? stepOfCheck(block) : block);
}

export function outputOf(db: Database, session: Session, fold: string): Result<"history.output"> {
  const block = blockAt(db, session, fold);
  if (block?.kind === "thinking") return { title: "thinking", text: block.text, filetype: "markdown" };
  if (block?.kind === "plan") return { title: "plan", text: block.text, filetype: "markdown" };
  if (block?.kind === "todos") {
    const rows = block.items.map(({ text, status }) => `- [${status === "completed" ? "x" : " "}] ${text}`);
    return { title: "to-do list", text: rows.join("\n"), filetype: "markdown" };
  }
  if (block?.kind !== "tool") throw new Refusal("Put the cursor on a step first.");
  const title = `${toolVerb(block)} ${headline(block.title, 60)}`;
  if (block.diff) return { title, text: block.diff.patch.text, filetype: "diff" };
  return {
    title,
    text: stripVTControlCharacters(block.output.text),
    path: block.action === "read" ? block.title : undefined,
  };
}

/** Finds the rows of a step's output that look like `path:line:text`, or that are just the path of a file. */
export function locationsOf(db: Database, session: Session, fold: string): Result<"history.locations"> {
  const { title, text } = outputOf(db, session, fold);
  const block = blockAt(db, session, fold);
  // A search tool's paths are relative to the folder that it searched.
  const within = block?.kind === "tool" && block.action === "search" ? JSON.parse(block.input.text).path : undefined;
  const searched = resolve(session.record.cwd, typeof within === "string" ? within : ".");
  const base = isFile(searched) ? dirname(searched) : searched;
  const items = text.split(/\r?\n/, MAX_ROWS).flatMap((row) => {
    const [, name = row, line = "1", column = "1", rest = ""] =
      /^(.+?):(\d+)(?::(\d+)(?=:))?(?::(.*))?$/.exec(row) ?? [];
    const path = resolve(base, name.trim());
    return isFile(path) ? { path, line: Number(line), column: Number(column), text: rest.trim() } : [];
  });
  return { title, items };
}
