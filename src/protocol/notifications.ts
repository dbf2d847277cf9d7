// Defines how the user is told that a session needs them, has finished or has failed.
import * as z from "zod";

/** Where a client stands, from which the daemon decides who tells the user what. */
export const Presence = z.object({
  /** Whether the client's window has the keyboard. */
  focused: z.boolean(),
  /** The sessions on the client's screen. While it is focused, nothing is announced about them. */
  shown: z.array(z.string()).default([]),
  /** The sessions of which the client itself tells the user while it is focused, on its screen or not. */
  open: z.array(z.string()).default([]),
  /** How the client can raise a notification: through its terminal, or as a browser does. */
  channel: z.enum(["osc9", "osc777", "auto", "browser"]).optional(),
});
export type Presence = z.infer<typeof Presence>;

/** A notification for the screen. One that stands for several sessions has no `session`. */
export interface Banner {
  title: string;
  body: string;
  session?: string;
}

export const notificationMethods = {
  /** Replaces the client's presence, which lasts as long as its connection. */
  "presence.set": { params: Presence, result: z.null() },
};

export interface PresenceNotifications {
  /** Sent to the one client that is to raise a notification. A terminal's client writes `sequence` to it. */
  "presence.notify": Banner & { sequence?: string };
}
