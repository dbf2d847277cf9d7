// How our extension inside pi reaches the daemon: as an `input` dialog of pi's RPC with a reserved title.
// A question then arrives in order with pi's events, ends with an abort, and needs no credential
// that a shell command could inherit.

export const GATE_TITLE = "agent-workbench:gate";

/** Registered by the extension, so that the daemon can tell that it has loaded. With an entry's id, it goes there with a summary. */
export const GATE_COMMAND = "agent-workbench-gate";

/** Sent as JSON in the dialog's placeholder. The reply is a `Verdict` as JSON; for a briefing, with a `Briefing` in it. */
export type GateQuestion =
  | { ask: "briefing" }
  | { ask: "steering" }
  // `isOwn`: the tool is pi's or ours, and not another extension's of the same name.
  | { ask: "permit"; call: string; name: string; input: unknown; isOwn: boolean; paths?: string[]; resources: string[] }
  | { ask: "edit"; call: string; path: string; text: string; base64?: string; unsaved?: boolean }
  | { ask: "unsaved"; path: string }
  | { ask: "tool"; call: string; name: string; input: unknown };
