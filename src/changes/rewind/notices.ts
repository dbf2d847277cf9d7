// Words what the user and the model are told about a rewind, including what it could not take back.
import { relative } from "node:path";
import type { Gap, Plan } from "../../protocol/changes.ts";
import type { Session } from "../../sessions/session.ts";
import { changesSomething, type FilePlan } from "./reversal.ts";

const MAX_BRIEFED_FILES = 30;
const COMMAND_EFFECTS: Gap = {
  reason: "whatever commands did outside the project, or to a .git folder",
};
const INFERRED_COMMAND_EFFECTS: Gap = {
  reason: "whatever commands did outside the project, to a .git folder, or deep inside ignored folders",
};

export function stillUnsaved(root: string, { writes }: FilePlan): Gap[] {
  return writes
    .filter((write) => !changesSomething(write) && write.undoes.some(({ unsaved }) => unsaved))
    .map(({ path }) => ({
      path: relative(root, path),
      reason: "the edit was made in a buffer and not saved; u undoes it there",
    }));
}

export function unknownEffects({ history, record }: Session, turn: number): Gap[] {
  const blocks = history.blocks(turn);
  const acted = blocks.filter(
    (block) =>
      block.kind === "tool" && block.status !== "rejected" && block.action !== "read" && block.action !== "search",
  );
  const imported = new Set(
    blocks.filter((block) => block.kind === "prompt" && block.imported).map((block) => block.turn),
  );
  const unwatched = [...new Set(acted.map((block) => block.turn))].filter((each) => imported.has(each));
  const effects = record.recording?.method === "observed" ? COMMAND_EFFECTS : INFERRED_COMMAND_EFFECTS;
  return [
    ...(unwatched.length > 0
      ? [
          {
            reason: `what was changed in turns that ran outside the workbench or this session (${unwatched.slice(0, 10).join(", ")})`,
          },
        ]
      : []),
    ...(acted.some((block) => block.kind === "tool" && block.action !== "edit") ? [effects] : []),
  ];
}

/** Tells the model, with its next prompt, which files to read again and why. */
export function tellModelAboutFiles(session: Session, words: string, files: { path: string }[]): void {
  const paths = [...new Set(files.map(({ path }) => path))];
  if (paths.length === 0) return;
  const more = paths.length > MAX_BRIEFED_FILES ? ` and ${paths.length - MAX_BRIEFED_FILES} more` : "";
  const text = `${words}: ${paths.slice(0, MAX_BRIEFED_FILES).join(", ")}${more}. Read them again before you rely on them.`;
  session.tellModel(text);
}

export function announce(session: Session, plan: Plan, heading: string): Plan {
  const level = plan.conflicts.length > 0 ? "warning" : "info";
  session.addNotice(level, [`${heading}.`, ...plan.summary].join("\n"));
  return plan;
}
