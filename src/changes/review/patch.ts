// Reads a patch, and rebuilds the two sides of its files as far as that is possible.
import { applyPatch, parsePatch, reversePatch, type StructuredPatch } from "diff";
import { messageOf, Refusal } from "../../protocol/errors.ts";

const MAX_FILLER_LINES = 200_000;
const MAIL_START = /^From [0-9a-f]{40,64} /m;
const UNREADABLE: [RegExp, string][] = [
  [/^\uFFFD\uFFFD.\0/, "is UTF-16. Save it as UTF-8"],
  [/^\p{Cc}\[[\d;]*m(diff|---) /mu, "has colour codes. Make it again with --no-color"],
  [/^\*\*\* .*\n--- .*\n\*{15}/m, "is a context diff. Make it again with diff -u"],
];

export interface FilePatch {
  oldPath?: string;
  path?: string;
  /** The id of the git object that the patch was made from. */
  base?: string;
  /** A series of commits may change the file more than once. */
  steps: [StructuredPatch, ...StructuredPatch[]];
}

/**
 * Splits a patch into one text for each file. A mail's message and signature are dropped, as they can look like a hunk.
 */
function sectionsOf(text: string): string[] {
  if (!/^diff --git /m.test(text)) return [text];
  const mails = text.split(MAIL_START).map((mail) => mail.replace(/^-- \n\d[^\n]*\n*$(?![\s\S])/m, ""));
  return mails
    .flatMap((mail) => mail.split(/^(?=diff --git )/m))
    .filter((section) => section.startsWith("diff --git "));
}

function pathsOf({
  oldFileName,
  newFileName,
  isCreate,
  isDelete,
  isGit,
  isRename,
  isCopy,
}: StructuredPatch): Pick<FilePatch, "oldPath" | "path"> {
  const names = [isCreate ? undefined : oldFileName, isDelete ? undefined : newFileName];
  const [old, fresh] = names.map((name) => (name === "/dev/null" ? undefined : name));
  const isPrefixed = (old ? /^[a-z]\//.test(old) : true) && (fresh ? /^[a-z]\//.test(fresh) : true) && old !== fresh;
  const [oldPath, path] = [old, fresh].map((name) => (isPrefixed ? name?.slice(2) : name));
  // Two different names are a rename only if git says so, because `diff -u a.orig a` has two names as well.
  return { oldPath: oldPath && path && !(isGit && (isRename || isCopy)) ? path : oldPath, path };
}

export function readPatch(text: string, name: string): FilePatch[] {
  const unreadable = UNREADABLE.find(([sign]) => sign.test(text.slice(0, 2000)));
  if (unreadable) throw new Refusal(`${name} ${unreadable[1]}.`);
  const files = new Map<string | undefined, FilePatch>();
  for (const section of sectionsOf(text)) {
    let steps: StructuredPatch[];
    try {
      steps = parsePatch(section.replace(/^GIT binary patch\n[\s\S]*/m, "Binary files differ\n"));
    } catch (error) {
      const place = section === text ? "" : ` In the part that starts "${section.split("\n", 1)[0]}":`;
      throw new Refusal(`${name} is a malformed patch.${place} ${messageOf(error).slice(0, 200)}`);
    }
    for (const step of steps.filter(({ oldFileName, newFileName }) => oldFileName && newFileName)) {
      const { oldPath, path } = pathsOf(step);
      const earlier = files.get(oldPath);
      files.delete(oldPath);
      const first: FilePatch = { oldPath, base: /^index ([0-9a-f]+)\.\./m.exec(section)?.[1], steps: [step] };
      files.set(path ?? oldPath, earlier ? { ...earlier, path, steps: [...earlier.steps, step] } : { ...first, path });
    }
  }
  if (files.size === 0 && text.trim())
    throw new Refusal(`${name} is not a patch: it has no "--- old" and "+++ new" lines.`);
  return [...files.values()].filter(({ oldPath, path }) => oldPath || path);
}

export function countLines({ steps }: FilePatch, sign: "+" | "-"): number {
  return steps.flatMap(({ hunks }) => hunks.flatMap(({ lines }) => lines)).filter((line) => line[0] === sign).length;
}

function applied(text: string, steps: StructuredPatch[]): string | false {
  return steps.reduce<string | false>((sofar, step) => sofar !== false && applyPatch(sofar, step), text);
}

/** Returns the whole file before and after the patch, provided that one of `candidates` is either of the two. */
export function wholeSides({ steps }: FilePatch, candidates: string[]): [string, string] | undefined {
  for (const text of candidates) {
    const before = applied(
      text,
      steps.toReversed().map((step) => reversePatch(step)),
    );
    const after = applied(text, steps);
    // A patch that only adds lines also applies to its own result. If it can be reversed too, it was already applied.
    const grows = after !== false && after.length > text.length;
    if (before !== false && (after === false || grows)) return [before, text];
    if (after !== false) return [text, after];
  }
  return undefined;
}

/**
 * Returns both sides as far as the hunks show them, with blank lines between the hunks to keep the line numbers right.
 */
export function partialSides({ steps }: FilePatch): [string, string] {
  const [before, after]: [string[], string[]] = [[], []];
  for (const { newStart, lines } of steps.flatMap(({ hunks }) => hunks)) {
    if (after.length >= Math.max(1, newStart))
      for (const side of [before, after]) side.push("── another change of this file ──\n");
    while (after.length < Math.min(newStart - 1, MAX_FILLER_LINES)) for (const side of [before, after]) side.push("\n");
    for (const line of lines) {
      if (!/^[+\\]/.test(line)) before.push(`${line.slice(1)}\n`);
      if (!/^[-\\]/.test(line)) after.push(`${line.slice(1)}\n`);
    }
  }
  return [before.join(""), after.join("")];
}
