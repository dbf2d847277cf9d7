// Talks to a pi process in RPC mode: sends it commands, and receives its responses and records.
import * as z from "zod";
import { Refusal } from "../../protocol/errors.ts";
import { AgentChild } from "../child.ts";
import type { AgentProcess } from "../process.ts";

const PiRecord = z.looseObject({ type: z.string() });
export type PiRecord = z.infer<typeof PiRecord>;

export class PiRpc {
  /** Resolves when the process has ended, with words that say how. */
  readonly exited: Promise<string>;
  readonly #child: AgentChild;
  readonly #waiting = new Map<unknown, (response: PiRecord) => void>();
  #nextId = 0;
  #cause: string | undefined;

  constructor(child: AgentProcess, onRecord: (record: PiRecord) => void) {
    this.#child = new AgentChild("pi", child, (value) => {
      const record = PiRecord.parse(value);
      if (record.type === "response") this.#waiting.get(record.id)?.(record);
      else onRecord(record);
    });
    this.exited = this.#child.exited.then((words) => {
      const cause = words.replace("Use --list-models", "Run `pi --list-models`");
      this.#cause = cause;
      for (const respond of this.#waiting.values()) respond({ type: "response", error: cause });
      return cause;
    });
  }

  send(record: object): void {
    this.#child.send(record);
  }

  /** Sends a command, and resolves with the `data` of its response. */
  command(type: string, fields: object = {}): Promise<unknown> {
    return new Promise((resolve, reject) => {
      if (this.#cause) throw new Refusal(this.#cause);
      const id = String(this.#nextId++);
      this.#waiting.set(id, ({ success, data, error }) => {
        this.#waiting.delete(id);
        if (success) resolve(data);
        else reject(new Refusal(String(error)));
      });
      this.send({ id, type, ...fields });
    });
  }

  close(): Promise<void> {
    return this.#child.close();
  }
}
