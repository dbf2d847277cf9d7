// Makes a review source of a project's unreviewed hunks. Its old side is each file with all of them reverted.
import { join } from "node:path";
import { relativeTo } from "../../platform/paths.ts";
import type { Gap } from "../../protocol/changes.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Difference } from "../../protocol/files.ts";
import type { Comment } from "../../protocol/review.ts";
import { compare, type Pair } from "../compare.ts";
import { causeOf } from "../files.ts";
import { UNENDED } from "../hunks/file-lines.ts";
import type { Choice, HunkActions } from "../hunks/hunk-actions.ts";
import { earlierPathOf, editsOf, type FileHunks, isTrait, type Part } from "../hunks/hunks.ts";
import type { Listing } from "../hunks/listing.ts";
import type { Unreviewed } from "../hunks/unreviewed.ts";
import { readable } from "../keep-encoding.ts";
import { type Content, load, sameContent, type Version } from "../versions.ts";
import {
  type Entry,
  hashOfPair,
  type LoadedHunk,
  NO_BYTES,
  POLL_MS,
  type ReviewSource,
  withOtherSide,
} from "./source.ts";

export interface HunkFeatures {
  unreviewed: Unreviewed;
  listing: Listing;
  actions: HunkActions;
}

/** Neovim's diff mode may draw a hunk's edges elsewhere than we do, so this finds the parts that give the same text. */
function partsOf(loaded: LoadedHunk, shown: FileHunks, disk: Content): Part[] {
  if (!sameContent(loaded.after, disk)) throw new Refusal("The file has changed again. Look at it once more.");
  const { start, count } = loaded.hunk.after;
  const exact = shown.between(loaded.hunk);
  const inRange = new Set(exact);
  const around = (margin: number) =>
    shown.hunks
      .filter(
        (hunk) =>
          hunk.parts.some((part) => inRange.has(part)) ||
          (hunk.start < start - 1 + count + margin && start - 1 - margin < hunk.start + hunk.count),
      )
      .flatMap(({ parts }) => parts);
  const wanted = readable(withOtherSide(loaded, "after").bytes);
  const readings = (parts: Part[]) =>
    [UNENDED, ""].map((trait) => parts.filter((part) => !isTrait(part) || part.line.text === trait));
  const found = [around(0), exact, around(1)]
    .flatMap(readings)
    .find((parts) => readable(shown.contentWithout(parts, disk, () => null)?.bytes ?? NO_BYTES) === wanted);
  if (found) return found;
  throw new Refusal(
    "This diff pairs the lines differently from the agent's hunks. Switch to the unified view, which shows those.",
  );
}

export function unreviewedSource({ unreviewed, listing, actions }: HunkFeatures, root: string): ReviewSource {
  const stored = (version: Version) => load(unreviewed.tracker.log.db, version);
  /** The entries of the last listing, by path, each with the stamp that its file had then. */
  let known = new Map<string, { stamp: string; entry?: Entry }>();

  function pairOf(path: string): Promise<Pair & { oldPath?: string; hunks: Difference[] }> {
    return unreviewed.with(path, (file) => {
      const shown = file.hunksIn();
      const parts = shown.select();
      const earlierPath = earlierPathOf(parts);
      return {
        path: relativeTo(root, path),
        oldPath: earlierPath && relativeTo(root, earlierPath),
        before: shown.contentWithout(parts, file.disk, stored),
        after: file.disk,
        hunks: shown.ranges().filter(({ before, after }) => before.count + after.count > 0),
        uncertain: editsOf(parts).some(({ change }) => change.uncertain),
      };
    });
  }

  async function list() {
    const { hunks, unreadable } = await listing.list(unreviewed.inProject(root));
    const uncaptured: Gap[] = unreadable.map(({ path = "", reason }) => ({ path: relativeTo(root, path), reason }));
    const [earlier, pairs] = [known, [] as Awaited<ReturnType<typeof pairOf>>[]];
    const fresh: typeof known = new Map();
    for (const path of new Set(hunks.map((hunk) => hunk.path))) {
      const [stamp, cached] = [unreviewed.stampOf(path), earlier.get(path)];
      try {
        if (cached?.stamp !== stamp) pairs.push(await pairOf(path));
        fresh.set(path, cached?.stamp === stamp ? cached : { stamp });
      } catch (error) {
        uncaptured.push({ path: relativeTo(root, path), reason: causeOf(error) });
      }
    }
    const sizes = new Map(
      (await compare(pairs, false, { findsRenames: false })).files.map((file) => [file.path, file]),
    );
    for (const pair of pairs) {
      const { path, oldPath, after, uncertain = false } = pair;
      const size = sizes.get(path) ?? { ...UNCHANGED, path, bytes: after?.bytes.length ?? 0, uncertain };
      const file = { ...size, ...(oldPath && { oldPath, status: "renamed" as const }), stamp: hashOfPair(pair) };
      Object.assign(fresh.get(join(root, path)) ?? {}, { entry: { file, load: () => pairOf(join(root, path)) } });
    }
    known = fresh;
    return { entries: [...fresh.values()].flatMap(({ entry }) => entry ?? []), uncaptured };
  }

  async function authorOf({ path: name, side, first, last }: Comment): Promise<string | undefined> {
    const path = join(root, name);
    const none = { start: 1, count: 0 };
    const range = { before: none, after: none, [side]: { start: first, count: last - first + 1 } };
    const [edit] = await unreviewed.with(path, (file) => editsOf(file.hunksIn().between(range)));
    return (edit?.change ?? unreviewed.tracker.log.ofPath(path).at(-1))?.session;
  }

  const choicesOf = (entries: Entry[], loaded?: LoadedHunk) => async (): Promise<Choice[]> =>
    entries.map(({ file }) => ({
      path: join(root, file.path),
      choose: (shown, own) => (loaded ? partsOf(loaded, shown, own.disk) : shown.select()),
    }));

  return {
    title: "Unreviewed",
    root,
    scope: "unreviewed",
    pollMs: POLL_MS,
    isLocal: true,
    list,
    authorOf,
    keep: async (entry, loaded) => void (await actions.keep(choicesOf([entry], loaded))),
    keepFiles: async (entries) => void (await actions.keep(choicesOf(entries))),
    // The review marks a file that is uncertain, so the user has been warned.
    revert: async (entry, loaded) => void (await actions.revert(choicesOf([entry], loaded), { force: true })),
    undo: async () => (await actions.undo(async () => unreviewed.inProject(root, "evenReviewed"))).summary,
  };
}

/** The size of a file that was only renamed. */
const UNCHANGED = {
  status: "modified",
  added: 0,
  removed: 0,
  binary: false,
  large: false,
  size: "+0 -0",
  link: false,
} as const;
