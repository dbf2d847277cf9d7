// Removes old sessions' temporary folders.
import { rmSync } from "node:fs";
import { namesIn } from "../platform/disk.ts";
import { tempDir } from "../platform/paths.ts";
import type { Database } from "../store/database.ts";

/** Removes the temporary folders of the sessions that have not been used since `cutoff`. */
export function pruneTempFolders(db: Database, cutoff: number): void {
  for (const name of namesIn(tempDir())) {
    const isInUse = db.get("SELECT 1 FROM sessions WHERE id = ? AND updated_at >= ?", name, cutoff);
    if (!isInUse) rmSync(tempDir(name), { recursive: true, force: true });
  }
}
