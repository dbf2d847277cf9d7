// Holds the text of the buffers whose hunks one client follows, and tells it only how their hunks have changed.
import { factsOf, toBufferHunk, withTitles } from "../changes/hunks/descriptions.ts";
import type { BufferChange, Buffers } from "../changes/hunks/hunk-actions.ts";
import { editsOf } from "../changes/hunks/hunks.ts";
import type { Unreviewed } from "../changes/hunks/unreviewed.ts";
import { Conflict } from "../changes/write.ts";
import { oneAtATime } from "../platform/one-at-a-time.ts";
import { Refusal } from "../protocol/errors.ts";
import type { CheckedParams, Peer, Result, Subscription } from "../protocol/methods.ts";
import type { Editor } from "./editor.ts";
import type { Editors } from "./editors.ts";

const KEY = "hunks";

interface Followed {
  lines: string[];
  /** The hunks that the client has. Two with the same `key` look the same. */
  sent: { key: string; start: number; count: number }[];
}

export class FollowedBuffers implements Subscription {
  readonly #files = new Map<string, Followed>();
  readonly #inOrder = oneAtATime();

  static of(peer: Peer): FollowedBuffers {
    const held = peer.held(KEY);
    if (held instanceof FollowedBuffers) return held;
    const made = new FollowedBuffers();
    peer.hold(KEY, made);
    return made;
  }

  /** Takes in a buffer's text at once, so that the client's next call finds it, and resolves with its hunks. */
  follow(
    unreviewed: Unreviewed,
    { path, lines, splice }: CheckedParams<"hunks.follow">,
  ): Promise<Result<"hunks.follow">> {
    const followed = splice ? this.#files.get(path) : { lines: [], sent: [] };
    if (!followed || (splice && splice.at + splice.remove > followed.lines.length))
      throw new Refusal(`Send all the lines of ${path} first.`);
    const { at = 0, remove = 0 } = splice ?? {};
    const text = followed.lines.slice(0, at).concat(lines, followed.lines.slice(at + remove));
    followed.lines = text;
    this.#files.set(path, followed);

    return this.#inOrder(async () => {
      await unreviewed.noticeCommits([path], !splice);
      const hunks = await unreviewed.with(path, (file) => file.changes.length > 0 && file.hunksIn(text).hunks);
      if (!hunks) {
        if (this.#files.get(path) === followed) this.#files.delete(path);
        return null;
      }
      const [was, shift] = [followed.sent, lines.length - remove];
      const now = hunks.map((hunk) => {
        const { line: _, ...facts } = withTitles(unreviewed.sessions, factsOf(hunk, path));
        const marks = editsOf(hunk.parts).map(({ mark }) => mark);
        return { key: JSON.stringify([facts, marks]), start: hunk.start, count: hunk.count };
      });
      followed.sent = now;
      // A hunk at the edited lines is always sent again, because the editor may have moved its signs anywhere.
      const isEdited = ({ start, count }: Followed["sent"][number]) =>
        (remove > 0 || lines.length > 0) && start - 1 <= at + remove && at <= start + count + 1;
      const isSame = (index: number, moved: number) => {
        const [old, fresh] = [was.at(index), now.at(index)];
        if (!old || !fresh || old.key !== fresh.key || isEdited(old)) return false;
        return old.start + moved === fresh.start && moved === (old.start > at ? shift : 0);
      };
      const most = Math.min(was.length, now.length);
      let [head, tail] = [0, 0];
      while (head < most && isSame(head, 0)) head++;
      while (head + tail < most && isSame(-1 - tail, shift)) tail++;
      const changed = hunks.slice(head, hunks.length - tail);
      return {
        at: head,
        remove: was.length - head - tail,
        hunks: changed.map((hunk) => withTitles(unreviewed.sessions, toBufferHunk(hunk, path))),
        shift,
      };
    });
  }

  unfollow(path: string): void {
    this.#files.delete(path);
  }

  /** Returns the buffers as they are at this moment. `editor` is the client, if it is one. */
  now(editors: Editors, editor: Editor | undefined): Buffers {
    const texts = new Map([...this.#files].map(([path, { lines }]) => [path, lines]));
    return {
      linesOf: (path) => texts.get(path),
      isOpen: (path) => editor?.fileAt(path) !== undefined,
      change: async (changes, write) => (editor ? changeBuffers(editors, editor, changes, write) : write()),
    };
  }

  close(): void {
    this.#files.clear();
  }
}

/** Does what `Buffers.change` says. Merges into the buffers wait meanwhile, and then find nothing left to do. */
async function changeBuffers(
  editors: Editors,
  editor: Editor,
  [change, ...rest]: BufferChange[],
  write: () => void,
): Promise<void> {
  if (!change) return write();
  const { path, before, after, isUnsaved, includesWrite } = change;
  await editors.merging.run(path, async () => {
    const held = await editor.call("read", { path });
    const isSpliced = held && (held.modified || isUnsaved);
    const sides = isSpliced ? await editor.call("sides", { path }) : undefined;
    await changeBuffers(editors, editor, rest, write);
    if (!isSpliced) return;
    const written = sides && (await editor.call("sides", { path }));
    // The buffer counts as having the new file only if it had the old one, so that no other change is passed over.
    const hadDisk = sides !== undefined && sides.base === sides.disk;
    const end = held.text === "" || held.text.endsWith("\n") ? "\n" : "";
    const textOf = (lines: string[]) => lines.join("\n") + (lines.some(Boolean) || lines.length > 1 ? end : "");
    try {
      if (written && !includesWrite) await editor.change(path, written.base, written.disk, { merged: true });
      await editor.change(path, textOf(before), textOf(after), {
        merged: hadDisk && includesWrite,
        quiet: !includesWrite,
      });
    } catch (error) {
      throw error instanceof Conflict
        ? new Refusal("You have typed in the same lines since, so the buffer keeps its text.")
        : error;
    }
  });
}
