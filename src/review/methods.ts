// Serves the review surface, whatever its source.
import { isAbsolute, join } from "node:path";
import { compare, type Pair } from "../changes/compare.ts";
import { readExisting, realTarget } from "../changes/files.ts";
import { readable } from "../changes/graft.ts";
import { followLine, linesOf } from "../changes/line-diff.ts";
import { nameIn } from "../changes/snapshots/project.ts";
import { hashOf } from "../changes/versions.ts";
import type { Source } from "../protocol/changes.ts";
import { Refusal } from "../protocol/errors.ts";
import type { Router } from "../protocol/methods.ts";
import type { Rewinder } from "../rewind/rewinder.ts";
import type { Sessions } from "../sessions/sessions.ts";
import { sessionSource } from "./session-source.ts";

const NOTHING = Buffer.alloc(0);
const ELSEWHERE = "in another folder, whose patch --root gives";

function versionOf({ before, after }: Pair): string {
  return [before, after].map((content) => hashOf(content?.bytes ?? NOTHING).slice(0, 16)).join("-");
}

export function serveReview(router: Router, sessions: Sessions, rewinder: Rewinder): void {
  const open = ({ session, turn }: Source) => sessionSource(rewinder, sessions.open(session), turn);

  router.handle("review.files", async ({ source }) => {
    const { title, root, all } = await open(source);
    const { pairs, uncaptured } = await all();
    return { title, root, files: (await compare(pairs, false)).files, uncaptured };
  });

  router.handle("review.patch", async ({ source, root: asked }) => {
    const { title, root: own, all } = await open(source);
    const root = asked ? realTarget(asked) : own;
    const { pairs, uncaptured } = await all();
    const named = pairs.map((pair) => ({ ...pair, path: nameIn(root, join(own, pair.path)) }));
    const { files, patch } = await compare(
      named.filter(({ path }) => !isAbsolute(path)),
      true,
    );
    const elsewhere = named.filter(({ path }) => isAbsolute(path)).map(({ path }) => ({ path, reason: ELSEWHERE }));
    return { title, root, files, uncaptured: [...uncaptured, ...elsewhere], base64: patch.toString("base64") };
  });

  router.handle("review.file", async ({ source, ...file }) => {
    const pair = (await open(source)).one(file);
    const [before = "", after = ""] = [pair.before, pair.after].map((content) => readable(content?.bytes ?? NOTHING));
    return { before, after, version: versionOf(pair) };
  });

  router.handle("review.locate", async ({ source, line, ...file }) => {
    const { root, one } = await open(source);
    const path = join(root, file.path);
    const current = readExisting(path);
    if (!current) throw new Refusal(`${file.path} does not exist now.`);
    return { path, line: followLine(linesOf(one(file).after?.bytes), linesOf(current), line - 1).index + 1 };
  });

  router.handle("review.revert", async ({ source, hunk, ...file }) => {
    const { one, revertFile, revertHunk } = await open(source);
    if (!hunk) return revertFile(file);
    if (versionOf(one(file)) !== hunk.version) throw new Refusal(`${file.path} has changed again. Refresh the diff.`);
    return revertHunk(file, hunk);
  });
}
