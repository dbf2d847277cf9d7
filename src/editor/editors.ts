// Tracks the attached editors, and chooses the one that a session's agent talks to.

import { setTimeout as sleep } from "node:timers/promises";
import { OneAtATimeByKey } from "../platform/one-at-a-time.ts";
import { isInside } from "../platform/paths.ts";
import type { WorkspaceState } from "../protocol/editor.ts";
import { Refusal } from "../protocol/errors.ts";
import type { Peer } from "../protocol/methods.ts";
import type { Session } from "../sessions/session.ts";
import { Editor } from "./editor.ts";

const KEY = "editor";
/** An agent's read waits at most this long for each answer from an editor. */
const READ_LIMIT_MS = 1500;

/** A file's unsaved changes. `text` is absent if the editor that holds them did not answer. */
export interface Unsaved {
  editor: Editor;
  text?: string;
}

export class Editors {
  /** Runs merges into buffers one at a time for each path. */
  readonly merging = new OneAtATimeByKey();
  #all: Editor[] = [];
  readonly #shownAt = new WeakMap<Peer, Map<string, number>>();
  #showings = 0;

  report(peer: Peer, state: WorkspaceState): void {
    const known = peer.held(KEY);
    if (known instanceof Editor) {
      known.report(state);
      return;
    }
    const editor = new Editor(peer, state);
    peer.hold(KEY, editor);
    this.#all = [...this.#all.filter(({ hasLeft }) => !hasLeft), editor];
  }

  ofPeer(peer: Peer): Editor {
    const editor = peer.held(KEY);
    if (editor instanceof Editor) return editor;
    throw new Refusal("This connection is no editor. Call editor.report first.");
  }

  showed(peer: Peer, session: string): void {
    this.#shownAt.set(peer, (this.#shownAt.get(peer) ?? new Map()).set(session, ++this.#showings));
  }

  /** Returns the editor that last showed the session, or else the most recently used one in its project. */
  ofSession(session: Session, remedy = "Use the ordinary file tools instead."): Editor {
    const { id, cwd } = session.record;
    const editor = this.#byPreference(session).find(
      ({ peer, state }) => this.#shownAt.get(peer)?.has(id) || isInside(cwd, state.cwd) || isInside(state.cwd, cwd),
    );
    if (!editor) throw new Refusal(`No Neovim is attached in ${cwd}. ${remedy}`);
    return editor;
  }

  /** Looks for unsaved changes to a file in every editor, whatever its project. */
  async unsaved(session: Session, path: string): Promise<Unsaved | undefined> {
    for (const editor of this.#byPreference(session)) {
      const file = editor.fileAt(path);
      if (!file || (editor.isStale && !file.modified)) continue;
      try {
        let held = await editor.call("read", { path }, READ_LIMIT_MS);
        // The agent's last change may still be on its way into the buffer.
        const merging = this.merging.pending(path);
        if (merging) {
          await Promise.race([merging, sleep(READ_LIMIT_MS)]);
          held = await editor.call("read", { path }, READ_LIMIT_MS);
        }
        if (held?.modified) return { editor, text: held.text };
      } catch {
        if (editor.fileAt(path)?.modified) return { editor };
      }
    }
    return undefined;
  }

  #byPreference({ id }: Session): Editor[] {
    const shownAt = ({ peer }: Editor) => this.#shownAt.get(peer)?.get(id) ?? 0;
    return this.#all
      .filter(({ hasLeft }) => !hasLeft)
      .sort((a, b) => shownAt(b) - shownAt(a) || b.activeAt - a.activeAt);
  }
}
