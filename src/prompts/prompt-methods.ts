// Serves the writing and sending of prompts.

import { randomBytes } from "node:crypto";
import { realTarget } from "../changes/files.ts";
import type { Reads } from "../changes/reads.ts";
import type { Editors } from "../editor/editors.ts";
import { OneAtATimeByKey } from "../platform/one-at-a-time.ts";
import { Refusal } from "../protocol/errors.ts";
import type { Router } from "../protocol/methods.ts";
import type { Sessions } from "../sessions/sessions.ts";
import type { Database } from "../store/database.ts";
import { complete } from "./completion.ts";
import { readImage, storeImage } from "./images.ts";
import { expanded, findMentions } from "./mentions.ts";

const KEPT_PROMPTS = 500;

function remember(db: Database, cwd: string, text: string): void {
  db.run("INSERT OR REPLACE INTO prompts VALUES (?, ?)", cwd, text);
  const oldest = "SELECT rowid FROM prompts WHERE cwd = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?";
  db.run(`DELETE FROM prompts WHERE rowid IN (${oldest})`, cwd, KEPT_PROMPTS);
}

export function servePrompts(router: Router, sessions: Sessions, db: Database, reads: Reads, editors: Editors): void {
  /** Finding mentions takes time, and neither a later prompt nor an abort may overtake it. */
  const preparing = new OneAtATimeByKey();

  router.handle("sessions.prompt", ({ session: ref, launch, name, provided, ...fields }) => {
    const session = sessions.find(ref);
    return preparing.run(session.id, async () => {
      await session.importSessionFile();
      const { cwd, worktree } = session.record;
      const { text, kind, attachments } = fields;
      for (const { blob } of attachments) db.blob(blob);
      const findUnsaved = async (path: string) => (await editors.unsaved(session, path))?.text;
      const mentions = kind === "message" ? await findMentions(text, cwd, provided, launch, findUnsaved) : [];
      const { context, labels } = expanded(mentions);
      if (name) session.rename(name);
      const id = randomBytes(4).toString("hex");
      session.prompt(
        { ...fields, id, labels, context: context ? db.putBlob(Buffer.from(context)) : undefined },
        launch,
      );
      for (const { path, unsaved } of mentions) if (path) reads.mentioned(session.id, path, unsaved);
      remember(db, worktree?.origin ?? cwd, text);
      return session.info();
    });
  });

  router.handle("sessions.abort", async ({ session: ref }) => {
    const session = sessions.find(ref);
    await preparing.pending(session.id);
    const unsent = await session.abort();
    return {
      session: session.info(),
      prompts: unsent.map(({ kind, text, attachments }) => ({ kind, text, attachments })),
      unsent: unsent.map(({ text }) => text),
      attachments: unsent.flatMap((each) => each.attachments),
    };
  });

  router.handle("queue.take", ({ session, item }) => {
    const taken = sessions.find(session).takeQueued(item);
    if (!taken) throw new Refusal("That prompt has left the queue already.");
    return { kind: taken.kind, text: taken.text, attachments: taken.attachments };
  });

  router.handle("attachments.add", async ({ name, path, base64 = "", ...options }) =>
    storeImage(db, name, path ? await readImage(path) : Buffer.from(base64, "base64"), options),
  );

  router.handle("prompts.complete", (request) => complete(sessions.find(request.session), request));

  router.handle("prompts.recent", ({ cwd, limit }) => {
    const sql = "SELECT text FROM prompts WHERE cwd = ? ORDER BY rowid DESC LIMIT ?";
    return db.all<{ text: string }>(sql, realTarget(cwd), limit).map(({ text }) => text);
  });
}
