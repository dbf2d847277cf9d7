// Turns the diff that a tool call shows into patches that `git apply` takes. The shown diff is made for reading: it has
// no carriage returns and no BOM, so the files' real bytes are looked up in the record of changes.
import { resolve } from "node:path";
import { applyPatch, parsePatch, type StructuredPatch } from "diff";
import type { ChangeLog } from "../../changes/change-log.ts";
import { realTarget } from "../../changes/files.ts";
import { applyKeepingEncoding, readable } from "../../changes/keep-encoding.ts";
import { type Content, kindOf, load, onDisk, PLAIN } from "../../changes/versions.ts";
import { orNothing } from "../../platform/disk.ts";
import { quotedPath } from "../../platform/git.ts";
import type { ToolBlock } from "../../protocol/blocks.ts";
import { wholeText } from "../../sessions/excerpts.ts";
import type { Session } from "../../sessions/session.ts";
import { unifiedDiff } from "../../transcript/patch.ts";

/** One file's part of an edit. */
export interface FileEdit {
  /** The file's absolute path. */
  path: string;
  /** The file's mode, if the edit created or deleted it. */
  created?: number;
  deleted?: number;
  hunks: Buffer;
  /** The hunks were made from the file's bytes. Otherwise they are the ones that the tool call shows. */
  isExact: boolean;
}

interface Sides {
  before: Content;
  after: Content;
}

const textOf = (content: Content) => (content ? readable(content.bytes) : "");

function between(path: string, { before, after }: Sides): FileEdit {
  // Latin-1 maps each byte to one character and back, whatever the file's encoding is.
  const [from = "", to = ""] = [before, after].map((content) => content?.bytes.toString("latin1"));
  const hunks = Buffer.from(unifiedDiff("file", from, to).replace(/^--- .*\n\+\+\+ .*\n/, ""), "latin1");
  return {
    path,
    hunks,
    isExact: true,
    created: before ? undefined : after?.mode,
    deleted: after ? undefined : before?.mode,
  };
}

function asShown(path: string, { oldFileName, hunks }: StructuredPatch): FileEdit {
  const range = (start: number, count: number) => `${count === 0 ? start - 1 : start},${count}`;
  const rows = hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@`,
    ...lines,
  ]);
  const created = oldFileName === "/dev/null" ? PLAIN : undefined;
  return { path, created, isExact: false, hunks: Buffer.from(rows.map((row) => `${row}\n`).join("")) };
}

/** Some agents report only the replaced words, with no true line numbers, so such a diff is recognised by its text. */
function holdsHunks({ hunks }: StructuredPatch, { before, after }: Sides): boolean {
  const side = (lines: string[], signs: RegExp) =>
    lines.flatMap((line) => (signs.test(line) ? line.slice(1) : [])).join("\n");
  const [from, to] = [textOf(before), textOf(after)];
  return hunks.every(({ lines }) => from.includes(side(lines, /^[ -]/)) && to.includes(side(lines, /^[ +]/)));
}

function recordedSides(log: ChangeLog, session: Session, block: ToolBlock, path: string, patch: StructuredPatch) {
  const changes = log
    .ofFileInTurn(session.id, session.history.promptOf(block.turn)?.seq ?? 0, path)
    .sort((a, b) => Math.abs(a.at - block.at) - Math.abs(b.at - block.at));
  let similar: Sides | undefined;
  for (const change of changes) {
    const sides = { before: load(log.db, change.before), after: load(log.db, change.after) };
    if (applyPatch(textOf(sides.before), patch) === textOf(sides.after)) return sides;
    if (!similar && holdsHunks(patch, sides)) similar = sides;
  }
  return similar;
}

/** Makes the edit in `before`, keeping its line ends and its encoding. Returns nothing if the diff does not fit. */
function appliedTo(before: Content, patch: StructuredPatch): Sides | undefined {
  const text = before && patch.oldFileName !== "/dev/null" && applyPatch(textOf(before), patch);
  return before && typeof text === "string"
    ? { before, after: { ...before, bytes: applyKeepingEncoding(before.bytes, text) } }
    : undefined;
}

/** Returns the files that a tool call changed or proposed to change. The list is empty if its diff is malformed. */
export function fileEditsOf(log: ChangeLog, session: Session, block: ToolBlock): FileEdit[] {
  const { diff, original, status } = block;
  const patches = (diff && orNothing(() => parsePatch(wholeText(log.db, diff.patch)))) ?? [];
  return patches.flatMap((patch) => {
    if (!patch.newFileName) return [];
    const named = resolve(session.record.cwd, patch.newFileName);
    const path = orNothing(() => realTarget(named)) ?? named;
    const sides = orNothing(() => {
      if (original) return appliedTo({ bytes: Buffer.from(wholeText(log.db, original)), mode: PLAIN }, patch);
      // An edit that was never written is offered for the file as it is now.
      return status === "ok" ? recordedSides(log, session, block, path, patch) : appliedTo(onDisk(path), patch);
    });
    return sides ? between(path, sides) : asShown(path, patch);
  });
}

/** Formats an edit as git does. `name` is the file's path from the folder in which the patch is to be applied. */
export function gitPatch(name: string, { created, deleted, hunks }: FileEdit): Buffer {
  const [from, to] = [`a/${name}`, `b/${name}`].map((path) => (/[\s"\\]/.test(path) ? quotedPath(path) : path));
  const header = [
    `diff --git ${from} ${to}`,
    created && `new file mode ${kindOf(created).toString(8)}`,
    deleted && `deleted file mode ${kindOf(deleted).toString(8)}`,
    hunks.length > 0 && `--- ${created ? "/dev/null" : from}\n+++ ${deleted ? "/dev/null" : to}`,
  ];
  return Buffer.concat([Buffer.from(`${header.filter(Boolean).join("\n")}\n`), hunks]);
}
