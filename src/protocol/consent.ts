// Defines standing consent: presets, grants, the roots that they apply to, and the log of decisions.
import * as z from "zod";
import { Launch, NetworkHost, Preset, SessionInfo, SessionRef } from "./sessions.ts";

export const Grant = z.object({
  id: z.string(),
  scope: z.enum(["session", "project"]),
  session: z.string().optional(),
  /** The roots that the grant holds for, with the primary root first. */
  roots: z.array(z.string()),
  /**
   * One of `write`, `shell`, `network`, `trust` and `distrust`; or a subject after one of the prefixes `commands:`, `no-commands:`, `command:`,
   * `network:`, `host:`, `read:`, `write:` and `tool:`.
   */
  rule: z.string(),
  /** What the rule allows, in words for the user. */
  allows: z.string(),
  at: z.number(),
});
export type Grant = z.infer<typeof Grant>;

export const Decision = z.object({
  session: z.string(),
  subject: z.string(),
  /** `closed` means that the request was never answered. `changed` records a change of the preset, grants or roots. */
  outcome: z.enum(["allowed", "denied", "closed", "changed"]),
  /** The rule that decided, when nobody was asked. */
  rule: z.string().optional(),
  /** The name that the deciding client gave itself. */
  client: z.string().optional(),
  at: z.number(),
});
export type Decision = z.infer<typeof Decision>;

const Folder = z.string().startsWith("/", "the path must be absolute");

export const consentMethods = {
  /** Sets a session's preset, which applies from the next tool call on. */
  "consent.preset": { params: SessionRef.extend({ preset: Preset }), result: SessionInfo },
  /** Lists the grants that apply to `session`; or else those of projects and sessions in `cwd`; or else all. */
  "grants.list": {
    params: z.object({ session: z.string().optional(), cwd: Folder.optional() }),
    result: z.array(Grant),
  },
  /** Allows one of a command `pattern`, a `host` and a `credential` in the project of `session`, or else in `cwd`. */
  "grants.add": {
    params: z.object({
      pattern: z.string().optional(),
      host: NetworkHost.optional(),
      credential: z.string().optional(),
      cwd: Folder,
      session: z.string().optional(),
    }),
    result: Grant,
  },
  "grants.revoke": { params: z.object({ grant: z.string().min(1) }), result: Grant },
  /** Lists the last `limit` decisions, oldest first: of `session`, or else of the sessions in `cwd`, or else of all. */
  "decisions.list": {
    params: z.object({ session: z.string().optional(), cwd: Folder.optional(), limit: z.int().min(1).default(200) }),
    result: z.array(Decision),
  },
  /** Adds a root. Every `roots.` method works only between turns, and revokes the session's grants. */
  "roots.add": { params: SessionRef.extend({ path: Folder }), result: SessionInfo },
  "roots.remove": { params: SessionRef.extend({ path: Folder }), result: SessionInfo },
  /** Changes the primary root. It is refused once the session has history. */
  "roots.primary": { params: SessionRef.extend({ path: Folder }), result: SessionInfo },
  /** Tells the daemon where an unavailable root has moved to. */
  "roots.relocate": { params: SessionRef.extend({ path: Folder, to: Folder }), result: SessionInfo },
  /** Creates a session with the same conversation and roots, or with another primary root. Grants are not copied. */
  "sessions.fork": {
    params: SessionRef.extend({ primary: Folder.optional(), launch: Launch.optional() }),
    result: SessionInfo,
  },
};
