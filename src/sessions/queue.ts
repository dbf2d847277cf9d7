// The prompts that wait for a session's running turn. They stay ours until the agent can act on them, so each can be taken back.
import type { Message } from "../agents/agent.ts";
import type { PromptBlock } from "../protocol/blocks.ts";
import type { Database } from "../store/database.ts";
import type { Prompt } from "./record.ts";
import type { SessionStore } from "./session-store.ts";

export function attachedTo(prompts: Prompt[]): Pick<PromptBlock, "attached" | "images"> {
  const labels = prompts.flatMap((prompt) => [...prompt.labels, ...prompt.attachments.map(({ label }) => label)]);
  const images = prompts.flatMap(({ attachments }) => attachments);
  return { attached: labels.length > 0 ? labels : undefined, images: images.length > 0 ? images : undefined };
}

export class Queue {
  readonly #db: Database;
  readonly #ledger: SessionStore;

  constructor(db: Database, ledger: SessionStore) {
    this.#db = db;
    this.#ledger = ledger;
  }

  /** Steering goes ahead of follow-ups. A command cannot steer, since it is not for the model. */
  add(prompt: Prompt): void {
    const steer = prompt.steer && prompt.kind === "message" && !prompt.text.startsWith("/") && !prompt.model;
    const queue = [...this.#ledger.record.queue, { ...prompt, steer }];
    this.#ledger.update({ queue: queue.sort((a, b) => Number(b.steer) - Number(a.steer)) });
  }

  take(isWanted: (prompt: Prompt) => boolean): Prompt[] {
    const { queue } = this.#ledger.record;
    const taken = queue.filter(isWanted);
    if (taken.length > 0) this.#ledger.update({ queue: queue.filter((prompt) => !isWanted(prompt)) });
    return taken;
  }

  /** Moves the steering prompts into the running turn, as one message. */
  steer(): Message | undefined {
    const { queue } = this.#ledger.record;
    const steering = queue.filter(({ steer }) => steer);
    if (steering.length === 0) return undefined;
    const text = steering.map((prompt) => prompt.text).join("\n\n");
    const pointer = this.#ledger.pointerAtEnd();
    this.#ledger.add(
      { type: "steered", text, ...attachedTo(steering) },
      { queue: queue.filter(({ steer }) => !steer), pointer: pointer && { ...pointer, inFlight: text } },
    );
    return this.messageOf(steering);
  }

  /** The history keeps their text, in case no client takes them back. */
  drop(): Prompt[] {
    const { queue } = this.#ledger.record;
    const text = queue
      .map((unsent) => [`Not sent: ${unsent.text}`, ...unsent.attachments.map(({ label }) => label)].join(" + "))
      .join("\n");
    if (text)
      this.#ledger.keepInMemoryOnFailure(() =>
        this.#ledger.add({ type: "notice", level: "warning", text }, { queue: [] }),
      );
    return queue;
  }

  messageOf(prompts: Prompt[]): Message {
    const contexts = prompts.map(({ context }) => (context ? this.#db.blob(context).toString() : ""));
    return {
      text: prompts.map(({ text }) => text).join("\n\n") + contexts.join(""),
      images: prompts
        .flatMap(({ attachments }) => attachments)
        .map(({ blob, mimeType }) => ({ mimeType, data: this.#db.blob(blob).toString("base64") })),
    };
  }
}
