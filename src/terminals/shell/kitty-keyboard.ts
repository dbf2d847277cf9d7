// Follows a program's use of the kitty keyboard protocol, which the headless terminal does not know.
// The client's terminal encodes the keys. This answers the program's query, and can tell a new client what was asked for.
import type xterm from "@xterm/headless";

/** Neovim's terminal implements only the first flag, which tells keys such as Shift+Enter from Enter. */
const SUPPORTED_FLAGS = 1;
const MAX_DEPTH = 16;

type ScreenType = xterm.IBuffer["type"];

export class KittyKeyboard {
  /** Each screen has its own stack of flags. Its last entry is in force, and its first is never popped. */
  #stacks: Record<ScreenType, number[]> = { normal: [0], alternate: [0] };

  constructor(screen: xterm.Terminal, reply: (data: string) => void) {
    const on = (prefix: string, handle: (stack: number[], first: number, second: number) => void) =>
      screen.parser.registerCsiHandler({ prefix, final: "u" }, ([first = 0, second = 0]) => {
        handle(this.#stacks[screen.buffer.active.type], Number(first), Number(second));
        return true;
      });
    on("?", (stack) => reply(`\x1b[?${stack.at(-1)}u`));
    on(">", (stack, flags) => {
      if (stack.push(flags & SUPPORTED_FLAGS) > MAX_DEPTH) stack.shift();
    });
    on("<", (stack, count) => {
      stack.splice(-Math.max(1, count));
      if (stack.length === 0) stack.push(0);
    });
    on("=", (stack, flags, mode) => {
      const old = stack.pop() ?? 0;
      stack.push((mode === 2 ? old | flags : mode === 3 ? old & ~flags : flags) & SUPPORTED_FLAGS);
    });
    screen.parser.registerEscHandler({ final: "c" }, () => {
      this.reset();
      return false;
    });
  }

  reset(): void {
    this.#stacks = { normal: [0], alternate: [0] };
  }

  /** Returns the sequences that give another terminal, which is on that screen, the same stack. */
  replay(type: ScreenType): string {
    const [bottom, ...pushed] = this.#stacks[type];
    return `\x1b[<${MAX_DEPTH}u\x1b[=${bottom};1u${pushed.map((flags) => `\x1b[>${flags}u`).join("")}`;
  }
}
