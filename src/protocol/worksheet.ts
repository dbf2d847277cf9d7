// Defines the shell worksheet, and the terminals that the daemon keeps.
import * as z from "zod";
import { Line, Splice } from "./history.ts";
import { Completion } from "./prompts.ts";
import { Launch, SessionRef } from "./sessions.ts";

export const TerminalSize = z.object({ columns: z.int().min(2).max(1000), rows: z.int().min(1).max(1000) });
export type TerminalSize = z.infer<typeof TerminalSize>;

export const WorksheetLine = Line.extend({
  /** True on the second and later lines of a command. */
  continued: z.boolean().optional(),
  /** Describes a cell, on its first line. Its command takes `rows` lines; `note` says how it ended, in `style`. */
  cell: z
    .object({
      id: z.number(),
      cwd: z.string(),
      rows: z.number(),
      /** True when the user entered the cell. Other cells hold what the shell printed of its own accord. */
      entered: z.boolean(),
      running: z.boolean(),
      status: z.number().optional(),
      note: z.string(),
      style: z.string(),
    })
    .optional(),
});
export type WorksheetLine = z.infer<typeof WorksheetLine>;

export const WorksheetSplice = Splice.extend({ lines: z.array(WorksheetLine) });
export type WorksheetSplice = z.infer<typeof WorksheetSplice>;

export const WorksheetInfo = z.object({
  id: z.string(),
  cwd: z.string(),
  /** The running shell. It and `terminal` are absent while no shell runs. */
  shell: z.string().optional(),
  terminal: z.string().optional(),
  runningSince: z.number().optional(),
  /** True when the running program is on the alternate screen. */
  fullScreen: z.boolean(),
  /** True when the running program does not show what is typed, as at a password prompt. */
  hidden: z.boolean(),
  /** Why no shell could be started. */
  problem: z.string().optional(),
});
export type WorksheetInfo = z.infer<typeof WorksheetInfo>;

/** How a shell is started when one is needed. `shell` is a name or a path; by default `$SHELL`. */
export const ShellOptions = z.object({
  launch: Launch,
  shell: z.string().min(1).optional(),
  size: TerminalSize,
  /** The client's terminal speaks the kitty keyboard protocol, so programs are told that they can use it. */
  kittyKeyboard: z.boolean().optional(),
});
export type ShellOptions = z.infer<typeof ShellOptions>;

const WorksheetRef = z.object({ worksheet: z.string() });
const CellRef = WorksheetRef.extend({ cell: z.number() });
const TerminalRef = z.object({ terminal: z.string() });

export const worksheetMethods = {
  /**
   * Opens the session's worksheet, or else one of the same directory that no client has open, or else a new one.
   * `worksheet.changed` notifications follow.
   */
  "worksheet.open": {
    params: SessionRef.extend(ShellOptions.shape),
    result: z.object({ worksheet: WorksheetInfo, lines: z.array(WorksheetLine) }),
  },
  /** Detaches from the worksheet. Its shell keeps running. */
  "worksheet.close": { params: WorksheetRef, result: z.null() },
  /** Ends the shell and its jobs, and forgets the cells. */
  "worksheet.end": { params: WorksheetRef, result: z.null() },
  /**
   * Starts a cell, or gives the running program a line. An `incomplete` command has not run.
   * With `as`, the text is refused unless it would be a command, or input that is not shown.
   */
  "worksheet.enter": {
    params: WorksheetRef.extend({
      ...ShellOptions.shape,
      text: z.string(),
      /** A `secret` is sent only while the program seems to hide input; `unechoed`, whenever echo is off. */
      as: z.enum(["command", "secret", "unechoed"]).optional(),
    }),
    result: z.enum(["started", "fed", "incomplete"]),
  },
  /** Sends a control key to the running cell. It does nothing if no cell is running. */
  "worksheet.press": {
    params: WorksheetRef.extend({ key: z.enum(["interrupt", "suspend", "end-of-input"]) }),
    result: z.null(),
  },
  /**
   * Lists what could replace the end of `text`, from the UTF-8 byte `start` on. The list is empty while a cell runs.
   */
  "worksheet.complete": {
    params: WorksheetRef.extend({ text: z.string() }),
    result: z.object({ start: z.number(), items: z.array(Completion) }),
  },
  /**
   * Returns the path of a file with a cell's whole output so far. The file lasts as long as the cell.
   * With `inline`, which is for a client on another machine, `text` has the last 4 MB of it.
   */
  "worksheet.output": {
    params: CellRef.extend({ inline: z.boolean().default(false) }),
    result: z.object({ path: z.string(), text: z.string().optional() }),
  },
  /** Returns a cell as Markdown, for quoting in a prompt. */
  "worksheet.quote": { params: CellRef, result: z.string() },

  /** Starts the user's shell in the session's directory. It lasts until it exits or is closed. */
  "terminal.open": { params: SessionRef.extend({ size: TerminalSize, launch: Launch }), result: TerminalRef },
  "terminal.list": { params: SessionRef, result: z.array(z.string()) },
  /** Lists the command lines of the programs that closing this terminal would end, apart from its shell. */
  "terminal.programs": { params: TerminalRef, result: z.array(z.string()) },
  "terminal.close": { params: TerminalRef, result: z.null() },
  /** Subscribes to `terminal.output` notifications, of which the first draws the whole screen. */
  "terminal.attach": {
    params: TerminalRef.extend({ size: TerminalSize, scrollback: z.boolean().default(false) }),
    result: z.null(),
  },
  "terminal.detach": { params: TerminalRef, result: z.null() },
  "terminal.write": { params: TerminalRef.extend({ data: z.string() }), result: z.null() },
  "terminal.resize": { params: TerminalRef.extend({ size: TerminalSize }), result: z.null() },
};

export interface WorksheetNotifications {
  /** `notice` is a sentence for the user, when a new worksheet has taken the place of one that its host has lost. */
  "worksheet.changed": { worksheet: WorksheetInfo; splices: WorksheetSplice[]; notice?: string };
  "worksheet.ended": { worksheet: string };
  "terminal.output": { terminal: string; data: string };
  "terminal.exited": { terminal: string; status: number };
}
