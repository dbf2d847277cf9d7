// Lists the unreviewed hunks of many files. A file is read again only when it or its changes are different.

import { inSlices } from "../../platform/slices.ts";
import type { Gap } from "../../protocol/changes.ts";
import type { UnreviewedHunk } from "../../protocol/hunks.ts";
import { causeOf } from "../files.ts";
import { toListed, withTitles } from "./descriptions.ts";
import type { Buffers } from "./hunk-actions.ts";
import type { Unreviewed } from "./unreviewed.ts";

const MAX_REMEMBERED_FILES = 20_000;

export class Listing {
  readonly #unreviewed: Unreviewed;
  readonly #known = new Map<string, { stamp: string; hunks: UnreviewedHunk[] }>();

  constructor(unreviewed: Unreviewed) {
    this.#unreviewed = unreviewed;
  }

  /** Lists the hunks of the wanted files. Each of `buffers` stands in for its file. */
  async list(
    isWanted: (path: string) => boolean,
    buffers?: Buffers,
  ): Promise<{ hunks: UnreviewedHunk[]; unreadable: Gap[] }> {
    const unreviewed = this.#unreviewed;
    const paths = await unreviewed.paths(isWanted);
    if (this.#known.size > MAX_REMEMBERED_FILES) this.#known.clear();
    const stamps = new Map<string, string>();
    await inSlices(paths, (path) => stamps.set(path, unreviewed.stampOf(path)));

    const [files, unreadable] = [[] as UnreviewedHunk[][], [] as Gap[]];
    for (const [path, stamp] of stamps) {
      const [known, buffer] = [this.#known.get(path), buffers?.linesOf(path)];
      try {
        const hunks =
          known?.stamp === stamp && !buffer
            ? known.hunks
            : await unreviewed.with(path, (file) => file.hunksIn(buffer).hunks.map((hunk) => toListed(hunk, path)));
        if (!buffer) this.#known.set(path, { stamp, hunks });
        files.push(hunks);
      } catch (error) {
        unreadable.push({ path, reason: causeOf(error) });
      }
    }
    return { hunks: files.flat().map((hunk) => withTitles(unreviewed.sessions, hunk)), unreadable };
  }
}
