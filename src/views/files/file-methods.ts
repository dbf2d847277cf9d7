// Serves a session's files.
import { unwatchFile, watchFile } from "node:fs";
import { resolve } from "node:path";
import { causeOf } from "../../changes/files.ts";
import type { Editors } from "../../editor/editors.ts";
import { namesLike } from "../../prompts/file-names.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Router } from "../../protocol/methods.ts";
import { availableFolders } from "../../sessions/roots.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { differences, highlighted } from "./code.ts";
import { listFolder } from "./listing.ts";
import { openInEditor, reveal } from "./opening.ts";
import { resolveInRoots } from "./path-check.ts";
import { readForViewer, readImage } from "./reading.ts";

/** Files are polled by name, because a watcher would lose one that is saved by a rename or whose folder is deleted. */
const POLL_MS = 300;

const unreadable = (path: string) => (error: unknown) => {
  throw error instanceof Refusal ? error : new Refusal(`Cannot read ${path}: ${causeOf(error)}.`);
};

export function serveFiles(router: Router, sessions: Sessions, editors: Editors): void {
  const pathOf = ({ session, path }: { session: string; path: string }) => resolveInRoots(sessions.find(session), path);

  router.handle("files.list", (params) =>
    listFolder(pathOf(params).path, params.ignored, params.launch).catch(unreadable(params.path)),
  );
  router.handle("files.read", (params) =>
    readForViewer(pathOf(params), params.launch, params.plain).catch(unreadable(params.path)),
  );
  router.handle("files.image", async (params) => {
    const bytes = await readImage(pathOf(params)).catch(unreadable(params.path));
    return { base64: bytes.toString("base64") };
  });

  router.handle("files.find", async ({ session, text }) => {
    const roots = availableFolders(sessions.find(session).record);
    const names = await namesLike(text, roots);
    return names.filter((name) => !name.endsWith("/")).map((name) => resolve(roots[0] ?? "/", name));
  });

  router.handle("files.follow", ({ key, ...params }, peer) => {
    const { path } = pathOf(params);
    const tell = () => peer.notify("files.touched", { key });
    peer.hold(`file:${key}`, { close: () => unwatchFile(path, tell) });
    watchFile(path, { interval: POLL_MS }, tell);
    return null;
  });
  router.handle("files.unfollow", ({ key }, peer) => {
    peer.drop(`file:${key}`);
    return null;
  });

  router.handle("files.open", async ({ line, launch, ...params }) => {
    const { path } = pathOf(params);
    if (params.in === "editor") await openInEditor(path, line, launch);
    else if (params.in === "folder") await reveal(path, launch);
    else {
      const remedy = "Run `awb` there, or open the chat in your Neovim.";
      await editors.ofSession(sessions.find(params.session), remedy).call("open", { path, line });
    }
    return null;
  });

  router.handle("code.highlight", ({ text, language }) => highlighted(text, language));
  router.handle("code.compare", ({ before, after, language }) => ({
    before: highlighted(before, language),
    after: highlighted(after, language),
    changes: differences(before, after),
  }));
}
