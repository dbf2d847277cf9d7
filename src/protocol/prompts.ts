// Writing a prompt: attachments, completion, earlier prompts, and the queue.
import * as z from "zod";
import { Attachment } from "./blocks.ts";
import { Launch, SessionRef, Unsent } from "./sessions.ts";

export const Completion = z.object({ word: z.string(), description: z.string().optional() });
export type Completion = z.infer<typeof Completion>;

export const ImageOptions = z.object({
  /** Of the longer side. Nothing is enlarged. */
  maxPixels: z.int().min(16).max(8000).default(1568),
  format: z.enum(["keep", "png", "jpeg", "webp"]).default("keep"),
  quality: z.int().min(1).max(100).default(85),
});
export type ImageOptions = z.infer<typeof ImageOptions>;

export const promptMethods = {
  /** Takes an image from `path` or `base64`, and makes it fit for a model. */
  "attachments.add": {
    params: ImageOptions.extend({
      name: z.string(),
      path: z.string().startsWith("/").optional(),
      base64: z.string().optional(),
    }),
    result: Attachment,
  },
  /**
   * What could replace the end of `text` from the UTF-8 byte `start` on.
   * `commands` and `mentions` are those that the client itself handles.
   */
  "prompts.complete": {
    params: SessionRef.extend({
      text: z.string(),
      commands: z.array(Completion).default([]),
      mentions: z.array(Completion).default([]),
      launch: Launch,
    }),
    result: z.object({ start: z.number(), items: z.array(Completion) }),
  },
  /** Sent in this directory, newest first. */
  "prompts.recent": {
    params: z.object({ cwd: z.string(), limit: z.int().min(0).default(500) }),
    result: z.array(z.string()),
  },
  /** Takes a prompt out of the queue, to be edited or dropped. */
  "queue.take": { params: SessionRef.extend({ item: z.string() }), result: Unsent },
};
