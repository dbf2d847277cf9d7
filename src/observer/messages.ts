// Defines the messages between the daemon and an observer, one JSON value a line. Copies of files go in the spool.

/** The observer's descriptor for its connection to the daemon. Descriptors 0 to 2 are passed on to the agent. */
export const CONTROL_DESCRIPTOR = 3;

/** The prefix of a gap's reason when something that existed before is gone, and no copy of it was kept. */
export const LOST = "gone, with no copy:";

export interface Root {
  path: string;
  /** Ignore patterns beyond those in the tree's own .gitignore files. */
  patterns: string;
  /** The relative paths that git tracks in spite of the patterns. */
  tracked: string[];
}

export interface Cap {
  files: number;
  bytes: number;
}

/** Which files are recorded. */
export interface Scope {
  roots: Root[];
  /** Files and folders that are left out even when a root holds them. */
  skipped: string[];
  caps: { source: Cap; ignored: Cap };
}

export interface TurnNumbers {
  turn: number;
  seq: number;
}

export type ToObserver =
  | { type: "start"; words: [string, ...string[]]; cwd: string; env: NodeJS.ProcessEnv; spool?: string }
  /** Names the spool of an agent that was started without one, as a standby is. It comes before the first `scope`. */
  | { type: "spool"; spool: string }
  /** Says what to record. The agent starts without waiting for the first of these, but can write nothing until it has come. */
  | { type: "scope"; scope: Scope }
  /** Later writes count towards this turn, whose caps start afresh. */
  | { type: "turn"; turn: TurnNumbers }
  /** Asks for every finished write to be put in the spool. With `evenOpen`, so are files that are still open. */
  | { type: "flush"; id: number; evenOpen: boolean }
  /** Answers `unobserved`, once the daemon has taken its snapshot. */
  | { type: "proceed"; command: number };

export type FromObserver =
  /** Says that this system does not allow observation, so the agent was not started. */
  | { type: "refused"; reason: string }
  /** The agent's program could not be run. */
  | { type: "failed"; message: string }
  | { type: "crashed"; message: string }
  | { type: "started"; pid: number }
  | { type: "exited"; code: number | null; signal: string | null }
  /** The spool has grown. */
  | { type: "wrote" }
  | { type: "flushed"; id: number }
  /** A command is about to start outside the filter, or has ended there. It waits for `proceed`. */
  | { type: "unobserved"; command: number; stage: "starts" | "ended" }
  /** A program needs something that it cannot have under the filter. */
  | { type: "obstructed"; reason: string };

const NO_FILES: Cap = { files: 0, bytes: 0 };
export const EMPTY_SCOPE: Scope = { roots: [], skipped: [], caps: { source: NO_FILES, ignored: NO_FILES } };
