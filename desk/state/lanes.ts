// Which lane a narrow window shows, and moving the focus between lanes.
import { create } from "zustand";

export type Lane = "sessions" | "conversation" | "panel";

export const useLane = create<Lane>(() => "conversation");

export function showLane(lane: Lane, withFocus = false): void {
  useLane.setState(lane, true);
  if (withFocus) requestAnimationFrame(() => document.querySelector<HTMLElement>(`[data-focus="${lane}"]`)?.focus());
}
