// Has an agent change some lines of a buffer, with no chat. Its edits go into a draft, which holds the buffer as it was
// when the user asked. Once the turn is over, the draft is merged into the buffer in one step.
import { dirname, resolve } from "node:path";
import type { Gate, OwnToolCall, ToolCall, Verdict } from "../agents/agent.ts";
import { realTarget } from "../changes/files.ts";
import { readable } from "../changes/keep-encoding.ts";
import { mergeTexts } from "../changes/merge.ts";
import { predictEdits } from "../changes/predicted-edits.ts";
import { currentTurn } from "../changes/session-roots.ts";
import type { Tracker } from "../changes/tracker.ts";
import { Conflict } from "../changes/write.ts";
import { recordBufferEdit } from "../consent/buffer-edits.ts";
import { type GateContext, pathPolicyOf, TURN_OVER } from "../consent/gate-context.ts";
import type { Editors } from "../editor/editors.ts";
import { log } from "../platform/log.ts";
import { isInside, nameIn } from "../platform/paths.ts";
import type { TurnEnd } from "../protocol/blocks.ts";
import { messageOf, Refusal } from "../protocol/errors.ts";
import type { CheckedParams, Peer, Router } from "../protocol/methods.ts";
import type { SelectionEnded } from "../protocol/selection.ts";
import { TOOLS } from "../protocol/tools.ts";
import { counted, fenced } from "../protocol/wording.ts";
import { createInBackground, lastAnswerOf, runFirstTurn } from "../sessions/aside.ts";
import type { Session } from "../sessions/session.ts";
import type { Sessions } from "../sessions/sessions.ts";
import { linesWithEnds } from "../transcript/lines.ts";
import { fileDiff, unifiedDiff } from "../transcript/patch.ts";
import { replaced } from "./buffer-tools.ts";

const SURROUNDING_LINES = 60;
const TAKEN =
  "Your edit is taken. It reaches the user's buffer when you finish, so do not repeat it or look for it on disk.";
const CANCELLED = { outcome: "cancelled", text: "" } as const;

type Asked = CheckedParams<"selection.edit">;

/** A buffer's text, of which only the selected lines can change. */
class Draft {
  readonly path: string;
  readonly name: string;
  readonly original: string;
  readonly place: string;
  readonly #above: string;
  readonly #below: string;
  selected: string;

  constructor(path: string, name: string, { text, first, last }: Asked) {
    const lines = linesWithEnds(text);
    if (first > last || last > Math.max(1, lines.length))
      throw new Refusal(`${name} has no lines ${first}-${last}: it has ${counted(lines.length, "line")}.`);
    [this.path, this.name, this.original] = [path, name, text];
    this.place = `${first === last ? `line ${first}` : `lines ${first}-${last}`} of ${name}`;
    this.#above = lines.slice(0, first - 1).join("");
    this.selected = lines.slice(first - 1, last).join("");
    this.#below = lines.slice(last).join("");
  }

  get text(): string {
    return this.#above + this.selected + this.#below;
  }

  get outside(): Refusal {
    return new Refusal(
      `Refused, because the user asked you to change only ${this.place}, and this edit goes outside that selection. Keep to it, and mention in your answer what else should change.`,
    );
  }

  /** Takes in the change from `base` to `result`, where `base` is the draft or the file. It throws if that leaves the selection. */
  change(base: string, result: string): void {
    const { text, clean } = mergeTexts(base, this.text, result);
    if (!clean)
      throw new Refusal(
        `The buffer differs from the disk in those lines. Use nvim_edit_buffer on this:\n${fenced(this.selected)}`,
      );
    const selected = text.slice(this.#above.length, text.length - this.#below.length);
    const runsIntoNextLine = this.#below !== "" && selected !== "" && !selected.endsWith("\n");
    if (this.#above + selected + this.#below !== text || runsIntoNextLine) throw this.outside;
    this.selected = selected;
  }

  /** Returns what the model is told along with the user's instruction. */
  brief(diagnostics: Asked["diagnostics"]): string {
    const above = linesWithEnds(this.#above).slice(-SURROUNDING_LINES).join("");
    const below = linesWithEnds(this.#below).slice(0, SURROUNDING_LINES).join("");
    const problems = diagnostics.map(({ line, severity, message }) => `line ${line}, ${severity}: ${message}`);
    return [
      `\n\nThe user has selected ${this.place} in Neovim, and wants the above done to those lines.`,
      "Change them with the nvim_edit_buffer tool, which sees unsaved text. You may read the project, but any other change is refused. Nobody can answer questions. End with one short sentence.",
      above && `<lines_above>\n${above}</lines_above>`,
      `<selection path=${JSON.stringify(this.path)}>\n${this.selected}</selection>`,
      below && `<lines_below>\n${below}</lines_below>`,
      problems.length > 0 && `<diagnostics>\n${problems.join("\n")}\n</diagnostics>`,
    ]
      .filter(Boolean)
      .join("\n");
  }
}

export class SelectionEdits {
  readonly #sessions: Sessions;
  readonly #tracker: Tracker;
  readonly #editors: Editors;
  /** The draft of each session whose edit is under way. */
  readonly #drafts = new Map<Session, Draft>();
  readonly #cancelled = new WeakSet<Session>();

  constructor(sessions: Sessions, tracker: Tracker, editors: Editors) {
    [this.#sessions, this.#tracker, this.#editors] = [sessions, tracker, editors];
    // A further prompt, such as a comment on the edit's hunk, makes it a session like any other.
    sessions.on("turnStarted", (session) => {
      if (session.record.background === "edit" && !this.#drafts.has(session)) session.leaveBackground();
    });
  }

  /** Starts the agent, and returns its session at once. `peer` is notified when the edit has ended. */
  start(asked: Asked, peer: Peer): Session {
    const path = realTarget(asked.path);
    const shown = asked.session === undefined ? undefined : this.#sessions.find(asked.session);
    const folder = [realTarget(asked.cwd), dirname(path)].find((each) => isInside(each, path)) as string;
    const like = shown && isInside(shown.record.cwd, path) ? shown : this.#sessions.check(folder, asked.agent);
    const draft = new Draft(path, nameIn(typeof like === "string" ? like : like.record.cwd, path), asked);
    const session = createInBackground(this.#sessions, "edit", like, asked.agent);
    const context = this.#tracker.log.db.putBlob(Buffer.from(draft.brief(asked.diagnostics)));
    this.#drafts.set(session, draft);
    runFirstTurn(this.#sessions, session, { text: asked.instruction, context, labels: [draft.place] }, asked.launch)
      .then((end) => this.#finish(session, draft, end, peer))
      .catch((error): Omit<SelectionEnded, "session"> => ({ outcome: "failed", text: messageOf(error) }))
      .then((ended) => {
        this.#drafts.delete(session);
        peer.notify("selection.ended", { session: session.id, ...ended });
        return session.record.background && session.stop();
      })
      .catch((error) => log(`session ${session.id}`, error));
    return session;
  }

  /** Drops the draft, and stops the agent. The editor itself refuses a result that is already on its way there. */
  async cancel(session: Session): Promise<void> {
    this.#cancelled.add(session);
    if (this.#drafts.delete(session)) await session.stop();
  }

  /** Returns a gate that sends the session's edits to its draft while it has one, and is otherwise `gate`. */
  restrict(context: GateContext, gate: Gate): Gate {
    const { session } = context;
    const draftNow = () => this.#drafts.get(session);
    const isDrafted = (path: string) =>
      this.#drafts.has(session) && draftNow()?.path === pathPolicyOf(context).locate(path).path;

    function take(draft: Draft, call: string, change: () => void): Verdict {
      if (!context.isActive()) return TURN_OVER;
      const before = draft.text;
      change();
      const patch = unifiedDiff(draft.name, before, draft.text);
      session.updateCall(call, { status: "ok", diff: fileDiff(patch) });
      return { allowed: true, message: TAKEN, patch };
    }

    function permitEdit(draft: Draft, { call, edits = [], paths = [] }: ToolCall): Verdict {
      const leaves = edits.some(({ path, deletes, movedFrom }) => deletes || movedFrom || !isDrafted(path));
      if (leaves || !paths.every(isDrafted)) throw draft.outside;
      const [file] = predictEdits(edits.map((edit) => ({ ...edit, path: draft.path }))) ?? [];
      if (!file || file.isAmbiguous)
        throw new Refusal("It is not clear which lines this changes. Use nvim_edit_buffer.");
      const verdict = take(draft, call, () => draft.change(file.base ? readable(file.base) : "", file.after));
      const message = `${TAKEN} That is the only reason why your call was declined.`;
      return verdict.allowed ? { allowed: false, isDone: true, message } : verdict;
    }

    function editBuffer(draft: Draft, { call, input }: OwnToolCall): Verdict {
      try {
        const { path, edits } = TOOLS.nvim_edit_buffer.input.parse({
          ...Object(input),
          path: Object(input).path ?? draft.path,
        });
        if (!isDrafted(resolve(session.record.cwd, path as string))) throw draft.outside;
        return take(draft, call, () => {
          // Text that is in the selection need only be unique there.
          if (edits.every(({ oldText }) => draft.selected.includes(oldText)))
            draft.selected = replaced(draft.selected, edits);
          else draft.change(draft.text, replaced(draft.text, edits));
        });
      } catch (error) {
        return { allowed: false, message: messageOf(error) };
      }
    }

    return {
      ...gate,
      unsaved: async (path) => (isDrafted(path) ? draftNow()?.text : gate.unsaved(path)),
      async edit(proposal) {
        const draft = draftNow();
        if (!draft) return gate.edit(proposal);
        if (!isDrafted(proposal.path)) throw draft.outside;
        const base = proposal.base ? readable(proposal.base) : draft.text;
        return take(draft, proposal.call, () => draft.change(base, readable(Buffer.from(proposal.text))));
      },
      async permit(call) {
        const draft = draftNow();
        if (draft && call.action === "edit") return permitEdit(draft, call);
        const verdict = await gate.permit(call);
        const readsDraft = verdict.allowed && call.action === "read" && !call.edits && call.paths?.some(isDrafted);
        return readsDraft ? { ...verdict, unsaved: draft?.text } : verdict;
      },
      async tool(call) {
        const draft = draftNow();
        return draft && call.name === "nvim_edit_buffer" ? editBuffer(draft, call) : gate.tool(call);
      },
    };
  }

  async #finish(session: Session, draft: Draft, end: TurnEnd, peer: Peer): Promise<Omit<SelectionEnded, "session">> {
    if (this.#cancelled.has(session) || end.outcome === "aborted") return CANCELLED;
    if (end.outcome !== "completed") return { outcome: "failed", text: end.cause ?? `The turn was ${end.outcome}.` };
    const [answer, turn] = [lastAnswerOf(session), currentTurn(session)];
    if (draft.text === draft.original) return { outcome: "unchanged", text: answer };
    // A prompt that was queued in the chat starts next, and is not kept to the selection.
    this.#drafts.delete(session);
    try {
      const editor = this.#editors.ofPeer(peer);
      const change = await editor.change(draft.path, draft.original, draft.text, {
        quiet: true,
        selectionEdit: session.id,
      });
      recordBufferEdit({ tracker: this.#tracker, turn: () => turn }, draft.path, change, false);
      session.addNotice("info", `The edit of ${draft.place} is in the buffer, unsaved.`);
      return { outcome: "landed", text: answer };
    } catch (error) {
      if (this.#cancelled.has(session)) return CANCELLED;
      const cause = error instanceof Conflict ? "The same lines were changed meanwhile." : messageOf(error);
      // The session becomes visible, because it now holds the only copy of the result.
      session.leaveBackground();
      session.addNotice(
        "warning",
        `The edit was not made. ${cause} The selection would have become:\n${draft.selected}`,
      );
      session.tellModel(`Your edit of ${draft.place} did not reach the buffer. ${cause}`);
      return { outcome: "failed", text: cause };
    }
  }
}

export function serveSelectionEdits(router: Router, sessions: Sessions, edits: SelectionEdits): void {
  router.handle("selection.edit", (asked, peer) => edits.start(asked, peer).info());
  router.handle("selection.cancel", ({ session }) => edits.cancel(sessions.find(session)).then(() => null));
  router.handle("selection.continue", ({ session: ref }) => {
    const session = sessions.find(ref);
    session.leaveBackground();
    return session.info();
  });
}
