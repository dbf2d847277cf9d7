// Finds Claude Code's transcripts, and the one that a running Claude Code is writing.

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { namesIn } from "../../platform/disk.ts";
import { descendsFrom, startToken } from "../../platform/process-identity.ts";

const ProcessRecord = z.object({
  pid: z.int().positive(),
  sessionId: z.string(),
  procStart: z.string(),
  status: z.string().optional(),
});
export type ProcessRecord = z.infer<typeof ProcessRecord>;

export function claudeFolder(env: Record<string, string | undefined>): string {
  return env.CLAUDE_CONFIG_DIR || join(env.HOME ?? "/", ".claude");
}

/** Returns the path of a session's transcript, or undefined until Claude Code has written it. */
export function findTranscript(folder: string, session: string): string | undefined {
  const projects = join(folder, "projects");
  if (!/^[\w-]+$/.test(session)) return undefined;
  return namesIn(projects)
    .map((project) => join(projects, project, `${session}.jsonl`))
    .find((file) => existsSync(file));
}

function readRecord(file: string): ProcessRecord | undefined {
  try {
    return ProcessRecord.parse(JSON.parse(readFileSync(file, "utf8")));
  } catch {
    return undefined; // The file is being written, or has just been removed.
  }
}

/**
 * Returns the record of the Claude Code that descends from process `ancestor`, if there is exactly one. Start times are
 * compared too, because process ids are reused.
 */
export function recordUnder(folder: string, ancestor: number): ProcessRecord | undefined {
  const [only, ...others] = namesIn(join(folder, "sessions")).flatMap((name) => {
    const record = /^\d+\.json$/.test(name) ? readRecord(join(folder, "sessions", name)) : undefined;
    if (!record || name !== `${record.pid}.json`) return [];
    return startToken(record.pid) === record.procStart && descendsFrom(record.pid, ancestor) ? record : [];
  });
  return others.length === 0 ? only : undefined;
}
