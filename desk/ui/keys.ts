import type { KeyboardEvent } from "react";

/** Handles the arrow keys, Home and End by moving the focus among the matches of `selector`. Returns the newly focused one. */
export function moveFocus(
  event: KeyboardEvent<HTMLElement>,
  selector: string,
  across = false,
): HTMLElement | undefined {
  const items = [...event.currentTarget.querySelectorAll<HTMLElement>(selector)];
  const at = items.indexOf(event.target as HTMLElement);
  const [back, on] = across ? ["ArrowLeft", "ArrowRight"] : ["ArrowUp", "ArrowDown"];
  const ends = event.target instanceof HTMLInputElement ? {} : { Home: 0, End: items.length - 1 };
  const next =
    at < 0 ? undefined : items[({ [back]: at - 1, [on]: at + 1, ...ends } as Record<string, number>)[event.key] ?? -1];
  if (next) event.preventDefault();
  next?.focus();
  return next;
}

export function submitOnControlEnter(event: KeyboardEvent<HTMLTextAreaElement>): void {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.currentTarget.form?.requestSubmit();
}
