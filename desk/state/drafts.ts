// What is being written for each session.
import type { Attachment } from "../../src/protocol/blocks.ts";
import { showLane } from "./lanes.ts";
import { Stored } from "./stored.ts";
import { updateWork, works } from "./tabs.ts";

export interface Draft {
  text: string;
  attachments: Attachment[];
}

export const drafts = new Stored<Draft>("draft", { text: "", attachments: [] });

/** Adds to the draft, and puts the cursor there. Nothing is sent. */
export function addToDraft(session: string, text: string, attachments: Attachment[] = []): void {
  const draft = drafts.get(session);
  const joined = [draft.text.trimEnd(), text].filter(Boolean).join("\n\n");
  drafts.set({ text: joined, attachments: [...draft.attachments, ...attachments] }, session);
  if (works.get(session).mode === "expanded") updateWork(session, { mode: "shown" });
  showLane("conversation", true);
}
