// Requests: what an agent waits on a person for.
import * as z from "zod";

export const Request = z.object({
  id: z.string(),
  session: z.string(),
  kind: z.enum(["edit", "command", "read", "tool", "trust", "question"]),
  title: z.string(),
  /** The command, the tool's arguments, or the question's longer text. */
  detail: z.string(),
  /** For an edit or read: the file, with links resolved. */
  path: z.string().optional(),
  /** For an edit: it goes to the editor's buffer, and not to the disk. With `merge`, it is on the disk already. */
  buffer: z.enum(["edit", "merge"]).optional(),
  /** For an edit: the agent writes it itself, so the proposal cannot be changed. */
  fixed: z.boolean().optional(),
  /** Why this deserves a second look. */
  warning: z.string().optional(),
  /** The parts that make it ask, each with why. */
  reasons: z.array(z.string()).optional(),
  /** The paths outside the project that it names, with links resolved. */
  outside: z.array(z.string()).optional(),
  /** What the sandbox will let it do. */
  sandbox: z.string().optional(),
  /** What an answer with that scope would allow, in words. A scope that is absent cannot be chosen. */
  offers: z.object({ session: z.string().optional(), project: z.string().optional() }).optional(),
  /** For a question: how it is answered. */
  form: z.enum(["select", "confirm", "input", "editor"]).optional(),
  options: z.array(z.string()).optional(),
  /** Why the last answer could not be carried out. */
  problem: z.string().optional(),
  at: z.number(),
});
export type Request = z.infer<typeof Request>;

/** A proposed edit as people read it: LF line ends and no BOM. `before` is null for a new file. */
export const Proposal = z.object({
  before: z.string().nullable(),
  after: z.string(),
  patch: z.string(),
  /** Goes up when a conflict or another client changes it. A text made from an older one is refused. */
  basis: z.number(),
});
export type Proposal = z.infer<typeof Proposal>;

export const LineNote = z.object({
  side: z.enum(["before", "after"]).default("after"),
  first: z.int().min(1),
  last: z.int().min(1),
  text: z.string(),
});
export type LineNote = z.infer<typeof LineNote>;

export const Answer = z.object({
  allow: z.boolean(),
  scope: z.enum(["once", "session", "project"]).default("once"),
  /** For the project: a command pattern in place of those offered. */
  pattern: z.string().optional(),
  note: z.string().optional(),
  lineNotes: z.array(LineNote).default([]),
  /** The user's version of a proposed file. */
  text: z.string().optional(),
  basis: z.number().default(0),
  /** For a question. */
  reply: z.string().optional(),
});
export type Answer = z.infer<typeof Answer>;

const RequestRef = z.object({ request: z.string().min(1) });

export const requestMethods = {
  /** Pending requests, oldest first. */
  "requests.list": { params: z.object({}), result: z.array(Request) },
  "requests.proposal": { params: RequestRef, result: Proposal },
  /** Replaces a proposal with the user's version. It stays pending. */
  "requests.revise": {
    params: RequestRef.extend({ text: z.string(), basis: z.number().default(0) }),
    result: z.null(),
  },
  /** The first answer wins. One that cannot be carried out fails, and the request stays pending.
   * With `shown`, it also fails unless that is still the proposal's `after`. */
  "requests.answer": { params: RequestRef.extend({ ...Answer.shape, shown: z.string().optional() }), result: Request },
};

export interface RequestNotifications {
  /** Also sent again when a pending request gets a `problem`. */
  "request.opened": Request;
  "request.closed": { id: string; session: string };
  /** An edit, command, rewind or discard changed these files. The paths are absolute. */
  "files.changed": { session?: string; paths: string[] };
}
