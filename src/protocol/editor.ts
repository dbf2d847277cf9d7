// What an editor tells the daemon about itself, and what the daemon may ask of it.
import * as z from "zod";

export const MAX_SELECTION_CHARACTERS = 2000;

/** Lines and columns count from 1. A buffer with no file has no `path`. */
const Place = z.object({ buffer: z.number(), path: z.string().optional() });
const Lines = z.object({ first: z.number(), last: z.number() });

export const WorkspaceState = z.object({
  cwd: z.string(),
  mode: z.string(),
  /** What has the cursor: `file`, one of our panels, or `other`. */
  focus: z.string(),
  /** The file that has the cursor, or had it last. */
  current: Place.extend({ line: z.number(), column: z.number(), visible: Lines.optional() }).optional(),
  files: z.array(Place.extend({ modified: z.boolean(), filetype: z.string(), lines: z.number() })),
  /** Of the current tab. */
  windows: z.array(Place.partial().extend({ kind: z.string(), focused: z.boolean(), visible: Lines.optional() })),
  panels: z.array(z.string()),
  playhead: z
    .object({ session: z.string(), step: z.number(), steps: z.number(), live: z.boolean() })
    .nullable()
    .default(null),
  selection: Place.extend({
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

export interface BufferText extends z.infer<typeof Place> {
  /** LF line ends, no BOM. */
  text: string;
  tick: number;
  modified: boolean;
}

/** Lines from 0. */
export interface BufferSplice {
  at: number;
  remove: number;
  lines: string[];
}

export interface Diagnostic {
  path: string;
  line: number;
  column: number;
  severity: string;
  message: string;
  source?: string;
}

/** Each is its parameters and its result. */
export interface EditorCalls {
  state: [object, z.input<typeof WorkspaceState>];
  /** Nothing when it is not open, unless `load`. */
  read: [Target & { load?: boolean }, BufferText | undefined];
  /** The text that the buffer was last read or saved with, and the file now. Nothing when either is not known. */
  sides: [{ path: string }, { base: string; disk: string } | undefined];
  /** One undo step. False when the buffer is past `tick`. With `merged`, it then holds the `disk` of `sides`. */
  splice: [{ path: string; tick: number; splices: BufferSplice[]; merged: boolean }, boolean];
  diagnostics: [object, Diagnostic[]];
  /** Gives the number of lines. */
  open: [{ path: string; line?: number; column?: number }, number];
  highlight: [{ path: string; first: number; last: number; label?: string }, undefined];
  clear: [object, undefined];
  save: [{ path: string }, undefined];
  close: [{ path: string }, undefined];
}

export const editorMethods = {
  /** Attaches the editor. Sent soon after any change, and every five seconds. It is never stored. */
  "editor.report": { params: z.object({ state: WorkspaceState }), result: z.null() },
  "editor.reply": {
    params: z.object({ call: z.number(), result: z.unknown().optional(), error: z.string().optional() }),
    result: z.null(),
  },
  /** A file has changed under unsaved text. A conflict becomes a request of `session`, or without one an error. */
  "editor.merge": { params: z.object({ path: z.string(), session: z.string().optional() }), result: z.null() },
  /**
   * An editor wrote or read a file. Where changes are inferred, this tells the user's from the agent's.
   * `modifiedAt` is the file's time of modification at that moment, in milliseconds.
   */
  "editor.touched": {
    params: z.object({ path: z.string(), wrote: z.boolean(), modifiedAt: z.number().optional() }),
    result: z.null(),
  },
};

export interface EditorNotifications {
  /** Past the `deadline`, in milliseconds since the epoch, the caller has given up and nothing may be done. */
  "editor.call": { call: number; method: keyof EditorCalls; params: object; deadline?: number };
}
