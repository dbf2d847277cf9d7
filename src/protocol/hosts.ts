// Defines the other machines whose daemons this one reaches.
import * as z from "zod";

export const HostName = z
  .string()
  .regex(/^[a-z\d][\w.-]{0,39}$/i, "a host's name is up to 40 letters, digits, dots, dashes and underscores");

export const HostInfo = z.object({
  name: z.string(),
  /** The ssh destination or the command through which the host is reached, for display. */
  through: z.string(),
  /** A host is `connecting` only during the first attempt. It stays `down` while further attempts are made. */
  state: z.enum(["connecting", "up", "down"]),
  /** Why the host is down and what to do about it, in whole sentences on one line. */
  problem: z.string().optional(),
  /** The version of the host's daemon, once it has been reached. */
  version: z.string().optional(),
  /** The user's home folder there, once it has been reached. */
  home: z.string().optional(),
});
export type HostInfo = z.infer<typeof HostInfo>;

export const hostMethods = {
  /** Lists the hosts of the config, without waiting for any of them. */
  "hosts.list": { params: z.object({}), result: z.array(HostInfo) },
  /** Tries at once to reach a host that is not up, and answers with its state after that attempt. */
  "hosts.connect": { params: z.object({ host: z.string() }), result: HostInfo },
};

export interface HostNotifications {
  /** A host was added or removed, or its state changed. */
  "hosts.changed": { hosts: HostInfo[] };
}
