// Defines the methods that read a session's project and highlight code. No path may lead out of the session's roots.
import * as z from "zod";
import { Line } from "./history.ts";
import { Hunk } from "./review.ts";
import { Launch, SessionRef } from "./sessions.ts";

/** A file's git status: modified, added, deleted or untracked. A folder has `M` for any change in it. */
export const Badge = z.enum(["M", "A", "D", "?"]);
export type Badge = z.infer<typeof Badge>;

export const FileEntry = z.object({
  path: z.string(),
  folder: z.boolean(),
  ignored: z.boolean(),
  badge: Badge.optional(),
});
export type FileEntry = z.infer<typeof FileEntry>;

export const Difference = Hunk.omit({ version: true });
export type Difference = z.infer<typeof Difference>;

export const FileContent = z.object({
  /** The file's absolute path, with links resolved. `root` is the root that holds it. */
  path: z.string(),
  root: z.string(),
  kind: z.enum(["code", "large", "binary", "missing"]),
  bytes: z.number(),
  modifiedAt: z.number().optional(),
  /** The lines of a `code` file. `changes` says how they differ from the last commit. */
  lines: z.array(Line),
  changes: z.array(Difference),
  /** The beginning of a `large` file. */
  start: z.string().optional(),
});
export type FileContent = z.infer<typeof FileContent>;

/** A path that is absolute, or relative to the primary root. */
const Path = z.string().min(1);
const FileRef = SessionRef.extend({ path: Path, launch: Launch });

export const fileMethods = {
  /** Lists a folder's entries, with folders first. `more` counts the entries beyond the limit. */
  "files.list": {
    params: FileRef.extend({ ignored: z.boolean().default(false) }),
    result: z.object({ entries: z.array(FileEntry), more: z.number() }),
  },
  /** Returns the absolute paths of the files whose names match `text` best. */
  "files.find": { params: SessionRef.extend({ text: z.string().max(200) }), result: z.array(z.string()) },
  /** With `plain`, the text is in `start` and not in `lines`, and the file is `large` only if that is not all of it. */
  "files.read": { params: FileRef.extend({ plain: z.boolean().default(false) }), result: FileContent },
  /** Returns the bytes of a file that is named like an image. */
  "files.image": { params: SessionRef.extend({ path: Path }), result: z.object({ base64: z.string() }) },
  /**
   * Sends `files.touched` whenever the file or folder changes, until `files.unfollow` is called with the same `key`.
   */
  "files.follow": { params: SessionRef.extend({ path: Path, key: z.string() }), result: z.null() },
  "files.unfollow": { params: z.object({ key: z.string() }), result: z.null() },
  "files.open": {
    params: FileRef.extend({ line: z.int().min(1).default(1), in: z.enum(["neovim", "editor", "folder"]) }),
    result: z.null(),
  },
  /** Highlights code. `language` may be a file name. The lines are plain if it is unknown or the text is long. */
  "code.highlight": { params: z.object({ text: z.string(), language: z.string() }), result: z.array(Line) },
  "code.compare": {
    params: z.object({ before: z.string(), after: z.string(), language: z.string() }),
    result: z.object({ before: z.array(Line), after: z.array(Line), changes: z.array(Difference) }),
  },
};

export interface FileNotifications {
  "files.touched": { key: string };
}
