// Reviews edits that the agent writes itself once allowed. They are shown whole, but cannot be changed or merged.

import { isUtf8 } from "node:buffer";
import type { FileEdit, ToolCall, Verdict } from "../agents/agent.ts";
import { readExisting } from "../changes/files.ts";
import { readable } from "../changes/keep-encoding.ts";
import { tryStat } from "../platform/disk.ts";
import { nameIn } from "../platform/paths.ts";
import { Refusal } from "../protocol/errors.ts";
import type { Proposal } from "../protocol/requests.ts";
import { fileDiff, unifiedDiff } from "../transcript/patch.ts";
import { ALLOWED, allowedWith, ask } from "./ask.ts";
import { needsOfWriting } from "./edit-review.ts";
import { notesOf } from "./feedback.ts";
import { type GateContext, pathPolicyOf, reject, TURN_OVER, updateCall } from "./gate-context.ts";
import { needOf } from "./rules.ts";

interface AgentWrittenEdit extends Proposal {
  path: string;
  name: string;
  base: Buffer | null;
}

const changedMeanwhile = (name: string) =>
  new Refusal(`${name} changed after this edit was proposed, so it was not made. Read the file again.`);

function stampOf(path: string): string {
  const stat = tryStat(path);
  return stat?.isFile() ? `${stat.ino} ${stat.size} ${stat.ctimeMs}` : "";
}

/** Returns the file's text after the edit, or undefined if `oldText` matches in several places and so is ambiguous. */
function textAfter(before: string | null, { path, oldText, newText, everywhere }: FileEdit): string | undefined {
  const [from = "", to = ""] = [oldText ?? "", newText].map((text) => readable(Buffer.from(text)));
  if (!from || from === before) return to;
  const parts = before?.split(from) ?? [];
  if (parts.length === 1) throw changedMeanwhile(path);
  return parts.length === 2 || (parts.length > 2 && everywhere) ? parts.join(to) : undefined;
}

function wholeFiles(context: GateContext, edits: FileEdit[]): AgentWrittenEdit[] | undefined {
  const byPath = new Map<string, AgentWrittenEdit>();
  for (const edit of edits) {
    const { path } = pathPolicyOf(context).locate(edit.path);
    const base = readExisting(path);
    if (base && !isUtf8(base))
      throw new Refusal(`${path} is not UTF-8, and this tool could destroy its other bytes. Change it another way.`);
    const before = base && readable(base);
    const after = textAfter(byPath.get(path)?.after ?? before, edit);
    if (after === undefined) return undefined;
    const name = nameIn(context.session.record.cwd, path);
    byPath.set(path, { path, name, base, before, after, patch: unifiedDiff(name, before, after), basis: 0 });
  }
  return byPath.size > 0 ? [...byPath.values()] : undefined;
}

export async function permitEdits(context: GateContext, call: ToolCall): Promise<Verdict> {
  const { session, tracker } = context;
  const named = [...(call.edits ?? []).map(({ path }) => path), ...(call.paths ?? [])];
  const paths = [...new Set(named.map((path) => pathPolicyOf(context).locate(path).path))];
  const needs = paths.flatMap((path) => needsOfWriting(context, path));
  const files = wholeFiles(context, call.edits ?? []);
  const stamps = paths.map(stampOf);
  const messages: string[] = [];

  if (!files || paths.some((path) => !files.some((file) => file.path === path))) {
    const title = `Change ${paths.join(", ") || "files"} with ${call.name}`;
    const unknown = paths.length > 0 ? [] : [needOf(`tool:${call.name}`, "It does not say which files.")];
    const unmet = context.permissions.unmet(title, [...needs, ...unknown], "writing in its temporary folder");
    const warning = "The agent gave no diff that fits the files.";
    const verdict = await ask(context, call.call, title, unmet, { kind: "tool", title, detail: call.input, warning });
    if (!verdict.allowed) return verdict;
    messages.push(verdict.message);
  } else {
    updateCall(context, call.call, { diff: fileDiff(files.map(({ patch }) => patch).join("")) });
    for (const file of files) {
      const verdict = await askAboutFile(context, call.call, file, files);
      if (!verdict.allowed) return verdict;
      messages.push(verdict.message);
    }
  }

  await tracker.callStarts(session, call.call, { files: paths });
  // A file that changed during review is refused, since the agent may write a version it prepared earlier over it.
  const outdated = paths.find((path, index) => stampOf(path) !== stamps[index]);
  if (outdated) {
    await tracker.callEnded(session, call.call, "unrun");
    throw changedMeanwhile(outdated);
  }
  return { allowed: true, message: messages.filter(Boolean).join("\n") };
}

async function askAboutFile(
  context: GateContext,
  call: string,
  { path, name, base, ...proposal }: AgentWrittenEdit,
  patch: AgentWrittenEdit[],
): Promise<Verdict> {
  const { session, permissions, tracker } = context;
  const unmet = permissions.unmet(`Write ${path}`, needsOfWriting(context, path), "writing in its temporary folder");
  if (unmet.length === 0) return ALLOWED;
  function revise(text: string): void {
    if (text === proposal.after) return;
    const { agent } = session.record;
    throw new Refusal(
      `${agent} writes its edits itself, so a proposal cannot be changed. Reject it with a note instead.`,
    );
  }
  updateCall(context, call, { status: "waiting" });
  tracker.waitsForUser(session);
  const title = `${base ? "Edit" : "Create"} ${name}`;
  const names = patch.map((file) => file.name).join(", ");
  const warning = patch.length > 1 ? `One patch changes ${names}. If you reject one file, none is written.` : undefined;
  const verdict = await permissions.ask(`Write ${path}`, unmet, {
    request: { session: session.id, kind: "edit", title, detail: "", path, warning, fixed: true },
    proposal: { view: () => proposal, revise },
    carryOut(answer) {
      const notes = notesOf(answer, proposal);
      if (!answer.allow) return reject(context, call, `the edit of ${name}`, notes);
      revise(answer.text ?? proposal.after);
      return allowedWith(context, call, notes);
    },
  });
  return verdict ?? TURN_OVER;
}
