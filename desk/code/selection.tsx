// Choosing lines by their numbers: with a click or the arrow keys, and Shift to extend.
import { type HTMLAttributes, type ReactNode, useState } from "react";
import type { Side } from "../../src/protocol/review.ts";
import { moveFocus } from "../ui/keys.ts";

export interface Lines {
  side: Side;
  first: number;
  last: number;
}

export function describeLines({ first, last }: Pick<Lines, "first" | "last">): string {
  return first === last ? `line ${first}` : `lines ${first}-${last}`;
}

export function holds(lines: Lines | undefined, side: Side, line: number | undefined): boolean {
  return lines?.side === side && line !== undefined && line >= lines.first && line <= lines.last;
}

interface NumberProps {
  side: Side;
  line?: number;
  /** Choosing the number chooses all the lines from `line` to this one. */
  last?: number;
  /** This number is the one that Tab reaches. */
  isEntry?: boolean;
}

export function LineNumber({ side, line, last, isEntry }: NumberProps): ReactNode {
  if (!line) return <span className="number" />;
  const label = `${side === "before" ? "Old line" : "Line"} ${line}`;
  return (
    <button
      type="button"
      className="number"
      data-side={side}
      data-line={line}
      data-last={last}
      aria-label={label}
      tabIndex={isEntry ? 0 : -1}
    />
  );
}

type Choose = (lines: Lines | undefined) => void;

/**
 * Returns the chosen lines, a function that sets them, and the handlers for the element around the line numbers.
 * `onChoice` hears of each choice that the user makes. `isExtended` tells that Shift has changed the previous one.
 */
export function useLineChoice(
  onChoice?: (lines: Lines | undefined, isExtended: boolean) => void,
): [Lines | undefined, Choose, HTMLAttributes<HTMLElement>] {
  const [chosen, choose] = useState<Lines & { anchor?: Lines }>();
  function take({ dataset }: HTMLElement, hasShift: boolean): void {
    const [side, line] = [dataset.side as Side | undefined, Number(dataset.line)];
    if (!side || !line) return;
    const isExtended = hasShift && chosen?.side === side;
    const taken = { side, first: line, last: Number(dataset.last ?? line) };
    const anchor = isExtended ? (chosen.anchor ?? { ...chosen, last: chosen.first }) : taken;
    const lines = { side, first: Math.min(anchor.first, line), last: Math.max(anchor.last, taken.last) };
    choose({ ...lines, anchor });
    onChoice?.(lines, isExtended);
  }
  return [
    chosen,
    choose,
    {
      onClick({ target, currentTarget, shiftKey }) {
        take(target as HTMLElement, shiftKey);
        if ((target as HTMLElement).dataset.side)
          requestAnimationFrame(() => currentTarget.querySelector<HTMLElement>(".composing textarea")?.focus());
      },
      onKeyDown(event) {
        const side = event.shiftKey && chosen ? `[data-side=${chosen.side}]` : "";
        const next = moveFocus(event, `button.number${side}`);
        if (next) take(next, event.shiftKey);
        if (event.key !== "Escape") return;
        choose(undefined);
        onChoice?.(undefined, false);
      },
    },
  ];
}
