// Removes old sessions' temporary folders and package caches.
import { namesIn, removeFolder } from "../platform/disk.ts";
import { sandboxDir, tempDir } from "../platform/paths.ts";
import type { Database } from "../store/database.ts";

/** Removes the temporary folders and caches of the sessions that have not been used since `cutoff`. */
export function pruneTempFolders(db: Database, cutoff: number): void {
  for (const folderOf of [tempDir, sandboxDir])
    for (const name of namesIn(folderOf())) {
      const isInUse = db.get("SELECT 1 FROM sessions WHERE id = ? AND updated_at >= ?", name, cutoff);
      if (!isInUse) removeFolder(folderOf(name));
    }
}
