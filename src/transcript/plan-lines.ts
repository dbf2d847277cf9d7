// Shows a plan and a to-do list as lines.
import type { PlanBlock, TodosBlock } from "../protocol/blocks.ts";
import type { Line } from "../protocol/history.ts";
import { PLAN_WORDS, planHeading, TODO_MARKS } from "../protocol/wording.ts";
import { BLANK, headline, rowsOf, styled } from "./lines.ts";

const PLAN_STYLES = { waiting: "Warning", approved: "Success", rejected: "Warning", cancelled: "Dim" } as const;
const TODO_STYLES = { pending: "", in_progress: "Working", completed: "Dim" } as const;

/** `body` is the plan's Markdown as lines, or undefined while the plan is folded. */
export function planLines({ text, status, review }: PlanBlock, fold: string, body: Line[] | undefined): Line[] {
  const gist = body ? "" : ` ${headline(planHeading(text), 60)}`;
  const heading = styled(
    [[body ? "▾ " : "▸ ", "Dim"], ["Plan", "Tool"], `${gist}  `, [PLAN_WORDS[status], PLAN_STYLES[status]]],
    { fold },
  );
  const notes = rowsOf(review ?? "")
    .filter(Boolean)
    .map((row) => styled(["    ", [row, "Note"]], { fold }));
  if (!body) return [heading, ...notes];
  // The rule tells the plan apart from an answer that follows it.
  return [heading, ...notes, ...[BLANK, ...body, { text: "", rule: 0 }].map((line) => ({ ...line, fold }))];
}

/** Folded, the list shows only how far it is and the step that is under way. */
export function todoLines({ items }: TodosBlock, fold: string, open: boolean): Line[] {
  if (items.length === 0) return [];
  const done = items.filter(({ status }) => status === "completed").length;
  const current = open ? undefined : items.find(({ status }) => status === "in_progress");
  const progress = `  ${done} of ${items.length} done${current ? `, now: ${headline(current.text, 80)}` : ""}`;
  const rows = items.map(({ text, status }) =>
    styled(["    ", [`${TODO_MARKS[status]} ${headline(text, 200)}`, TODO_STYLES[status]]], { fold }),
  );
  return [
    styled(
      [
        [open ? "▾ " : "▸ ", "Dim"],
        ["To-do list", "Tool"],
        [progress, "Dim"],
      ],
      { fold },
    ),
    ...(open ? rows : []),
  ];
}
