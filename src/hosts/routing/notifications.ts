// Lists the notifications that a host may send to a client, each with its schema. Every other one is dropped.
import * as z from "zod";
import { Splice } from "../../protocol/history.ts";
import type { Notifications } from "../../protocol/methods.ts";
import { ReviewState } from "../../protocol/review.ts";
import { BlockBatch, PromptText } from "../../protocol/sessions.ts";
import { Playhead } from "../../protocol/timeline.ts";
import { WorksheetInfo, WorksheetSplice } from "../../protocol/worksheet.ts";

const OfSession = z.object({ session: z.string() });
const OfTerminal = z.object({ terminal: z.string() });

export const FROM_HOSTS = {
  "blocks.changed": BlockBatch,
  "history.changed": OfSession.extend({ splices: z.array(Splice).min(1) }),
  "history.searched": OfSession.extend({ fold: z.string(), tool: z.string() }),
  "review.changed": ReviewState,
  "timeline.changed": Playhead,
  "worksheet.changed": z.object({ worksheet: WorksheetInfo, splices: z.array(WorksheetSplice) }),
  "worksheet.ended": z.object({ worksheet: z.string() }),
  "terminal.output": OfTerminal.extend({ data: z.string() }),
  "terminal.exited": OfTerminal.extend({ status: z.number() }),
  "files.touched": z.object({ key: z.string() }),
  "files.changed": OfSession.partial().extend({ host: z.string().optional(), paths: z.array(z.string()) }),
  "prompt.suggested": OfSession.extend({ text: PromptText }),
  "worktree.output": OfSession.extend({ text: z.string() }),
  "work.progress": z.object({ text: z.string().max(1000).optional() }),
} satisfies { [N in keyof Notifications]?: z.ZodType<Notifications[N]> };

/** A notification's name with its parameters, which a `switch` on the name tells apart. */
export type HostNotification = {
  [N in keyof typeof FROM_HOSTS]: [name: N, params: Notifications[N]];
}[keyof typeof FROM_HOSTS];
