// A plan as clients get it, with the words that all of them show.

import { linesOf, runs } from "../changes/line-diff.ts";
import { isText } from "../changes/versions.ts";
import { nameIn } from "../platform/paths.ts";
import type { Plan } from "../protocol/changes.ts";
import { counted, describeGap } from "../protocol/wording.ts";
import { changesSomething, type FilePlan, type FileWrite } from "./reversal.ts";

const MAX_LISTED = 50;

export function toPlan(
  root: string,
  { writes, conflicts }: FilePlan,
  fields: Pick<Plan, "session" | "title" | "applied"> & Partial<Plan>,
): Plan {
  const changing = writes.filter(changesSomething).toSorted((a, b) => a.path.localeCompare(b.path));
  const plan = {
    uncaptured: [],
    ...fields,
    root,
    files: changing.map(({ path, current, wanted }) => ({
      path: nameIn(root, path),
      action: !wanted ? ("delete" as const) : current ? ("change" as const) : ("create" as const),
    })),
    conflicts: conflicts.map(({ path, reason }) => ({ path: nameIn(root, path), reason })),
  };
  return { ...plan, summary: summaryOf(plan, changing.slice(0, MAX_LISTED).map(sizeOf)) };
}

function sizeOf({ current, wanted }: FileWrite): string {
  if (!isText(current) || !isText(wanted)) return "";
  const changed = runs(linesOf(current?.bytes), linesOf(wanted?.bytes)).filter(({ same }) => !same);
  const count = (side: "added" | "removed") => changed.reduce((sum, run) => sum + run[side].length, 0);
  return changed.length > 0 ? `  +${count("added")} -${count("removed")}` : "  mode only";
}

function summaryOf({ files, conflicts, uncaptured, conversation }: Omit<Plan, "summary">, sizes: string[]): string[] {
  const { removed = 0, restored = 0 } = conversation ?? {};
  const turns = [
    removed > 0 && `${counted(removed, "turn")} taken out`,
    restored > 0 && `${counted(restored, "turn")} put back`,
  ];
  return [
    ...(removed + restored > 0 ? [`Conversation: ${turns.filter(Boolean).join(", ")}`] : []),
    ...(files.length === 0 ? ["No file changes"] : []),
    ...section(
      "Files:",
      files.map(({ action, path }, index) => `${action} ${path}${sizes[index] ?? ""}`),
    ),
    ...section(
      "Conflicts, left alone:",
      conflicts.map(({ path, reason }) => `${path}: ${reason}`),
    ),
    ...section("Not captured, so not restored:", uncaptured.map(describeGap)),
  ];
}

function section(heading: string, rows: string[]): string[] {
  const more = rows.length > MAX_LISTED ? [`and ${rows.length - MAX_LISTED} more`] : [];
  return rows.length > 0 ? [heading, ...[...rows.slice(0, MAX_LISTED), ...more].map((row) => `  ${row}`)] : [];
}
