// Writes a review's open comments as a prompt for the agent.
import { Refusal } from "../../protocol/errors.ts";
import type { CommentOnDisk, ReviewState } from "../../protocol/review.ts";
import { counted, fenced } from "../../protocol/wording.ts";

function describe({ id, path, side, first, last, outdated, notOnDisk, author, text, quote }: CommentOnDisk): string {
  const remarks = [
    side === "before" && "in the old version",
    outdated && "these lines have changed since",
    notOnDisk && "numbered as in the reviewed version, since these lines are not on disk",
    author === "agent" && "an agent's note",
  ];
  const place = `${path}:${first}${last > first ? `-${last}` : ""}`;
  return [[`[${id}] ${place}`, ...remarks.filter(Boolean)].join(", "), fenced(quote), text].join("\n");
}

export function promptOf({ title, root }: ReviewState, comments: CommentOnDisk[]): string {
  const open = comments.filter(({ resolved }) => !resolved);
  if (open.length === 0) throw new Refusal("This review has no open comments.");
  const heading = `Address ${counted(open.length, "review comment")} on “${title}”.`;
  const how = `Paths start from ${root}. Resolve each that you have dealt with by its id, with nvim_resolve_review_annotation.`;
  return [`${heading}\n${how}`, ...open.map(describe)].join("\n\n");
}
