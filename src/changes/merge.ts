// Merges three versions of a file.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { isolated } from "../platform/git.ts";
import { scratchDir, stateDir } from "../platform/paths.ts";
import { Refusal } from "../protocol/errors.ts";
import { type MergeStyle, marked, mergeLines } from "./merge-lines.ts";
import { takeBack } from "./net-change.ts";
import { type Content, isText, kindOf, PLAIN, sameContent } from "./versions.ts";

const [ON_DISK, UNSAVED, THEIRS] = ["on disk", "your unsaved text", "proposed"];

export function hasConflictMarkers(bytes: Buffer): boolean {
  return [`<<<<<<< ${ON_DISK}`, `<<<<<<< ${UNSAVED}`, `>>>>>>> ${THEIRS}`].some((marker) => bytes.includes(marker));
}

interface Merged {
  /** The merged bytes, which have conflict markers unless `clean`. */
  bytes: Buffer;
  clean: boolean;
}

/** Puts the three versions in a new folder, and gives the call of git that merges them there. */
function prepareMerge(base: Buffer, ours: Buffer, theirs: Buffer, [first, last]: MergeStyle["labels"]) {
  const cwd = mkdtempSync(join(scratchDir(), "merge-"));
  const remove = () => rmSync(cwd, { recursive: true, force: true });
  try {
    for (const [name, bytes] of Object.entries({ ours, base, theirs })) writeFileSync(join(cwd, name), bytes);
  } catch (error) {
    remove();
    throw error;
  }
  const args = ["merge-file", "--stdout", "-L", first, "-L", "base", "-L", last, "ours", "base", "theirs"];
  return { args, options: { cwd, env: isolated({ GIT_CEILING_DIRECTORIES: stateDir() }) }, remove };
}

function resultOf(status: number | null, bytes: Buffer): Merged {
  // The exit code counts the conflicts, up to 127.
  if (status === null || status > 127) throw new Refusal("Conflict: the file has changed, and git cannot merge it.");
  return { bytes, clean: status === 0 };
}

/** Merges the changes from `base` to `ours` and to `theirs`, blocking until git is done. */
export function merge(base: Buffer, ours: Buffer, theirs: Buffer, label: string = ON_DISK): Merged {
  const { args, options, remove } = prepareMerge(base, ours, theirs, [label, THEIRS]);
  const { error, status, stdout } = spawnSync("git", args, { ...options, maxBuffer: 2 ** 30 });
  remove();
  if (error) throw new Refusal(`Could not run git to merge (${error.message}). Install git.`);
  return resultOf(status, stdout);
}

/** Merges like `merge`, but without blocking. */
async function mergeInBackground(base: Buffer, ours: Buffer, theirs: Buffer, style: MergeStyle): Promise<Merged> {
  const { args, options, remove } = prepareMerge(base, ours, theirs, style.labels);
  async function run(...more: string[]): Promise<Merged> {
    const child = spawn("git", [...args, ...more], { ...options, stdio: ["ignore", "pipe", "ignore"] });
    const [bytes, [status]] = await Promise.all([buffer(child.stdout), once(child, "close")]);
    return resultOf(status, bytes);
  }
  try {
    const merged = await run();
    return merged.clean || !style.favoursTheirs ? merged : { ...(await run("--theirs")), clean: false };
  } finally {
    remove();
  }
}

export interface MergedFile {
  /** With a conflict, it has markers or their side, as the style says. A file that is not text always has their side. */
  content: Content;
  /** `lines` means that both changed the same lines, `deleted` that one deleted the file, and `binary` that it is not text. */
  conflict?: "lines" | "deleted" | "binary";
}

/** Merges three versions of a file, of which any may be missing, a link or binary. It never blocks for long. */
export async function mergeFile(base: Content, ours: Content, theirs: Content, style: MergeStyle): Promise<MergedFile> {
  if (sameContent(theirs, base) || sameContent(theirs, ours)) return { content: ours };
  if (sameContent(ours, base)) return { content: theirs };
  if (![base, ours, theirs].every(isText)) return { content: theirs, conflict: "binary" };
  if (!ours || !theirs) {
    const { bytes, mode } = (ours ?? theirs) as NonNullable<Content>;
    const [text, lineEnd] = [bytes.toString("latin1"), bytes.includes("\r\n") ? "\r\n" : "\n"];
    const both = Buffer.from(marked(ours ? text : "", theirs ? text : "", style.labels, lineEnd), "latin1");
    return { content: style.favoursTheirs ? theirs : { bytes: both, mode }, conflict: "deleted" };
  }
  const sides = [base?.bytes ?? Buffer.alloc(0), ours.bytes, theirs.bytes] as const;
  const { bytes, clean } = mergeLines(...sides, style) ?? (await mergeInBackground(...sides, style));
  const mode = base && kindOf(ours.mode) === kindOf(base.mode) ? theirs.mode : ours.mode;
  return { content: { bytes, mode }, conflict: clean ? undefined : "lines" };
}

/** Merges a change into a buffer's unsaved text. Unlike git, it accepts changes on neighbouring lines. */
export function mergeTexts(base: string, unsaved: string, changed: string): { text: string; clean: boolean } {
  if (base === unsaved || changed === unsaved) return { text: changed, clean: true };
  const content = (text: string) => ({ bytes: Buffer.from(text), mode: PLAIN });
  const [was, ours, theirs] = [content(base), content(unsaved), content(changed)];
  const { bytes, clean } = merge(was.bytes, ours.bytes, theirs.bytes, UNSAVED);
  const woven = clean || !base ? undefined : takeBack([{ before: theirs, after: was }], ours);
  return woven?.without && !woven.conflict
    ? { text: `${woven.without.bytes}`, clean: true }
    : { text: `${bytes}`, clean };
}
