// Serves a turn's artifacts. Each is kept as a blob once it has been listed, so its id outlasts pruning.
import { extname } from "node:path";
import type { ChangeLog } from "../../changes/change-log.ts";
import { compare } from "../../changes/compare.ts";
import { seqOfTurn, sessionPairs } from "../../changes/session-diff.ts";
import type { Artifact } from "../../protocol/artifacts.ts";
import type { Block } from "../../protocol/blocks.ts";
import type { Router } from "../../protocol/methods.ts";
import { toolVerb } from "../../protocol/wording.ts";
import type { Session } from "../../sessions/session.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { headline } from "../../transcript/lines.ts";

const LONG_LINES = 30;
const IMAGE_TYPES = new Map([
  [".png", "image/png"],
  [".jpg", "image/jpeg"],
  [".jpeg", "image/jpeg"],
  [".gif", "image/gif"],
  [".webp", "image/webp"],
  [".svg", "image/svg+xml"],
]);

export function serveArtifacts(router: Router, sessions: Sessions, log: ChangeLog): void {
  const { db } = log;

  function ofBlock(block: Block): Artifact[] {
    if (block.kind === "prompt" || block.kind === "steer")
      return (block.images ?? []).map(({ blob, label, mimeType }) => ({
        id: blob,
        kind: "image",
        title: label,
        mimeType,
      }));
    if (block.kind !== "tool" || block.status === "running" || block.status === "waiting") return [];
    const { text, blob } = block.diff?.patch ?? block.output;
    if (!block.diff && !blob && text.split("\n").length <= LONG_LINES) return [];
    const title = `${toolVerb(block)} ${headline(block.title, 80)}${block.status === "ok" ? "" : ` (${block.status})`}`;
    const id = blob ?? db.putBlob(Buffer.from(text));
    return [{ id, kind: block.diff ? "patch" : "output", title, mimeType: "text/plain" }];
  }

  async function ofChanges(session: Session, turn: number): Promise<Artifact[]> {
    const { pairs } = await sessionPairs(log, session, seqOfTurn(session, turn));
    const images = pairs.flatMap(({ path, after }): Artifact[] => {
      const mimeType = IMAGE_TYPES.get(extname(path).toLowerCase());
      return after && mimeType ? [{ id: db.putBlob(after.bytes), kind: "image", title: path, mimeType }] : [];
    });
    const { patch } = await compare(
      pairs.filter(({ path }) => !path.startsWith("../../")),
      true,
    );
    if (patch.length === 0) return images;
    return [{ id: db.putBlob(patch), kind: "patch", title: `All of turn ${turn}`, mimeType: "text/plain" }, ...images];
  }

  router.handle("artifacts.list", async ({ session: ref, turn }) => {
    const session = await sessions.open(ref);
    const all = [...(await ofChanges(session, turn)), ...session.history.blocks(turn, turn).flatMap(ofBlock)];
    return [...new Map(all.map((artifact) => [artifact.id, artifact])).values()];
  });

  router.handle("artifacts.get", ({ id }) => ({ base64: db.blob(id).toString("base64") }));
}
