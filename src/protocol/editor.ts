// Defines what an editor tells the daemon about itself, and what the daemon may ask of it.
import * as z from "zod";

const MAX_SELECTION_CHARACTERS = 2000;

/** Identifies a buffer. One with no file has no `path`. */
const BufferRef = z.object({ buffer: z.number(), path: z.string().optional() });
const Lines = z.object({ first: z.number(), last: z.number() });

export const WorkspaceState = z.object({
  cwd: z.string(),
  mode: z.string(),
  /** Where the cursor is: `file`, the name of one of our panels, or `other`. */
  focus: z.string(),
  /** The file that has the cursor, or had it last. Lines and columns count from 1. */
  current: BufferRef.extend({ line: z.number(), column: z.number(), visible: Lines.optional() }).optional(),
  files: z.array(BufferRef.extend({ modified: z.boolean(), filetype: z.string(), lines: z.number() })),
  /** The windows of the current tab. */
  windows: z.array(BufferRef.partial().extend({ kind: z.string(), focused: z.boolean(), visible: Lines.optional() })),
  panels: z.array(z.string()),
  playhead: z
    .object({ session: z.string(), step: z.number(), steps: z.number(), live: z.boolean() })
    .nullable()
    .default(null),
  selection: BufferRef.extend({
    ...Lines.shape,
    text: z.string().transform((text) => [...text].slice(0, MAX_SELECTION_CHARACTERS).join("")),
    truncated: z.boolean(),
    active: z.boolean(),
  })
    .nullable()
    .default(null),
});
export type WorkspaceState = z.infer<typeof WorkspaceState>;

type Target = { path: string } | { buffer: number };

interface BufferText extends z.infer<typeof BufferRef> {
  /** The buffer's text, with LF line ends and no BOM. */
  text: string;
  tick: number;
  modified: boolean;
}

/** Replaces `remove` lines of a buffer with `lines`, starting at line `at`, which counts from 0. */
export interface BufferSplice {
  at: number;
  remove: number;
  lines: string[];
}

interface Diagnostic {
  path: string;
  line: number;
  column: number;
  severity: string;
  message: string;
  source?: string;
}

export interface SpliceOptions {
  /** The buffer now includes the `disk` text that `sides` returned. */
  merged?: boolean;
  /** The edit is not shown to the user. */
  quiet?: boolean;
  /** The session whose selection edit this is. The editor refuses it if the user has cancelled that edit. */
  selectionEdit?: string;
}

/** The calls that the daemon can make to an editor, each as a pair of its parameters and its result. */
export interface EditorCalls {
  state: [object, z.input<typeof WorkspaceState>];
  /** Returns a buffer's text, or undefined if it is not open. With `load`, the file is loaded first. */
  read: [Target & { load?: boolean }, BufferText | undefined];
  /** Returns the text that the buffer was last read or saved with, and the file's text now, if both are known. */
  sides: [{ path: string }, { base: string; disk: string } | undefined];
  /** Edits a buffer as one undo step, or returns false if it has changed since `tick`. */
  splice: [{ path: string; tick: number; splices: BufferSplice[] } & SpliceOptions, boolean];
  diagnostics: [object, Diagnostic[]];
  /** Shows a file, and returns its number of lines. */
  open: [{ path: string; line?: number; column?: number }, number];
  highlight: [{ path: string; first: number; last: number; label?: string }, undefined];
  clear: [object, undefined];
  save: [{ path: string }, undefined];
  close: [{ path: string }, undefined];
}

export const editorMethods = {
  /**
   * Attaches the editor and reports its state, which is never stored. It is sent after changes and every five seconds.
   */
  "editor.report": { params: z.object({ state: WorkspaceState }), result: z.null() },
  "editor.reply": {
    params: z.object({ call: z.number(), result: z.unknown().optional(), error: z.string().optional() }),
    result: z.null(),
  },
  /** Merges a file's change on disk into unsaved text. A conflict becomes a request of `session`, or else an error. */
  "editor.merge": { params: z.object({ path: z.string(), session: z.string().optional() }), result: z.null() },
  /**
   * Reports that an editor wrote or read a file, so that snapshots can tell the user's changes from the agent's.
   * `modifiedAt` is the file's modification time at that moment, in milliseconds.
   */
  "editor.touched": {
    params: z.object({ path: z.string(), wrote: z.boolean(), modifiedAt: z.number().optional() }),
    result: z.null(),
  },
};

export interface EditorNotifications {
  /** Asks the editor to run a call. After `deadline`, in milliseconds since the epoch, the editor must not run it. */
  "editor.call": { call: number; method: keyof EditorCalls; params: object; deadline?: number };
}
