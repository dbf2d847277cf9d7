// Remembers the names under which agents keep deleted sessions, so that none is adopted again. Only hashes are stored.
import { hash } from "node:crypto";
import { basename } from "node:path";
import type { Database } from "../store/database.ts";
import type { SessionRecord } from "./record.ts";

const keyOf = (name: string) => hash("sha256", name, "base64url");

export function noteDeleted(db: Database, { id, pointer, conversation, pastConversations = [] }: SessionRecord): void {
  const watched = db.get<{ file: string }>("SELECT file FROM watches WHERE session = ?", id)?.file;
  // pi puts an id in the name of each file, so the name still fits once the file has moved.
  for (const name of [id, pointer && basename(pointer.ref), watched, conversation, ...pastConversations])
    if (name) db.run("INSERT OR IGNORE INTO deleted_conversations VALUES (?)", keyOf(name));
}

/** `name` is a session's id, a conversation's id, the name of pi's file, or the path of a watched transcript. */
export function wasDeleted(db: Database, name: string): boolean {
  return db.get("SELECT 1 FROM deleted_conversations WHERE name = ?", keyOf(name)) !== undefined;
}
