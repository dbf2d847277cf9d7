// Serves the `hunks.*` methods, which work on an editor's buffers where it follows them, and otherwise on the disk.
import { basename, dirname, join } from "node:path";
import { realTarget } from "../changes/files.ts";
import { quoteOf, titleOf } from "../changes/hunks/descriptions.ts";
import type { Buffers, Choice } from "../changes/hunks/hunk-actions.ts";
import type { FileHunks } from "../changes/hunks/hunks.ts";
import type { HunkFeatures } from "../changes/review/unreviewed-source.ts";
import { projectRoot } from "../changes/snapshots/project.ts";
import { orNothing } from "../platform/disk.ts";
import { isInside } from "../platform/paths.ts";
import type { HunkPlace } from "../protocol/hunks.ts";
import type { Peer, Router } from "../protocol/methods.ts";
import { requireDirectory } from "../sessions/roots.ts";
import type { Editors } from "./editors.ts";
import { FollowedBuffers } from "./followed-buffers.ts";

export function serveHunks(router: Router, { unreviewed, listing, actions }: HunkFeatures, editors: Editors): void {
  const buffersOf = (peer: Peer): Buffers =>
    FollowedBuffers.of(peer).now(
      editors,
      orNothing(() => editors.ofPeer(peer)),
    );

  /** Resolves the links in a path. A link that an agent has changed stands for itself. */
  function resolved(path: string): string {
    const itself = join(realTarget(dirname(path)), basename(path));
    return unreviewed.marks.among([itself]).length > 0 ? itself : realTarget(path);
  }

  async function list({ cwd, paths }: { cwd: string; paths?: string[] }, peer: Peer) {
    const [buffers, within] = [buffersOf(peer), paths?.map(resolved)];
    const root = await projectRoot(requireDirectory(cwd));
    await unreviewed.tracker.flushAll();
    const isInProject = unreviewed.inProject(root);
    const isWanted = (path: string) =>
      within ? within.some((each) => isInside(each, path)) : isInProject(path) || buffers.linesOf(path) !== undefined;
    return { root, ...(await listing.list(isWanted, buffers)) };
  }

  async function choicesOf(given: HunkPlace[]): Promise<Choice[]> {
    const places = given.map((place) => ({ ...place, path: resolved(place.path) }));
    const holds = ({ path, first }: HunkPlace, file: string) => (first ? path === file : isInside(path, file));
    const files = await unreviewed.paths((file) => places.some((place) => holds(place, file)));
    return places.flatMap((place) => {
      const { first, last } = place;
      const rows = first
        ? { first: Math.min(first, last ?? first) - 1, last: last && Math.max(first, last) - 1 }
        : undefined;
      return files.flatMap((path) =>
        holds(place, path) ? { path, choose: (shown: FileHunks) => shown.select(rows) } : [],
      );
    });
  }

  router.handle("hunks.list", list);
  router.handle("hunks.count", async (params, peer) => (await list(params, peer)).hunks.length);
  router.handle("hunks.among", ({ paths }) =>
    unreviewed.marks.among(paths.map((path) => orNothing(() => realTarget(path)) ?? path)),
  );
  router.handle("hunks.follow", (params, peer) => FollowedBuffers.of(peer).follow(unreviewed, params));
  router.handle("hunks.unfollow", ({ path }, peer) => {
    FollowedBuffers.of(peer).unfollow(path);
    return null;
  });
  router.handle("hunks.keep", ({ places }, peer) => actions.keep(() => choicesOf(places), buffersOf(peer)));
  router.handle("hunks.revert", ({ places, force }, peer) =>
    actions.revert(() => choicesOf(places), { force, buffers: buffersOf(peer) }),
  );
  router.handle("hunks.undo", ({ cwd }, peer) => {
    const buffers = buffersOf(peer);
    return actions.undo(async () => {
      const isInProject = unreviewed.inProject(await projectRoot(requireDirectory(cwd)), "evenReviewed");
      return (path) => isInProject(path) || buffers.isOpen(path);
    }, buffers);
  });
  router.handle("hunks.quote", async (place, peer) => {
    const buffers = buffersOf(peer);
    const files = await actions.choose(await choicesOf([place]), buffers, () => ({}));
    const quotes = files.flatMap(({ path, chosen }) =>
      [...Map.groupBy(chosen, ({ edit }) => edit?.change.session)].flatMap(([session, own]) =>
        session ? { session, quote: quoteOf(path, own) } : [],
      ),
    );
    return [...Map.groupBy(quotes, ({ session }) => session)].map(([session, own]) => ({
      session,
      title: titleOf(unreviewed.sessions, session),
      quote: `About your change to ${own.map(({ quote }) => quote).join("\n\nand to ")}`,
    }));
  });

  unreviewed.on("changed", (paths) => router.broadcast("hunks.changed", { paths }));
}
