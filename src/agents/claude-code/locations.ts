// Where Claude Code keeps transcripts, and which one a running Claude Code is writing.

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

/** Nothing until Claude Code has written it. */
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
    return undefined; // It is being written, or has just gone.
  }
}

/** A process id alone proves nothing, since ids are used again. */
export function recordUnder(folder: string, ancestor: number): ProcessRecord | undefined {
  const [only, ...others] = namesIn(join(folder, "sessions")).flatMap((name) => {
    const record = /^\d+\.json$/.test(name) ? readRecord(join(folder, "sessions", name)) : undefined;
    if (!record || name !== `${record.pid}.json`) return [];
    return startToken(record.pid) === record.procStart && descendsFrom(record.pid, ancestor) ? record : [];
  });
  return others.length === 0 ? only : undefined;
}
