// Serves the methods that complete, send and recall prompts, and those that change the queue.

import { randomBytes } from "node:crypto";
import { realTarget } from "../changes/files.ts";
import type { Reads } from "../changes/reads.ts";
import type { Editors } from "../editor/editors.ts";
import { OneAtATimeByKey } from "../platform/one-at-a-time.ts";
import { listCommands } from "../protocol/commands.ts";
import type { CheckedParams, Peer, Router } from "../protocol/methods.ts";
import { queueItemOf } from "../sessions/info.ts";
import type { Prompt } from "../sessions/record.ts";
import type { Session } from "../sessions/session.ts";
import type { Sessions } from "../sessions/sessions.ts";
import { answerWithoutSending, kindAfterEdit, meaningOf, SEND_AGAIN, toUnsent } from "../sessions/typed-text.ts";
import type { Database } from "../store/database.ts";
import { keepForDraft, releaseFromDraft } from "../store/erasure.ts";
import { complete, lacksCommand } from "./completion.ts";
import { readImage, requireStored, storeImage } from "./images.ts";
import { expanded, findMentions } from "./mentions.ts";

const KEPT_PROMPTS = 500;
const LATEST_FIRST = "SELECT text FROM prompts WHERE cwd = ?1 GROUP BY text ORDER BY max(rowid) DESC";

/** Returns the folder whose earlier prompts a session shares. */
const placeOf = ({ record }: Session) => record.worktree?.origin ?? record.cwd;

/** A prompt has a row for each session that sent it, so that deleting one of them leaves it to the others. */
function remember(db: Database, session: Session, text: string): void {
  const cwd = placeOf(session);
  db.run("INSERT OR REPLACE INTO prompts VALUES (?, ?, ?)", cwd, text, session.id);
  db.run(`DELETE FROM prompts WHERE cwd = ?1 AND text IN (${LATEST_FIRST} LIMIT -1 OFFSET ?2)`, cwd, KEPT_PROMPTS);
}

type Content = Pick<CheckedParams<"sessions.prompt">, "kind" | "text" | "attachments" | "provided" | "launch">;

/** Sends a prompt as `sessions.prompt` does, with its mentions. */
export type SendPrompt = (
  session: Session,
  params: Omit<CheckedParams<"sessions.prompt">, "session"> & Pick<Prompt, "attempt">,
) => Promise<void>;

export function servePrompts(
  router: Router,
  sessions: Sessions,
  db: Database,
  reads: Reads,
  editors: Editors,
): SendPrompt {
  /**
   * Prepares each session's prompts in order. Finding mentions takes time, and no later prompt or abort may overtake
   * it.
   */
  const preparing = new OneAtATimeByKey();

  /** Reads the files that a prompt mentions, and hands the fields that hold them to `store`. */
  async function withMentions(
    session: Session,
    { kind, text, attachments, provided, launch }: Content,
    store: (fields: Pick<Prompt, "labels" | "context">) => void,
  ): Promise<void> {
    for (const image of attachments) requireStored(db, image);
    const findUnsaved = async (path: string) => (await editors.unsaved(session, path))?.text;
    const mentions =
      kind === "message" ? await findMentions(text, session.record.cwd, provided, launch, findUnsaved) : [];
    const { context, labels } = expanded(mentions);
    store({ labels, context: context ? db.putBlob(Buffer.from(context)) : undefined });
    for (const { path, unsaved } of mentions) if (path) reads.mentioned(session.id, path, unsaved);
  }

  async function submit(session: Session, params: Omit<CheckedParams<"sessions.prompt">, "session">): Promise<void> {
    const { id = randomBytes(4).toString("hex"), launch, name, provided: _, ...fields } = params;
    if (session.queue.hasTaken(id)) return;
    await session.load(launch);
    await session.importSessionFile();
    await withMentions(session, params, (mentioned) => {
      if (name) session.rename(name);
      session.prompt({ ...fields, ...mentioned, id }, launch);
    });
    for (const { blob } of params.attachments) releaseFromDraft(db, blob);
    remember(db, session, toUnsent(fields).typed);
  }

  router.handle("sessions.prompt", ({ session: ref, ...params }) => {
    const session = sessions.find(ref);
    return preparing.run(session.id, () => submit(session, params).then(() => session.info()));
  });

  router.handle("prompts.send", async ({ session: ref, force, ...params }) => {
    const session = sessions.find(ref);
    const meaning = meaningOf(params.text);
    const answer = answerWithoutSending(params.text, force);
    if (answer?.outcome === "command" && answer.argument) remember(db, session, params.text);
    if (answer) return answer;
    const { kind, text, word } =
      meaning.is === "prompt" ? meaning : { ...params, kind: "message" as const, word: undefined };
    return preparing.run(session.id, async () => {
      if (word && !force && (await lacksCommand(session, word, params.launch))) {
        const warning = `Neither the workbench nor ${session.record.agent} has a command /${word}. ${SEND_AGAIN}`;
        return { outcome: "warning", warning };
      }
      const attachments = kind === "message" ? params.attachments : [];
      await submit(session, {
        ...params,
        kind,
        text,
        attachments,
        allow: [],
        plan: meaning.is === "prompt" ? meaning.plan : undefined,
      });
      return { outcome: "sent", kind, session: session.info() };
    });
  });

  router.handle("prompts.commands", listCommands);

  router.handle("sessions.abort", async ({ session: ref }) => {
    const session = sessions.find(ref);
    await preparing.pending(session.id);
    const paused = await session.abort();
    return {
      session: session.info(),
      unsent: paused.map(({ text }) => text),
      attachments: paused.flatMap(({ attachments }) => attachments),
    };
  });

  router.handle("queue.list", ({ session }) => {
    const { record, queue } = sessions.find(session);
    return record.queue.map((prompt) => ({
      ...queueItemOf(prompt, queue.isBeingEdited(prompt.id)),
      ...toUnsent(prompt),
    }));
  });

  const editKey = (session: Session, id: string) => `edit:${session.id}:${id}`;
  function endEdit(session: Session, id: string, peer: Peer): void {
    if (!peer.held(editKey(session, id))) return;
    session.endEdit(id);
    peer.drop(editKey(session, id));
  }

  router.handle("queue.take", ({ session: ref, item }, peer) => {
    const session = sessions.find(ref);
    const taken = session.queue.take(session.queue.findFor(item, peer).id);
    endEdit(session, taken.id, peer);
    return toUnsent(taken);
  });

  router.handle("queue.pause", ({ session: ref, item }, peer) => {
    const session = sessions.find(ref);
    const prompt = session.queue.findFor(item, peer);
    const key = editKey(session, prompt.id);
    session.beginEdit(prompt.id, peer);
    if (!peer.held(key)) peer.hold(key, { close: () => session.endEdit(prompt.id, true) });
    return toUnsent(prompt);
  });

  router.handle("queue.endEdit", ({ session, item }, peer) => {
    endEdit(sessions.find(session), item, peer);
    return null;
  });

  router.handle("queue.move", ({ session: ref, item, to }) => {
    const session = sessions.find(ref);
    session.queue.move(item, to);
    return session.info();
  });

  router.handle("queue.update", ({ session: ref, item, text, ...params }, peer) => {
    const session = sessions.find(ref);
    return preparing.run(session.id, async () => {
      const before = session.queue.findFor(item, peer);
      const content = {
        text,
        kind: kindAfterEdit(before.kind, text),
        attachments: params.attachments ?? before.attachments,
      };
      await withMentions(session, { ...params, ...content }, (mentioned) =>
        session.updateQueued(before.id, { ...content, ...mentioned }),
      );
      for (const { blob } of content.attachments)
        if (!before.attachments.some((known) => known.blob === blob)) releaseFromDraft(db, blob);
      endEdit(session, before.id, peer);
      return session.info();
    });
  });

  router.handle("queue.send", ({ session: ref, item, launch }, peer) => {
    const session = sessions.find(ref);
    return preparing.run(session.id, async () => {
      await session.importSessionFile();
      const isQueued = item !== undefined && session.record.queue.some(({ id }) => id.startsWith(item));
      const id = isQueued ? session.queue.findFor(item, peer).id : item;
      session.sendQueued(id, launch);
      if (id) endEdit(session, id, peer);
      return session.info();
    });
  });

  router.handle("attachments.add", async ({ name, path, base64 = "", ...options }) =>
    storeImage(db, name, path ? await readImage(path) : Buffer.from(base64, "base64"), options),
  );

  router.handle("attachments.put", ({ base64 }) => ({ blob: keepForDraft(db, Buffer.from(base64, "base64")) }));

  router.handle("prompts.complete", (request) => complete(sessions.find(request.session), request));

  router.handle("prompts.recent", ({ cwd, limit }) => {
    const sql = `${LATEST_FIRST} LIMIT ?2`;
    return db.all<{ text: string }>(sql, realTarget(cwd), limit).map(({ text }) => text);
  });

  return (session, params) => preparing.run(session.id, () => submit(session, params));
}
