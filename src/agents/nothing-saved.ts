// Stands in for the saved sessions of an agent whose own files we cannot read.
import { Refusal } from "../protocol/errors.ts";
import type { SavedSessions } from "./agent.ts";

function unable(): never {
  throw new Refusal("This agent cannot go back or branch in its conversation. Its files can still be rewound.");
}

/** The `SavedSessions` of an agent whose session files we cannot read. */
export const NOTHING_SAVED: SavedSessions = {
  list: () => [],
  end: () => 0,
  mark: () => 0,
  read: () => [],
  tail: () => [],
  tree: unable,
  route: unable,
  placeBefore: unable,
  moveTo: unable,
  undoMove() {},
  relocate: unable,
  fork: unable,
};
