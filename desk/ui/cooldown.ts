// After a row or a card has gone or moved, another may be under the pointer. Its buttons then wait for a moment.
import { create } from "zustand";

const COOLDOWN_MS = 500;
let timer: ReturnType<typeof setTimeout> | undefined;

export const useCoolingDown = create(() => false);

export function coolDown(): void {
  useCoolingDown.setState(true, true);
  clearTimeout(timer);
  timer = setTimeout(() => useCoolingDown.setState(false, true), COOLDOWN_MS);
}
