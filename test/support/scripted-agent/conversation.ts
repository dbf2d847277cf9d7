// The scripted agent's record of a conversation. It is a pi session file, so pi's driver can rewind, fork and import it.
import { randomUUID } from "node:crypto";
import { appendFileSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { StartOptions } from "../../../src/agents/agent.ts";
import { activeBranch, type Entry, entriesOf } from "../../../src/agents/pi/session-file.ts";
import { sessionFolders } from "../../../src/agents/pi/session-folders.ts";
import type { ChatMessage } from "../../../src/cli/demo/scripted-model.ts";

export class Conversation {
  readonly file: string;
  readonly #header: object;
  #last: string | null;

  constructor({ cwd, launch, ref }: StartOptions) {
    const id = randomUUID();
    this.file = ref ?? join(sessionFolders(cwd, launch).at(-1) as string, `${id}.jsonl`);
    this.#header = { type: "session", version: 3, id, cwd };
    this.#last = this.#entries().at(-1)?.id ?? null;
  }

  add(entry: object): void {
    if (!existsSync(this.file)) {
      mkdirSync(dirname(this.file), { recursive: true });
      this.#append(this.#header);
    }
    const id = randomUUID().slice(0, 8);
    this.#append({ id, parentId: this.#last, ...entry });
    this.#last = id;
  }

  addMessage(message: object): void {
    this.add({ type: "message", message });
  }

  /** The active branch, as a model is sent it. */
  forModel(): ChatMessage[] {
    return activeBranch(this.#entries(), false).flatMap((entry): ChatMessage[] => {
      const { role, content, command, output } = entry?.message ?? {};
      if (role === "bashExecution") return [{ role: "user", content: `Ran \`${command}\`\n${output}` }];
      if (role) return [{ role: role === "toolResult" ? "tool" : role, content: content ?? [] }];
      const said = entry?.content ?? entry?.summary;
      return said ? [{ role: "user", content: said }] : [];
    });
  }

  #entries(): (Entry | undefined)[] {
    const lines = existsSync(this.file) ? [...entriesOf(readFileSync(this.file))] : [];
    return lines.map(([entry]) => entry).filter((entry) => entry?.type !== "session");
  }

  #append(entry: object): void {
    appendFileSync(
      this.file,
      `${JSON.stringify({ type: undefined, ...entry, timestamp: new Date().toISOString() })}\n`,
    );
  }
}
