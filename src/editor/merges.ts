// Brings a change on disk into a buffer that has unsaved text. A conflict becomes a request.
import { basename, dirname } from "node:path";
import { ProposedEdit } from "../changes/proposed-edit.ts";
import { Conflict } from "../changes/write.ts";
import { log } from "../platform/log.ts";
import { Refusal } from "../protocol/errors.ts";
import type { Requests } from "../sessions/requests.ts";
import type { Editor } from "./editor.ts";
import type { Editors } from "./editors.ts";

export class Merges {
  readonly #editors: Editors;
  readonly #requests: Requests;
  readonly #asking = new Set<{ editor: Editor; path: string; withdraw(): void }>();

  constructor(editors: Editors, requests: Requests) {
    this.#editors = editors;
    this.#requests = requests;
  }

  merge(editor: Editor, path: string, session?: string): Promise<void> {
    return this.#editors.merging.run(path, async () => {
      const sides = await editor.call("sides", { path }, 0);
      if (!sides) return;
      for (const each of this.#asking) if (each.editor === editor && each.path === path) each.withdraw();
      await this.#change(editor, path, sides.base, sides.disk, session);
    });
  }

  async #change(editor: Editor, path: string, base: string, result: string, session?: string): Promise<void> {
    try {
      await editor.change(path, base, result, { merged: true });
    } catch (error) {
      if (!(error instanceof Conflict)) throw error;
      if (!session)
        throw new Refusal(
          `${basename(path)} changed on disk in lines that you have changed too. Your unsaved text is kept.`,
        );
      this.#ask(editor, path, error, session).catch((failure) => log(`could not merge ${path}`, failure));
    }
  }

  async #ask(editor: Editor, path: string, conflict: Conflict, session: string): Promise<void> {
    const edit = new ProposedEdit(dirname(path), {
      call: "",
      path,
      text: `${conflict.marked}`,
      base: conflict.current,
    });
    edit.rebase(conflict);
    const withdrawn = new AbortController();
    const asking = { editor, path, withdraw: () => withdrawn.abort() };
    // The request is withdrawn once the buffer is saved, reloaded or closed, because that settles the conflict.
    const check = () => editor.fileAt(path)?.modified || asking.withdraw();
    this.#asking.add(asking);
    editor.on("reported", check);
    const isAccepted = await this.#requests.ask({
      request: {
        session,
        kind: "edit",
        buffer: "merge",
        title: `Merge into your unsaved ${edit.name}`,
        detail: "",
        path,
        warning:
          "It changed on disk in lines that you have changed too. Resolve the markers, or reject to keep your text.",
      },
      proposal: edit,
      signal: withdrawn.signal,
      outlivesTurn: true,
      carryOut(answer, by) {
        if (answer.allow && answer.text !== undefined) edit.revise(answer.text, answer.basis, by);
        if (answer.allow && edit.unresolved)
          throw new Refusal("Resolve the conflict markers first, or reject to keep your text.");
        return answer.allow;
      },
    });
    this.#asking.delete(asking);
    editor.off("reported", check);
    if (isAccepted)
      await this.#editors.merging.run(path, () =>
        this.#change(editor, path, `${edit.base}`, `${edit.result}`, session),
      );
  }
}
