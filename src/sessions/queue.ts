// The prompts that wait their turn. The agent gets each only when it can act on it, so the user can change it until then.
// A prompt leaves the queue in two ways only: it runs, or the user takes it out.
import type { Message } from "../agents/agent.ts";
import type { PromptBlock } from "../protocol/blocks.ts";
import { Refusal } from "../protocol/errors.ts";
import { MAX_QUEUED_PROMPTS } from "../protocol/limits.ts";
import type { Database } from "../store/database.ts";
import type { Prompt, SessionRecord } from "./record.ts";
import type { SessionStore } from "./session-store.ts";

const REMEMBERED_IDS = 50;

/** Returns the labels and images that the history shows under these prompts. */
export function attachedTo(prompts: Prompt[]): Pick<PromptBlock, "attached" | "images"> {
  const labels = prompts.flatMap((prompt) => [...prompt.labels, ...prompt.attachments.map(({ label }) => label)]);
  const images = prompts.flatMap(({ attachments }) => attachments);
  return { attached: labels.length > 0 ? labels : undefined, images: images.length > 0 ? images : undefined };
}

/** Returns what the model is sent for these prompts: their text, the text of their mentions, and their images. */
export function messageFor(db: Database, prompts: Prompt[]): Message {
  const contexts = prompts.map(({ context }) => (context ? db.blob(context).toString() : ""));
  return {
    text: prompts.map(({ text }) => text).join("\n\n") + contexts.join(""),
    images: prompts
      .flatMap(({ attachments }) => attachments)
      .map(({ blob, mimeType }) => ({ mimeType, data: db.blob(blob).toString("base64") })),
  };
}

export class Queue {
  readonly #store: SessionStore;
  /** The client that is editing a prompt, by the prompt's id. */
  readonly #editors = new Map<string, object>();

  constructor(store: SessionStore) {
    this.#store = store;
  }

  /** The prompt that is to run next. While the user edits that one, there is none, so the order is kept. */
  get next(): Prompt | undefined {
    const first = this.#prompts.find(({ paused }) => !paused);
    return first && !this.#editors.has(first.id) ? first : undefined;
  }

  isBeingEdited(id: string): boolean {
    return this.#editors.has(id);
  }

  /** Finds a prompt as `find` does, and throws if a client other than `editor` is editing it. */
  findFor(prefix: string, editor: object): Prompt {
    const prompt = this.find(prefix);
    if ((this.#editors.get(prompt.id) ?? editor) !== editor)
      throw new Refusal("That prompt is being edited in another window. Finish or cancel the edit there first.");
    return prompt;
  }

  /** Keeps a prompt from running until `endEdit` is called. */
  beginEdit(id: string, editor: object): void {
    this.#editors.set(this.findFor(id, editor).id, editor);
  }

  /** Returns whether the prompt was being edited. */
  endEdit(id: string): boolean {
    return this.#editors.delete(id);
  }

  /** Whether a prompt with this id is queued, or was added lately. */
  hasTaken(id: string): boolean {
    return this.#prompts.some((prompt) => prompt.id === id) || (this.#store.record.takenIds ?? []).includes(id);
  }

  /** Finds a prompt by any unique start of its id, and throws if it has left the queue. */
  find(prefix: string): Prompt {
    const exact = this.#prompts.find(({ id }) => id === prefix);
    const [found, other] = exact ? [exact] : this.#prompts.filter(({ id }) => id.startsWith(prefix));
    if (!found) throw new Refusal("That prompt has left the queue already.");
    if (other) throw new Refusal(`"${prefix}" fits more than one queued prompt. Give more of its id.`);
    return found;
  }

  /** Queues a prompt at the end, or if it steers, ahead of the follow-ups that are not paused. */
  add(given: Prompt): void {
    if (this.#prompts.length >= MAX_QUEUED_PROMPTS)
      throw new Refusal(`A queue holds at most ${MAX_QUEUED_PROMPTS} prompts. Send or drop some first.`);
    const prompt = { ...given, steer: given.steer && canSteer(given) };
    this.#ownContext(prompt);
    const before = prompt.steer ? this.#prompts.findIndex(({ steer, paused }) => !steer && !paused) : -1;
    this.#store.update({
      queue: this.#prompts.toSpliced(before < 0 ? this.#prompts.length : before, 0, prompt),
      takenIds: [...(this.#store.record.takenIds ?? []), prompt.id].slice(-REMEMBERED_IDS),
    });
  }

  /** Returns the queue as it would be without `prompt`. */
  without(prompt: Prompt): Prompt[] {
    return this.#prompts.filter((other) => other !== prompt);
  }

  take(id: string): Prompt {
    const taken = this.find(id);
    this.#store.update({ queue: this.without(taken) });
    return taken;
  }

  update(id: string, fields: Partial<Omit<Prompt, "id">>): Prompt {
    const before = this.find(id);
    const after = { ...before, ...fields };
    after.steer &&= canSteer(after);
    this.#ownContext(after);
    this.#store.update({ queue: this.#prompts.map((prompt) => (prompt === before ? after : prompt)) });
    return after;
  }

  move(id: string, to: number): void {
    const moved = this.find(id);
    this.#store.update({ queue: this.without(moved).toSpliced(to, 0, moved) });
  }

  /**
   * Pauses every prompt, and returns those that were not paused before. They no longer steer, because the turn that they
   * were meant for is over. It never throws: a full disk must not let them run.
   */
  pauseAll(): Prompt[] {
    const running = this.#prompts.filter(({ paused }) => !paused);
    const queue = this.#prompts.map((prompt) => ({ ...prompt, paused: true, steer: false }));
    if (running.length > 0) this.#store.keepInMemoryOnFailure(() => this.#store.update({ queue }));
    return running;
  }

  /** Lets the prompt with this id run, or all of them. */
  resume(id?: string): void {
    // The first try of a call that is now repeated may have run the prompt already.
    if (id !== undefined && this.hasTaken(id) && !this.#prompts.some((prompt) => prompt.id === id)) return;
    if (id !== undefined) this.update(id, { paused: false });
    else this.#store.update({ queue: this.#prompts.map((prompt) => ({ ...prompt, paused: false })) });
  }

  /**
   * Moves the steering prompts from the queue into the running turn's history, and returns them as one message.
   * `pointer` is the end of the agent's session file, after which the message will appear.
   */
  takeSteering(pointer: SessionRecord["pointer"]): Message | undefined {
    const steering = this.#prompts.filter(({ id, steer, paused }) => steer && !paused && !this.#editors.has(id));
    if (steering.length === 0) return undefined;
    const text = steering.map((prompt) => prompt.text).join("\n\n");
    this.#store.add(
      { type: "steered", text, ...attachedTo(steering) },
      {
        queue: this.#prompts.filter((prompt) => !steering.includes(prompt)),
        pointer: pointer && { ...pointer, inFlight: text },
      },
    );
    return messageFor(this.#store.db, steering);
  }

  /** No row refers to the text of a prompt's mentions once the prompt has left the queue. */
  #ownContext({ context }: Prompt): void {
    if (context) this.#store.db.ownBlob(this.#store.record.id, context);
  }

  get #prompts(): Prompt[] {
    return this.#store.record.queue;
  }
}

/** Only a plain message can steer, because a command is not for the model. */
function canSteer({ kind, text, model, plan }: Prompt): boolean {
  return kind === "message" && !text.startsWith("/") && !model && !plan;
}
