// Brings a worktree session's changes into the main checkout, after a preview.
import { showDialog } from "../ui/dialog.tsx";
import { PlanForm } from "./plan.tsx";

export function merge(session: string): void {
  const done = "Merged into the main checkout, as uncommitted changes.";
  showDialog(
    "Merge into the main checkout",
    <PlanForm method="worktree.merge" params={{ session }} action="Merge" done={done} isAllOrNothing />,
  );
}
