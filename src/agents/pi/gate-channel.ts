// Defines how our extension inside pi reaches the daemon: through an RPC `input` dialog with a reserved title. A
// question then arrives in order with pi's events, ends with an abort, and needs no credential that a shell command
// could inherit.

export const GATE_TITLE = "agent-workbench:gate";

/**
 * The command that the extension registers, by which the daemon can tell that it has loaded. Given an entry's id, the
 * command moves the conversation there with a summary.
 */
export const GATE_COMMAND = "agent-workbench-gate";

/**
 * A question from the extension, sent as JSON in the dialog's placeholder. The reply is a `Verdict` as JSON, which for
 * a briefing also has the fields of a `Briefing`.
 */
export type GateQuestion =
  | { ask: "briefing"; tools: string[] }
  | { ask: "steering" }
  | { ask: "networkNews" }
  // `isOwn` is true if the tool is pi's or ours, and not another extension's of the same name.
  | { ask: "permit"; call: string; name: string; input: unknown; isOwn: boolean; paths?: string[]; resources: string[] }
  | { ask: "edit"; call: string; path: string; text: string; base64?: string; unsaved?: boolean }
  | { ask: "unsaved"; path: string }
  | { ask: "tool"; call: string; name: string; input: unknown };
