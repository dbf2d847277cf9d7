// Parses the words that name a review's source, as typed after `awb review` or `:AgentWorkbenchReview`.

import { resolve } from "node:path";
import { isFile } from "../../platform/disk.ts";
import { Refusal } from "../../protocol/errors.ts";
import { Source } from "../../protocol/review.ts";

const USAGE =
  "Try: working, staged, unreviewed, branch [BASE], pr [N], commits [N], commit REV, A..B, patch FILE, git ARGS…, session [ID], turn N, between ID ID.";

/** Parses `words`. `session` is called for a session's id if the words need one and name none. */
export function sourceOf(words: string[], cwd: string, session: () => string): Source {
  const [first = "working", second, ...rest] = words;
  if (first === "git" || first === "diff") return { kind: "git", args: words.slice(second === "diff" ? 2 : 1) };
  if (first.startsWith("-")) return { kind: "git", args: words };
  const turn = rest.filter((word) => word !== "turn");
  const patch = (file: string) => ({ kind: "patch", file: resolve(cwd, file) });
  if (first === "patch" && second) return { kind: "patch", file: resolve(cwd, words.slice(1).join(" ")) };
  const bare = () =>
    isFile(resolve(cwd, first))
      ? patch(first)
      : first.includes("..")
        ? { kind: "range", range: first }
        : { kind: "commit", revision: first };
  const readings = new Map<string, () => object | false>([
    ["working", () => !second && { kind: "worktree" }],
    ["worktree", () => !second && { kind: "worktree" }],
    ["staged", () => !second && { kind: "staged" }],
    ["unreviewed", () => !second && { kind: "unreviewed" }],
    ["branch", () => ({ kind: "branch", base: second })],
    ["pr", () => ({ kind: "pr", pr: second?.replace(/^#/, "") })],
    ["commits", () => ({ kind: "commits", count: Number(second ?? 1) })],
    ["commit", () => ({ kind: "commit", revision: second ?? "HEAD" })],
    ["range", () => ({ kind: "range", range: second })],
    ["patch", () => false],
    ["between", () => ({ kind: "between", from: second, to: rest[0] })],
    ["turn", () => ({ kind: "session", session: session(), turn: Number(second) })],
    ["session", () => ({ kind: "session", session: second ?? session(), turn: turn[0] && Number(turn[0]) })],
  ]);
  const reading = readings.get(first) ?? (() => !second && bare());
  const source =
    rest.length === 0 || (first === "session" && turn.length === 1) || (first === "between" && rest.length === 1)
      ? Source.safeParse(reading()).data
      : undefined;
  if (!source) throw new Refusal(`"${words.join(" ")}" is nothing to review. ${USAGE}`);
  return source;
}
