// Defines requests, which are the questions on which an agent waits for a person.
import * as z from "zod";
import { Preset } from "./sessions.ts";

/** One of the questions that an agent asks together. With no `options`, it is answered with text alone. */
export const QuestionField = z.object({
  text: z.string(),
  /** A word or two that can head the question. */
  header: z.string().optional(),
  options: z.array(z.object({ label: z.string(), description: z.string().optional() })),
  /** More than one option may be chosen. */
  multiple: z.boolean(),
  /** The user may write an answer of their own, in place of an option or along with one. */
  freeText: z.boolean(),
  required: z.boolean(),
  /** The text has to be a number. */
  numeric: z.boolean().optional(),
});
export type QuestionField = z.infer<typeof QuestionField>;

/** The answer to one question: the labels of the chosen options, and the user's own words. */
export const Reply = z.object({ choices: z.array(z.string()).default([]), text: z.string().optional() });
export type Reply = z.infer<typeof Reply>;

export const Request = z.object({
  id: z.string(),
  session: z.string(),
  /** An `edit` and a `plan` have a proposal, which the user can change and comment on. */
  kind: z.enum(["edit", "command", "read", "tool", "trust", "question", "plan", "host"]),
  title: z.string(),
  /** The command, the tool's arguments, the question's longer text, or the plan as it was proposed. */
  detail: z.string(),
  /** All the arguments that the agent sent with the call, as JSON, if it sent more than the request shows otherwise. */
  input: z.string().optional(),
  /** The folder in which a command will run, if that is not the session's. */
  cwd: z.string().optional(),
  /** For the kind `host`, the host and port to which the command in `detail` is waiting to connect. */
  destination: z.string().optional(),
  /** The other machine on which the session runs. Every path in the request is then a path on that machine. */
  host: z.string().optional(),
  /** Why `host` cannot be reached now, so that the request cannot be answered. It is filled in only in lists. */
  unreachable: z.string().optional(),
  /** The file that an edit or read concerns, with links resolved. For `trust`, the file that names the commands. */
  path: z.string().optional(),
  /**
   * `edit` means that an edit goes to the editor's buffer and not to the disk. `merge` means that it is on the disk
   * already, and conflicts with the buffer.
   */
  buffer: z.enum(["edit", "merge"]).optional(),
  /** True when the user cannot change the proposal, as when it deletes or moves a file. */
  fixed: z.boolean().optional(),
  /** Says why the request deserves a second look. */
  warning: z.string().optional(),
  /** The parts of the call that need consent, each with the reason. */
  reasons: z.array(z.string()).optional(),
  /** The paths outside the project that the call names, with links resolved. */
  outside: z.array(z.string()).optional(),
  /** Says what the sandbox will let the command do. */
  sandbox: z.string().optional(),
  /** What an answer with that scope would allow, in words. A scope that is absent cannot be chosen. */
  offers: z.object({ session: z.string().optional(), project: z.string().optional() }).optional(),
  /** The kind of dialog in which a question is answered. */
  form: z.enum(["select", "confirm", "input", "editor"]).optional(),
  options: z.array(z.string()).optional(),
  /**
   * The questions, when there are several or they offer more than `form` can show. They are answered with `replies`.
   * `detail` then repeats them for clients that do not know this field.
   */
  questions: z.array(QuestionField).optional(),
  /** Why the last answer could not be carried out. */
  problem: z.string().optional(),
  /** The name of the session that asks, or else the first line of its first prompt. */
  sessionTitle: z.string().optional(),
  /** Its place, counted from 1, among the calls of its kind that the agent made in one step. A lone call has none. */
  batch: z.object({ index: z.number(), total: z.number() }).optional(),
  /** The last paragraph that the agent wrote in this turn, as one line of at most 300 characters. */
  lastWords: z.string().optional(),
  at: z.number(),
});
export type Request = z.infer<typeof Request>;

/** A proposed edit as people read it, with LF line ends and no BOM. `before` is null for a new file. */
export const Proposal = z.object({
  before: z.string().nullable(),
  after: z.string(),
  patch: z.string(),
  /** The proposal's revision, which a conflict or another client raises. A text based on an older one is refused. */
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
  /** With the scope `project`, a command pattern to grant instead of those offered. */
  pattern: z.string().optional(),
  note: z.string().optional(),
  lineNotes: z.array(LineNote).default([]),
  /** The user's version of a proposed file. */
  text: z.string().optional(),
  basis: z.number().default(0),
  /** The reply to a question. */
  reply: z.string().optional(),
  /** One reply for each of the request's `questions`, in order. A string is read as labels with commas between them, or else as text. */
  replies: z.array(z.union([Reply, z.string()])).optional(),
  /** With an approved plan, the preset under which it is carried out. */
  preset: Preset.optional(),
});
export type Answer = z.infer<typeof Answer>;

const RequestRef = z.object({ request: z.string().min(1) });

export const requestMethods = {
  /** Lists the pending requests, oldest first. */
  "requests.list": { params: z.object({}), result: z.array(Request) },
  "requests.proposal": { params: RequestRef, result: Proposal },
  /** Replaces a proposal with the user's version. The request stays pending. */
  "requests.revise": {
    params: RequestRef.extend({ text: z.string(), basis: z.number().default(0) }),
    result: z.null(),
  },
  /**
   * Answers a request; the first answer wins. An answer that cannot be carried out fails, and the request stays
   * pending. With `shown`, it also fails unless that text is still the proposal's `after`. With the `digest` of
   * a preview, it fails unless the proposal is still the one that was previewed.
   */
  "requests.answer": {
    params: RequestRef.extend({ ...Answer.shape, shown: z.string().optional(), digest: z.string().optional() }),
    result: Request,
  },
};

export interface RequestNotifications {
  /** Sent when a request opens, and again when a pending one gets a `problem`. */
  "request.opened": Request;
  "request.closed": { id: string; session: string };
  /** An edit, command, rewind or discard changed these files. The paths are absolute, and on `host` if it is set. */
  "files.changed": { session?: string; host?: string; paths: string[] };
}
