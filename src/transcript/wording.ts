// Phrases that Neovim's history and the command line share.
import type { EndBlock, ToolBlock, ToolStatus } from "../protocol/blocks.ts";

export const STATUS_MARKS: Record<ToolStatus, string> = {
  running: "•",
  waiting: "?",
  ok: "✓",
  failed: "✗",
  rejected: "✗",
  cancelled: "-",
};

export function toolVerb({ action, name }: ToolBlock): string {
  return action === "execute" ? "run" : name;
}

export function formatDuration(ms: number): string {
  const seconds = Math.round(ms / 1000);
  if (seconds < 60) return `${seconds}s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes}m ${seconds % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

/** How a turn ended, unless it simply completed. */
export function describeEnd({ outcome, cause }: Pick<EndBlock, "outcome" | "cause">): string | undefined {
  if (outcome === "completed") return undefined;
  if (outcome === "rejected") return "Rejected, so the turn ended";
  const label = { aborted: "Aborted", failed: "Failed", interrupted: "Interrupted" }[outcome];
  return cause ? `${label}: ${cause}` : label;
}

export function formatAge(ms: number): string {
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes}m ago`;
  return minutes < 24 * 60 ? `${Math.floor(minutes / 60)}h ago` : `${Math.floor(minutes / (24 * 60))}d ago`;
}
