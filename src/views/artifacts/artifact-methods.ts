// Serves a turn's artifacts. Each is stored as a blob once it has been listed, so its id stays valid after pruning.
import { basename, dirname, join } from "node:path";
import { LRUCache } from "lru-cache";
import type { ChangeLog } from "../../changes/change-log.ts";
import { compare } from "../../changes/compare.ts";
import { seqOfTurn, sessionPairs } from "../../changes/session-diff.ts";
import { rootOf } from "../../changes/session-roots.ts";
import { projectRoot } from "../../changes/snapshots/project.ts";
import { kindOf, LINK } from "../../changes/versions.ts";
import { isInside, relativeTo } from "../../platform/paths.ts";
import { inSlices } from "../../platform/slices.ts";
import type { Artifact } from "../../protocol/artifacts.ts";
import type { Block, ToolBlock } from "../../protocol/blocks.ts";
import { imageTypeOf } from "../../protocol/image-types.ts";
import type { Router } from "../../protocol/methods.ts";
import { toolVerb } from "../../protocol/wording.ts";
import { availableFolders } from "../../sessions/roots.ts";
import type { Session } from "../../sessions/session.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { headline } from "../../transcript/lines.ts";
import { fileEditsOf, gitPatch } from "./edit-patch.ts";

/** An output of up to this many lines is no artifact. */
const SHORT_OUTPUT_LINES = 30;
const CACHED_EDITS = 2000;

/** Lists the folders that a session's patches are made for, its own first. git takes paths from a repository's top. */
async function patchFolders(session: Session): Promise<string[]> {
  const secondary = availableFolders(session.record).filter((folder) => folder !== session.record.cwd);
  return Promise.all([rootOf(session), ...secondary.map(projectRoot)]);
}

/** Groups files by the first of `folders` that holds them. A file outside them all goes under its own folder. */
function byFolder<T extends { path: string }>(folders: string[], files: T[]): [folder: string, files: T[]][] {
  const groups = Map.groupBy(files, ({ path }) => folders.find((each) => isInside(each, path)) ?? dirname(path));
  const rank = (folder: string) => (folders.includes(folder) ? folders.indexOf(folder) : folders.length);
  return [...groups].sort(([a], [b]) => rank(a) - rank(b));
}

function titleOf(tool: ToolBlock): string {
  return `${toolVerb(tool)} ${headline(tool.title, 80)}${tool.status === "ok" ? "" : ` (${tool.status})`}`;
}

export function serveArtifacts(router: Router, sessions: Sessions, log: ChangeLog): void {
  const { db } = log;
  /** The desk lists a running turn again at each step, and an edit's patch costs a comparison of the whole file. */
  const editPatches = new LRUCache<string, Artifact[]>({ max: CACHED_EDITS });

  const store = (session: Session, bytes: Buffer) => db.ownBlob(session.id, db.putBlob(bytes));

  function storePatch(session: Session, title: string, folder: string, bytes: Buffer): Artifact {
    return { id: store(session, bytes), kind: "patch", title, mimeType: "text/plain", folder };
  }

  function patchesOfEdit(session: Session, folders: string[], tool: ToolBlock): Artifact[] {
    const key = JSON.stringify([session.id, tool.seq, tool.id, folders]);
    const cached = editPatches.get(key);
    if (cached) return cached;
    const edits = fileEditsOf(log, session, tool);
    const patches = byFolder(folders, edits).map(([folder, files]) => {
      const parts = files.map((edit) => gitPatch(relativeTo(folder, edit.path), edit));
      return storePatch(session, titleOf(tool), folder, Buffer.concat(parts));
    });
    // Only an exact patch is cached, because an agent that writes its own edits has them recorded a moment later.
    if (tool.status === "ok" && edits.every(({ isExact }) => isExact)) editPatches.set(key, patches);
    return patches;
  }

  function artifactsOfBlock(session: Session, folders: string[], block: Block): Artifact[] {
    if (block.kind === "prompt" || block.kind === "steer")
      return (block.images ?? []).map(({ blob, label, mimeType }) => ({
        id: blob,
        kind: "image",
        title: label,
        mimeType,
      }));
    if (block.kind !== "tool" || block.status === "running" || block.status === "waiting") return [];
    if (block.diff) return patchesOfEdit(session, folders, block);
    const { text, blob } = block.output;
    if (!blob && text.split("\n").length <= SHORT_OUTPUT_LINES) return [];
    return [
      { id: blob ?? store(session, Buffer.from(text)), kind: "output", title: titleOf(block), mimeType: "text/plain" },
    ];
  }

  /** Returns one patch for each folder that the turn changed, and then the images that it wrote. */
  async function artifactsOfChanges(session: Session, folders: string[], turn: number): Promise<Artifact[]> {
    const root = await rootOf(session);
    const { pairs } = await sessionPairs(log, session, seqOfTurn(session, turn));
    const groups = byFolder(
      folders,
      pairs.map((pair) => ({ ...pair, path: join(root, pair.path) })),
    );
    const patches: Artifact[] = [];
    for (const [folder, files] of groups) {
      const named = files.map((pair) => ({ ...pair, path: relativeTo(folder, pair.path) }));
      const place = groups.length > 1 || folder !== root ? ` in ${basename(folder)}` : "";
      patches.push(storePatch(session, `All of turn ${turn}${place}`, folder, (await compare(named, true)).patch));
    }
    const images = pairs.flatMap(({ path, after }): Artifact[] => {
      const mimeType = imageTypeOf(path);
      if (!mimeType || !after || kindOf(after.mode) === LINK) return [];
      return [{ id: store(session, after.bytes), kind: "image", title: path, mimeType }];
    });
    return [...patches, ...images];
  }

  router.handle("artifacts.list", async ({ session: ref, turn }) => {
    const session = await sessions.open(ref);
    const folders = await patchFolders(session);
    const all = await artifactsOfChanges(session, folders, turn);
    await inSlices(session.history.blocks(turn, turn), (block) =>
      all.push(...artifactsOfBlock(session, folders, block)),
    );
    return [...Map.groupBy(all, ({ id, folder }) => `${id} ${folder}`).values()].map(([first]) => first as Artifact);
  });

  router.handle("artifacts.get", ({ id }) => ({ base64: db.blob(id).toString("base64") }));
}
