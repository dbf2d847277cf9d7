// Goes on from any turn of the conversation, on any of its branches.
import { type ReactNode, useState } from "react";
import type { TreeNode } from "../../src/protocol/controls.ts";
import { call } from "../daemon/connection.ts";
import { notify } from "../state/notices.ts";
import { Checkbox } from "../ui/checkbox.tsx";
import { showDialog } from "../ui/dialog.tsx";
import { pick } from "../ui/picker.tsx";
import { PlanForm } from "./plan.tsx";

function GoTo({ session, node }: { session: string; node?: string }): ReactNode {
  const [files, setFiles] = useState(false);
  const [summarize, setSummarize] = useState(false);
  return (
    <PlanForm
      method="tree.go"
      params={{ session, node, files, summarize }}
      action="Go there"
      done="The conversation goes on from there. The session's menu can undo it."
    >
      <Checkbox checked={files} change={setFiles}>
        Also undo the file changes of the turns that are taken out
      </Checkbox>
      <Checkbox checked={summarize} change={setSummarize}>
        Give the model a summary of those turns
      </Checkbox>
    </PlanForm>
  );
}

function labelOf({ title, depth, startsBranch, active }: TreeNode): string {
  const indent = depth === 0 ? "" : "│ ".repeat(depth - 1) + (startsBranch ? "├ " : "│ ");
  return `${indent}${active ? "●" : "○"} ${title}`;
}

export async function chooseBranch(session: string): Promise<void> {
  const nodes = await call("tree.list", { session });
  const goTo = (title: string, node?: string) => () => showDialog(title, <GoTo session={session} node={node} />);
  const choices = nodes.map((node) => ({
    id: node.id,
    label: labelOf(node),
    run: goTo(`Go on after “${node.title}”`, node.id),
  }));
  if (nodes.length === 0) notify("This session has no turn yet.");
  else pick("Go on after", [{ label: "The start", run: goTo("Go on from the start") }, ...choices]);
}
