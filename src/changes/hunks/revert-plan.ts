// Plans the revert of some parts of one file's hunks: what to write, what to record, and what a buffer must hold then.
import { isUtf8 } from "node:buffer";
import { tryStat } from "../../platform/disk.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Change, NewChange } from "../change-log.ts";
import { applyKeepingEncoding } from "../keep-encoding.ts";
import type { FileWrite } from "../rewind/reversal.ts";
import { type Content, PLAIN, type Version } from "../versions.ts";
import { earlierPathOf, editsOf, type FileHunks, isTrait, type Part } from "./hunks.ts";
import type { UnreviewedFile } from "./unreviewed.ts";

/** A change that records a revert, with its two versions still to be stored. */
type RevertRecord = Omit<NewChange, "before" | "after" | "at"> & { before: Content; after: Content };

export interface RevertPlan {
  writes: FileWrite[];
  records: RevertRecord[];
  /** The buffer's lines before and after, if a buffer was reverted in. */
  buffer?: { before: string[]; after: string[] };
  /** The ids of the changes that have nothing left to review once the file is back under its earlier name. */
  closes: number[];
}

const turnOf = ({ edit }: Part) => `${edit?.change.session} ${edit?.change.seq} ${edit?.change.kind}`;

/**
 * Records a revert in each turn that it takes something from, so that a turn's diff and its rewind stay true.
 * `contentWithout` gives the file without all of the parts so far.
 */
function recordsOf(
  path: string,
  current: Content,
  parts: Part[],
  contentWithout: (parts: Part[]) => Content,
): RevertRecord[] {
  const changeOf = (own: Part[]) => own[0]?.edit?.change as Change;
  const turns = [...Map.groupBy(parts, turnOf).values()].sort((a, b) => changeOf(b).at - changeOf(a).at);
  // A file that comes or goes as a whole has no state in between.
  const groups = parts.some(isTrait) ? [turns.flat()] : turns;
  let before = current;
  return groups.map((own, index) => {
    const { session, turn, seq, kind } = changeOf(own);
    const reverts = editsOf(own).map(({ mark }) => mark);
    const after = contentWithout(groups.slice(0, index + 1).flat());
    // A merge's lines are in no turn's diff, so their revert must not be either.
    const record = {
      session,
      turn,
      seq,
      path,
      before,
      after,
      reverts,
      kind: kind === "merge" ? "restore" : "revert",
    } as const;
    before = after;
    return record;
  });
}

/** Returns a buffer's lines with `parts` reverted. */
function bufferWithout(shown: FileHunks, buffer: string[], parts: Part[]): string[] {
  const showsReturns = buffer.some((line) => line.endsWith("\r"));
  return shown.linesWithout(parts).map((line) => {
    if (typeof line === "number") return buffer[line] as string;
    return showsReturns && line.raw?.endsWith("\r\n") ? `${line.text}\r` : line.text;
  });
}

/** Plans to revert the `chosen` parts of `shown`, which is the file on disk unless `buffer` is given. */
export function planRevert(
  file: UnreviewedFile,
  { shown, chosen, buffer }: { shown: FileHunks; chosen: Part[]; buffer?: string[] },
  load: (version: Version) => Content,
): RevertPlan {
  const { path, disk: current } = file;
  const onDisk = buffer ? file.hunksIn() : shown;
  const parts = chosen.filter(({ edit }) => edit);
  const edits = new Set(editsOf(parts));
  // An agent's line that another has replaced in the buffer alone is still on disk, and must go from there too.
  const replaced = new Map(
    chosen.flatMap((part) => {
      const last = part.line.edits.at(-1);
      return !part.edit && part.row < 0 && last?.change.unsaved && !last.adds
        ? [[part.line, { ...part, edit: last }]]
        : [];
    }),
  );
  const written = onDisk.select().filter(({ line, edit }) => edit && (edits.has(edit) || replaced.has(line)));
  const writtenEdits = new Set(editsOf(written));
  const unwritten = parts.filter(({ edit }) => edit && !writtenEdits.has(edit));
  if (unwritten.some(({ line, edit }) => line.edits.at(-1)?.adds !== edit?.adds))
    throw new Refusal("an agent has changed those lines again on disk, and the buffer does not show that yet");

  const wanted = onDisk.contentWithout(written, current, load);
  const plan: RevertPlan = {
    writes: written.length > 0 ? [{ path, current, wanted, undoes: [] }] : [],
    records: recordsOf(path, current, written, (some) => onDisk.contentWithout(some, current, load)),
    buffer: buffer && { before: buffer, after: bufferWithout(shown, buffer, parts) },
    closes: [],
  };
  if (!current) for (const write of plan.writes) write.undoes = file.changes.slice(-1);

  const unsaved = [...unwritten, ...written.flatMap(({ line }) => replaced.get(line) ?? [])].filter(
    (part) => part.edit?.change.unsaved && !isTrait(part),
  );
  if (buffer && unsaved.length > 0) {
    // As with the agent's edit of the buffer, the record holds the file as it would be once saved.
    const asSaved = (some: Part[]): Content => {
      const text = bufferWithout(shown, buffer, some)
        .map((line) => `${line}\n`)
        .join("");
      const bytes = current && isUtf8(current.bytes) ? applyKeepingEncoding(current.bytes, text) : Buffer.from(text);
      return { bytes, mode: current?.mode ?? PLAIN };
    };
    // These come first, because an unsaved edit may lie on top of one that is on disk.
    plan.records.unshift(
      ...recordsOf(path, asSaved([]), unsaved, asSaved).map((record) => ({ ...record, unsaved: true })),
    );
  }

  const earlierPath = earlierPathOf(written);
  const record = plan.records.at(-1);
  if (!earlierPath || !record) return plan;
  if (tryStat(earlierPath)) throw new Refusal(`it was renamed from ${earlierPath}, which exists again`);
  if (editsOf(onDisk.select()).length > written.length)
    throw new Refusal("it was renamed, and has other hunks. Keep or revert those first, or revert the whole file");
  return {
    // The file gets its earlier name before it loses this one, so that a kill in between loses nothing.
    writes: [
      { path: earlierPath, current: null, wanted, undoes: [] },
      { path, current, wanted: null, undoes: [] },
    ],
    records: [
      { ...record, path: earlierPath, before: null, after: wanted, reverts: undefined, origin: path },
      { ...record, before: current, after: null, reverts: undefined },
    ],
    closes: file.changes.map(({ id }) => id),
  };
}
