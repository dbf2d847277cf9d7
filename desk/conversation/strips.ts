// Stores whether the timeline and the usage chart are shown, each as a strip above the conversation.
import { Stored } from "../state/stored.ts";

export const strips = new Stored("strips", { timeline: false, usage: false });

export function toggleStrip(name: "timeline" | "usage"): void {
  strips.set({ ...strips.get(), [name]: !strips.get()[name] });
}
