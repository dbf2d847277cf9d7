// What the review surface needs of anything that it can show.
import type { Pair } from "../changes/compare.ts";
import type { FileRef, Gap, Hunk, Plan } from "../protocol/changes.ts";

export type FileName = Omit<FileRef, "source">;

export interface ReviewSource {
  readonly title: string;
  readonly root: string;
  all(): Promise<{ pairs: Pair[]; uncaptured: Gap[] }>;
  /** For a rename, the old file against the new. */
  one(file: FileName): Pair;
  revertFile(file: FileName): Promise<Plan>;
  revertHunk(file: FileName, hunk: Hunk): Promise<Plan>;
}
