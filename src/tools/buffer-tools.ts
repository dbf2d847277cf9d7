// Implements the tools that change, save and close buffers.
import { readExisting } from "../changes/files.ts";
import { readable } from "../changes/keep-encoding.ts";
import { dropsUnsaved, editBuffer, TOUCHES_UNSAVED } from "../consent/buffer-edits.ts";
import { needsOfWriting } from "../consent/edit-review.ts";
import { Refusal } from "../protocol/errors.ts";
import { unifiedDiff } from "../transcript/patch.ts";
import { type Handlers, Outcome } from "./call.ts";
import { pathOf } from "./view-tools.ts";

const MAX_DETAIL_CHARACTERS = 20_000;

/** Applies all the edits at once. Each `oldText` is looked for in the original text, and must occur exactly once. */
export function replaced(text: string, edits: { oldText: string; newText: string }[]): string {
  const found = edits.map((edit, index) => {
    const [oldText = "", newText = ""] = [edit.oldText, edit.newText].map((any) => any.replaceAll("\r\n", "\n"));
    const at = text.indexOf(oldText);
    if (at < 0)
      throw new Refusal(
        `edits[${index}].oldText is not in the buffer. Read it with nvim_read_buffer, and copy it exactly.`,
      );
    if (text !== "" && text.includes(oldText, at + 1))
      throw new Refusal(`edits[${index}].oldText occurs more than once. Give more of the text around it.`);
    return { at, end: at + oldText.length, newText };
  });
  let [result, done] = ["", 0];
  for (const { at, end, newText } of found.sort((a, b) => a.at - b.at)) {
    if (at < done) throw new Refusal("Two of the edits overlap. Make them one.");
    [result, done] = [result + text.slice(done, at) + newText, end];
  }
  result += text.slice(done);
  // A buffer holds whole lines, so an edit cannot remove the final line feed.
  return result && !result.endsWith("\n") && (!text || text.endsWith("\n")) ? `${result}\n` : result;
}

export const bufferTools: Handlers<"nvim_edit_buffer" | "nvim_save_buffer" | "nvim_close_buffer"> = {
  async nvim_edit_buffer({ path: written, edits }, call) {
    const { editor, context } = call;
    const path = await pathOf(call, written);
    // Editing needs consent to read, because whether `oldText` is found reveals what the file holds.
    await call.permitReading(path);
    await context.editors.unsaved(context.session, path);
    const { text: before = "", modified } = (await editor.call("read", { path, load: true })) ?? {};
    const text = replaced(before, edits);
    const also = modified && dropsUnsaved(context, path, before, text) ? [TOUCHES_UNSAVED] : [];
    return new Outcome(
      await editBuffer(context, editor, { call: call.id, path, base: Buffer.from(before), text }, also),
    );
  },

  async nvim_save_buffer({ path: written }, call) {
    const { editor, context } = call;
    const path = await pathOf(call, written);
    const name = call.nameOf(path);
    const needs = needsOfWriting(context, path);
    const held = await editor.call("read", { path });
    if (!held) throw new Refusal(`${name} is not open in Neovim.`);
    if (!held.modified) return `${name} has no unsaved changes.`;
    const disk = readExisting(path);
    const detail = unifiedDiff(name, disk && readable(disk), held.text).slice(0, MAX_DETAIL_CHARACTERS);
    await call.permit(needs, { kind: "tool", title: `Save the buffer of ${name}`, detail, path });
    await editor.call("save", { path });
    return `Saved ${name}.`;
  },

  async nvim_close_buffer({ path: written }, call) {
    const { editor } = call;
    const path = call.locate(written);
    await call.permitReading(path);
    await editor.call("close", { path });
    return `Closed ${call.nameOf(path)}.`;
  },
};
