// Keeps a client's terminal in step with ours. One that cannot keep up gets the screen instead of the stream.
import type { Peer, Subscription } from "../../protocol/methods.ts";
import type { Terminal } from "./terminal.ts";

const FRAME_MS = 16;
const SCROLLBACK_FRAME_MS = 150;
const MAX_FRAME_LENGTH = 32 * 1024;

/** Matches a terminal's replies about its kind, cursor, modes, keyboard and colours, less their leading escape. */
const REPLY = /^(\[[?>][\d;]*(c|u|\$y)|\[\??\d+;\d+R|\[\d*n|[\]P])/;

/**
 * Strips a client terminal's replies to queries. The headless terminal has answered, and a second reply would be input.
 */
export function withoutReplies(data: string): string {
  const [text = "", ...sequences] = data.split("\x1b");
  const kept = sequences.map((sequence, index) => {
    const endsString = sequence.startsWith("\\") && /^[\]P]./s.test(sequences[index - 1] ?? "");
    if (endsString) return sequence.slice(1);
    // With nothing after them, ESC ] and ESC P are the keys Alt-] and Alt-P, and are kept.
    if (/^[\]P]./s.test(sequence)) return sequence.split("\x07").slice(1).join("\x07");
    return sequence.length > 1 && REPLY.test(sequence) ? sequence.replace(REPLY, "") : `\x1b${sequence}`;
  });
  return text + kept.join("");
}

export class ScreenFeed implements Subscription {
  readonly #terminal: Terminal;
  readonly #peer: Peer;
  readonly #withScrollback: boolean;
  /** The output that has not been sent yet. It is undefined when the whole screen must be sent instead. */
  #unsent: string | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(terminal: Terminal, peer: Peer, withScrollback: boolean) {
    this.#withScrollback = withScrollback;
    this.#terminal = terminal;
    this.#peer = peer;
    terminal.on("output", this.#add);
    this.drained();
  }

  drained(): void {
    this.#timer ??= setTimeout(
      () => {
        this.#timer = undefined;
        if (this.#peer.congested || this.#unsent === "") return;
        this.#peer.notify("terminal.output", {
          terminal: this.#terminal.id,
          data: this.#unsent ?? this.#terminal.snapshot(this.#withScrollback),
        });
        this.#unsent = "";
      },
      this.#withScrollback && this.#unsent === undefined ? SCROLLBACK_FRAME_MS : FRAME_MS,
    );
  }

  close(): void {
    clearTimeout(this.#timer);
    this.#terminal.off("output", this.#add);
  }

  readonly #add = (data: string): void => {
    const fits = this.#unsent !== undefined && this.#unsent.length + data.length <= MAX_FRAME_LENGTH;
    this.#unsent = fits ? this.#unsent + data : undefined;
    this.drained();
  };
}
