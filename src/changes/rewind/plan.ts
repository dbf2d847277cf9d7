// Builds a plan as clients get it, with the summary that all of them show.

import { isAbsolute } from "node:path";
import { nameIn } from "../../platform/paths.ts";
import { inSlices } from "../../platform/slices.ts";
import type { Plan } from "../../protocol/changes.ts";
import { counted, describeGap } from "../../protocol/wording.ts";
import type { Change } from "../change-log.ts";
import { isSummedUp, labelIn } from "../ignored-groups.ts";
import { linesOf, runs } from "../line-diff.ts";
import { isText } from "../versions.ts";
import { changesSomething, type FilePlan, type FileWrite } from "./reversal.ts";

const MAX_LISTED = 50;
const AFRESH =
  "The agent cannot go back to that point, so it starts a new conversation that is given the kept turns as text.";
const INFERRED =
  "Authorship is inferred from snapshots: what another program wrote while a command ran counts as the agent's.";

const actionOf = ({ current, wanted }: FileWrite) => (!wanted ? "delete" : current ? "change" : "create");

interface Wording {
  /** Lines that end the summary. */
  notes?: string[];
  conflictHeading?: string;
}

export async function toPlan(
  root: string,
  { writes, conflicts }: FilePlan,
  fields: Pick<Plan, "session" | "title" | "applied"> & Partial<Plan>,
  { notes = [], conflictHeading = "Conflicts, left alone:" }: Wording = {},
): Promise<Plan> {
  const { compare } = new Intl.Collator();
  const changing = writes.filter(changesSomething).sort((a, b) => compare(a.path, b.path));
  const files: Plan["files"] = [];
  await inSlices(changing, (write) => files.push({ path: nameIn(root, write.path), action: actionOf(write) }));
  const inferred = changing.some(({ undoes }) => undoes.some((change) => change.inferred));

  const [listedWrites, ignoredWrites] = apartFromIgnored(root, changing, ({ undoes }) => undoes);
  const writeRows: string[] = [];
  await inSlices(listedWrites, (write) => {
    const isShown = writeRows.length < MAX_LISTED;
    writeRows.push(isShown ? `${actionOf(write)} ${nameIn(root, write.path)}${sizeOf(write)}` : "");
  });
  const [listedConflicts, ignoredConflicts] = apartFromIgnored(root, conflicts, ({ changes = [] }) => changes);
  const nameOf = (path: string) => (isAbsolute(path) ? nameIn(root, path) : path);
  const absent = writes.filter(
    ({ isAbsent, undoes }) => isAbsent && undoes.some((each) => !each.unsaved && !each.ignored && !each.wasAbsent),
  );

  const { uncaptured = [], conversation: { removed = 0, restored = 0, afresh } = {} } = fields;
  const turns = [
    removed > 0 && `${counted(removed, "turn")} taken out`,
    restored > 0 && `${counted(restored, "turn")} put back`,
  ];
  const summary = [
    ...(removed + restored > 0 ? [`Conversation: ${turns.filter(Boolean).join(", ")}`] : []),
    ...(afresh ? [AFRESH] : []),
    ...(files.length === 0 ? ["No file changes"] : []),
    ...section("Files:", [...ignoredWrites.map(([name, some]) => `${name}  ${tally(some)}`), ...writeRows]),
    ...(inferred ? [INFERRED] : []),
    ...section(conflictHeading, [
      ...listedConflicts.map(({ path, reason }) => `${nameOf(path)}: ${reason}`),
      ...ignoredConflicts.map(
        ([name, some]) => `${name}: ${some.length} ignored files, such as one where ${some[0]?.reason}`,
      ),
    ]),
    ...section(
      "Without these changes already, perhaps by a stash or on another branch:",
      absent.map(({ path }) => nameIn(root, path)),
    ),
    ...section("Not captured, so not restored:", uncaptured.map(describeGap)),
    ...notes,
  ];
  const named = conflicts.map(({ path, reason }) => ({ path: nameOf(path), reason }));
  return { ...fields, uncaptured, root, files, conflicts: named, inferred, summary };
}

/** Splits off the ignored files that are too many to list, and groups them by their folder or kind. */
function apartFromIgnored<T>(root: string, items: T[], changesOf: (item: T) => Change[]): [T[], [string, T[]][]] {
  const labelOf = (item: T) => changesOf(item)[0]?.ignored ?? "";
  const groups = [...Map.groupBy(items, labelOf)].filter(([label, { length }]) => label && isSummedUp(label, length));
  const labels = new Set(groups.map(([label]) => label));
  return [
    items.filter((item) => !labels.has(labelOf(item))),
    groups.map(([label, some]) => [labelIn(root, label), some]),
  ];
}

function tally(writes: FileWrite[]): string {
  const counts = [...Map.groupBy(writes, actionOf)].map(([action, { length }]) => `${action} ${length}`);
  return `ignored files: ${counts.sort().join(", ")}`;
}

function sizeOf({ current, wanted }: FileWrite): string {
  if (!isText(current) || !isText(wanted)) return "";
  const changed = runs(linesOf(current?.bytes), linesOf(wanted?.bytes)).filter(({ same }) => !same);
  const count = (side: "added" | "removed") => changed.reduce((sum, run) => sum + run[side].length, 0);
  return changed.length > 0
    ? `  +${count("added")} -${count("removed")}`
    : current && wanted
      ? "  mode only"
      : "  empty";
}

export function section(heading: string, rows: string[]): string[] {
  const more = rows.length > MAX_LISTED ? [`and ${rows.length - MAX_LISTED} more`] : [];
  return rows.length > 0 ? [heading, ...[...rows.slice(0, MAX_LISTED), ...more].map((row) => `  ${row}`)] : [];
}
