// Runs inside a bench's pi, and tells the daemon which session file it is on.
import { writeFileSync } from "node:fs";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

export default function tellSession(pi: ExtensionAPI): void {
  const record = process.env.AWB_PI_RECORD;
  if (record) pi.on("session_start", (_, ctx) => writeFileSync(record, ctx.sessionManager.getSessionFile() ?? ""));
}
