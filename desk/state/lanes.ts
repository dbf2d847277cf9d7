// Which lane a narrow window shows, and how the focus moves between lanes.
import { create } from "zustand";

export type Lane = "sessions" | "conversation" | "panel";

export const useLane = create<Lane>(() => "conversation");

/** Matches while the window shows one lane at a time. The style sheets use the same width. */
export const narrowWindow = matchMedia("(width <= 960px)");

/** Whether the keyboard is likely on the screen, where it has no Shift Enter and covers much of the page. */
export const isPhone = (): boolean => matchMedia("(width <= 600px), (pointer: coarse)").matches;

export function showLane(lane: Lane, withFocus = false): void {
  useLane.setState(lane, true);
  if (withFocus) requestAnimationFrame(() => document.querySelector<HTMLElement>(`[data-focus="${lane}"]`)?.focus());
}
