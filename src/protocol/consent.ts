// Standing consent: presets, grants, the roots that they apply to, and the log of decisions.
import * as z from "zod";
import { Preset, SessionInfo, SessionRef } from "./sessions.ts";

export const Grant = z.object({
  id: z.string(),
  scope: z.enum(["session", "project"]),
  session: z.string().optional(),
  /** The roots that it holds for, the primary first. */
  roots: z.array(z.string()),
  /** `write`, `shell`, `network`, `trust`, `distrust`, or one of `command:` `network:` `read:` `write:` `tool:` and its subject. */
  rule: z.string(),
  /** The rule in words. */
  allows: z.string(),
  at: z.number(),
});
export type Grant = z.infer<typeof Grant>;

export const Decision = z.object({
  session: z.string(),
  subject: z.string(),
  /** `closed` was never answered. `changed` is a change of the preset, the grants or the roots. */
  outcome: z.enum(["allowed", "denied", "closed", "changed"]),
  /** What decided, when no one was asked. */
  rule: z.string().optional(),
  /** Who decided, as the client named itself. */
  client: z.string().optional(),
  at: z.number(),
});
export type Decision = z.infer<typeof Decision>;

const Folder = z.string().startsWith("/", "the path must be absolute");

export const consentMethods = {
  /** Holds from the next call on. */
  "consent.preset": { params: SessionRef.extend({ preset: Preset }), result: SessionInfo },
  /** Those that apply to `session`; else those of projects and sessions in `cwd`; else all. */
  "grants.list": {
    params: z.object({ session: z.string().optional(), cwd: Folder.optional() }),
    result: z.array(Grant),
  },
  /** Allows a command pattern in the project of `session`, or else in `cwd`. */
  "grants.add": {
    params: z.object({ pattern: z.string(), cwd: Folder, session: z.string().optional() }),
    result: Grant,
  },
  "grants.revoke": { params: z.object({ grant: z.string().min(1) }), result: Grant },
  /** The last `limit`, oldest first: of `session`, else of the sessions in `cwd`, else of all. */
  "decisions.list": {
    params: z.object({ session: z.string().optional(), cwd: Folder.optional(), limit: z.int().min(1).default(200) }),
    result: z.array(Decision),
  },
  /** These four work between turns, and revoke the session's grants. */
  "roots.add": { params: SessionRef.extend({ path: Folder }), result: SessionInfo },
  "roots.remove": { params: SessionRef.extend({ path: Folder }), result: SessionInfo },
  /** Only until the session has history. */
  "roots.primary": { params: SessionRef.extend({ path: Folder }), result: SessionInfo },
  /** Tells where an unavailable root is now. */
  "roots.relocate": { params: SessionRef.extend({ path: Folder, to: Folder }), result: SessionInfo },
  /** A new session with the same conversation and roots, or with another primary root. It has no grants of its own. */
  "sessions.fork": { params: SessionRef.extend({ primary: Folder.optional() }), result: SessionInfo },
};
