// Defines the methods for writing a prompt: attachments, completion, earlier prompts, and the queue.
import * as z from "zod";
import { Attachment, PromptKind } from "./blocks.ts";
import { CommandName, SlashCommand } from "./commands.ts";
import { Launch, OnHost, PromptFields, PromptText, QueueItem, SessionInfo, SessionRef, Unsent } from "./sessions.ts";

export const Completion = z.object({ word: z.string(), description: z.string().optional() });
export type Completion = z.infer<typeof Completion>;

export const ImageOptions = z.object({
  /** The most pixels that the image's longer side may have. A smaller image is not enlarged. */
  maxPixels: z.int().min(16).max(8000).default(1568),
  format: z.enum(["keep", "png", "jpeg", "webp"]).default("keep"),
  quality: z.int().min(1).max(100).default(85),
});
export type ImageOptions = z.infer<typeof ImageOptions>;

const ItemRef = SessionRef.extend({ item: z.string().min(1) });

export const promptMethods = {
  /**
   * Takes text as a user typed it, and decides what it means. It is `sent` if it is a prompt of any kind; only a `message`
   * takes the attachments along. A `command` is for the client to carry out. With a `warning`, nothing was done, and the
   * client may call again with `force`, which sends the text to the agent.
   */
  "prompts.send": {
    params: SessionRef.extend({ ...PromptFields.shape, text: PromptText, force: z.boolean().default(false) }),
    result: z.discriminatedUnion("outcome", [
      z.object({ outcome: z.literal("sent"), kind: PromptKind, session: SessionInfo }),
      z.object({ outcome: z.literal("command"), name: CommandName, argument: z.string() }),
      z.object({ outcome: z.literal("warning"), warning: z.string() }),
    ]),
  },
  /** Lists the slash commands that `prompts.send` knows. */
  "prompts.commands": { params: z.object({}), result: z.array(SlashCommand) },
  /** Takes an image from `path` or `base64`, and makes it fit for a model. */
  "attachments.add": {
    params: ImageOptions.extend({
      name: z.string(),
      path: z.string().startsWith("/").optional(),
      base64: z.string().optional(),
    }),
    result: Attachment,
  },
  /** Stores an image that `attachments.add` has made on another machine, as it is. Its `blob` is the same here. */
  "attachments.put": { params: z.object({ base64: z.string() }), result: z.object({ blob: z.string() }) },
  /**
   * Lists what could replace the end of `text`, from the UTF-8 byte `start` on. `commands` and `mentions` are extra
   * candidates that the client itself handles.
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
  /** Lists the prompts that were sent in this directory, newest first. */
  "prompts.recent": {
    params: OnHost.extend({ cwd: z.string(), limit: z.int().min(0).default(500) }),
    result: z.array(z.string()),
  },
  /** Removes a prompt from the queue. In every `queue.` method, `item` may be any unique prefix of the prompt's id. */
  "queue.take": { params: ItemRef, result: Unsent },
  /** Lists every queued prompt, with its whole text. */
  "queue.list": { params: SessionRef, result: z.array(QueueItem.extend(Unsent.shape)) },
  /**
   * Begins an edit of a prompt, and returns it. Neither it nor any prompt behind it runs, and no other client can change
   * it, until this client calls `queue.update`, `queue.endEdit`, `queue.take` or `queue.send` for it. If the client leaves
   * instead, the queue is paused.
   */
  "queue.pause": { params: ItemRef, result: Unsent },
  /** Ends an edit and changes nothing. It is no error if there is no such edit. */
  "queue.endEdit": { params: ItemRef, result: z.null() },
  /**
   * Changes a prompt, which keeps its place. A message stays one whatever its new text is, and a command whose text no
   * longer looks like one becomes a message. Without `attachments`, it keeps its own.
   */
  "queue.update": {
    params: ItemRef.extend({
      ...PromptFields.pick({ provided: true, launch: true }).shape,
      text: PromptText,
      attachments: z.array(Attachment).max(20).optional(),
    }),
    result: SessionInfo,
  },
  /** Moves a queued prompt to index `to`, which counts from 0. */
  "queue.move": { params: ItemRef.extend({ to: z.int().min(0) }), result: SessionInfo },
  /** Lets one paused prompt run, or without `item` all of them, in order. It is no error if there is none left to send. */
  "queue.send": { params: ItemRef.partial({ item: true }).extend({ launch: Launch }), result: SessionInfo },
};
