// The prompts that wait for a session's running turn. The agent gets each only when it can act on it, so the user can take it back until then.
import type { Message } from "../agents/agent.ts";
import type { PromptBlock } from "../protocol/blocks.ts";
import type { Database } from "../store/database.ts";
import type { Prompt, SessionRecord } from "./record.ts";
import type { SessionStore } from "./session-store.ts";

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

  constructor(store: SessionStore) {
    this.#store = store;
  }

  /** Steering prompts go ahead of follow-ups. Only a plain message can steer, because a command is not for the model. */
  add(prompt: Prompt): void {
    const steer = prompt.steer && prompt.kind === "message" && !prompt.text.startsWith("/") && !prompt.model;
    const queue = [...this.#store.record.queue, { ...prompt, steer }];
    this.#store.update({ queue: queue.sort((a, b) => Number(b.steer) - Number(a.steer)) });
  }

  /** Removes one prompt and returns it, unless it has left the queue already. */
  take(id: string): Prompt | undefined {
    const { queue } = this.#store.record;
    const taken = queue.find((prompt) => prompt.id === id);
    if (taken) this.#store.update({ queue: queue.filter((prompt) => prompt !== taken) });
    return taken;
  }

  /**
   * Moves the steering prompts from the queue into the running turn's history, and returns them as one message.
   * `pointer` is the end of the agent's session file, after which the message will appear.
   */
  takeSteering(pointer: SessionRecord["pointer"]): Message | undefined {
    const { queue } = this.#store.record;
    const steering = queue.filter(({ steer }) => steer);
    if (steering.length === 0) return undefined;
    const text = steering.map((prompt) => prompt.text).join("\n\n");
    this.#store.add(
      { type: "steered", text, ...attachedTo(steering) },
      { queue: queue.filter(({ steer }) => !steer), pointer: pointer && { ...pointer, inFlight: text } },
    );
    return messageFor(this.#store.db, steering);
  }

  /** Empties the queue and returns its prompts. The history keeps their text, in case no client takes them back. */
  drop(): Prompt[] {
    const { queue } = this.#store.record;
    const text = queue
      .map((unsent) => [`Not sent: ${unsent.text}`, ...unsent.attachments.map(({ label }) => label)].join(" + "))
      .join("\n");
    if (text)
      this.#store.keepInMemoryOnFailure(() =>
        this.#store.add({ type: "notice", level: "warning", text }, { queue: [] }),
      );
    return queue;
  }
}
