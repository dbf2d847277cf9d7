// The habits of Codex, as codex-acp presents it.
import type { FileEdit } from "../../agent.ts";
import { type Adapter, at, forkAtMessage, listAt, type RawCall, textAt } from "../adapter.ts";
import { codexShell, withoutHandover } from "./codex-shell.ts";

/** Outside planning, Codex offers the model no way to ask a question or keep a to-do list unless these are on. */
const CONFIG = { "features.default_mode_request_user_input": true, "tools.update_plan.enabled": true };

export const codex: Adapter = {
  entry: {
    command: "codex-acp",
    mode: "read-only",
    settings: [".codex"],
    install: "npm install -g @agentclientprotocol/codex-acp",
    login: "codex login",
  },
  env: (env) => ({ CODEX_CONFIG: JSON.stringify({ ...CONFIG, ...JSON.parse(env.CODEX_CONFIG || "{}") }) }),
  authMethod: (env) => (env.CODEX_API_KEY || env.OPENAI_API_KEY ? "api-key" : undefined),
  shell: codexShell,
  keepsCommandsRunning: true,
  steers: true,
  asksAboutPlans: true,
  resumesElsewhere: true,
  forkMeta: forkAtMessage,

  readCall(call) {
    const { kind, input, output, meta } = call;
    if (kind === "switch_mode") return { plan: () => textAt(input, "plan") };
    if (kind === "edit") {
      const edits = editsOf(call);
      // Codex leaves out a very large diff, and with it the path to which that file is moved.
      const isShown = (path: string) => edits.some((edit) => edit.path === path || edit.movedFrom === path);
      const doubts = call.paths
        .filter((path) => !isShown(path))
        .map((path) => `Codex does not say what becomes of ${path}. It may be moved anywhere.`);
      return { name: "apply_patch", edits, doubts };
    }
    if (meta.is_mcp_tool_call) {
      const texts = listAt(output, "result", "content").flatMap((part) => textAt(part, "text") ?? []);
      const mcp = { server: String(input.server), tool: String(input.tool) };
      return { mcp, input: input.arguments, output: textAt(output, "error", "message") ?? texts.join("\n") };
    }
    const exitCode = at(meta, "terminal_exit", "exit_code") ?? output.exit_code;
    const command = withoutHandover(textAt(input, "command") ?? "");
    return {
      exitCode: typeof exitCode === "number" ? exitCode : undefined,
      ...(command === undefined ? { isUnwrapped: true } : { command, input: { ...input, command } }),
    };
  },

  readUpdate(update) {
    const text = textAt(update._meta, "terminal_output_delta", "data");
    if (text && "toolCallId" in update) return { type: "printed", call: update.toolCallId, text };
    const error = at(update._meta, "codex", "error");
    if (at(error, "willRetry")) {
      const details = textAt(error, "additionalDetails");
      return { type: "warning", text: `${textAt(error, "message")}${details ? ` (${details})` : ""}` };
    }
    const status = textAt(update._meta, "codex", "threadStatus", "type");
    return status ? { type: "busy", isBusy: status === "active" } : undefined;
  },

  readError({ codexErrorInfo }) {
    if (codexErrorInfo === "usageLimitExceeded") return "usage-limit";
    return codexErrorInfo === "unauthorized" ? "sign-in" : undefined;
  },
};

/** Codex sends a diff for each hunk. A moved file's diffs have its new path, and the call's locations have its old one. */
function editsOf({ diffs, paths }: RawCall): FileEdit[] {
  const changed = [...new Set(diffs.map(({ path }) => path))];
  const sources = paths.filter((path) => !changed.includes(path));
  const targets = changed.filter((path) => !paths.includes(path));
  return diffs.map(({ path, oldText, newText, _meta }) => ({
    path,
    oldText: oldText ?? undefined,
    newText,
    everywhere: false,
    isHunk: _meta?.kind === "update",
    deletes: _meta?.kind === "delete",
    movedFrom: sources.length === targets.length ? sources[targets.indexOf(path)] : undefined,
  }));
}
