// Writes the rows of a transcript as Claude Code does.
import { randomUUID } from "node:crypto";

export function claudeRows(cwd: string, sessionId: string = randomUUID()) {
  let parentUuid: string | null = null;
  let clock = Date.parse("2026-01-01T00:00:00Z");

  function row(type: string, fields: object): string {
    clock += 1000;
    const uuid = randomUUID();
    const line = JSON.stringify({
      parentUuid,
      type,
      uuid,
      timestamp: new Date(clock).toISOString(),
      cwd,
      sessionId,
      ...fields,
    });
    parentUuid = uuid;
    return `${line}\n`;
  }
  function assistant(part: object, stop_reason: string): string {
    const usage = { input_tokens: 100, output_tokens: 20 };
    return row("assistant", {
      message: { id: randomUUID(), role: "assistant", model: "opus", content: [part], stop_reason, usage },
    });
  }
  function call(name: string, input: object, content: string, toolUseResult?: unknown, is_error = false): string {
    const id = `toolu_${randomUUID()}`;
    const result = { type: "tool_result", tool_use_id: id, content, is_error };
    return (
      assistant({ type: "tool_use", id, name, input }, "tool_use") +
      row("user", { message: { role: "user", content: [result] }, toolUseResult })
    );
  }

  return {
    sessionId,
    call,
    prompt: (content: string) => row("user", { message: { role: "user", content } }),
    answer: (text: string) => assistant({ type: "text", text }, "end_turn"),
    bookkeeping: (text: string) => row("attachment", { attachment: { type: "prompt_snapshot", text } }),
    bash: (command: string, stdout: string) => call("Bash", { command }, stdout, { stdout, stderr: "" }),
    read: (name: string, content: string) =>
      call("Read", { file_path: `${cwd}/${name}` }, `1\t${content}`, { file: { content } }),
    /** Of the second line. Without `originalFile`, only the patch is known. */
    edit(name: string, oldString: string, newString: string, originalFile?: string) {
      const structuredPatch = [
        { oldStart: 2, oldLines: 1, newStart: 2, newLines: 1, lines: [`-${oldString}`, `+${newString}`] },
      ];
      const filePath = `${cwd}/${name}`;
      return call("Edit", { file_path: filePath }, "Updated.", {
        filePath,
        oldString,
        newString,
        originalFile,
        structuredPatch,
      });
    },
  };
}
