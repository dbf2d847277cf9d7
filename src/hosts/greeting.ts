// Defines the line with which `awb stdio` begins, and the heartbeat that both ends of a link keep afterwards.
import * as z from "zod";

/** Whatever comes before this mark was printed by a login script. The greeting follows it, as one line of JSON. */
export const GREETING_MARK = "\nawb-link ";
/** This changes only if frames change in a way that an older end cannot ignore. */
export const LINK_FORMAT = 1;

export const Welcome = z.object({
  format: z.number(),
  version: z.string().regex(/^[\w.+-]{1,40}$/),
  /** Differs for each start of the host's daemon. */
  instance: z.string().max(100),
  methods: z.array(z.string()),
  home: z.string().startsWith("/").max(4096).default("/"),
});
export type Welcome = z.infer<typeof Welcome>;

export const Greeting = z.union([Welcome, z.object({ error: z.string() })]);
export type Greeting = z.infer<typeof Greeting>;

/** The exit code of `awb stdio` when the host's daemon was stopped on purpose, and so should not be started unasked. */
export const STOPPED_EXIT_CODE = 75;

/** Logging in and starting a daemon may take this much longer than an answer may. */
export const START_SECONDS = 10;

const BEATS_IN_A_TIMEOUT = 5;

/**
 * Calls `beat` regularly, and `silent` once `heard` has not been called for `timeoutMs`. It counts beats and does not
 * read the clock, so the time for which this process was itself asleep or busy is not held against the other end.
 */
export function keepHeartbeat(timeoutMs: number, on: { beat(): void; silent(): void }) {
  let missed = 0;
  const timer = setInterval(
    () => (++missed > BEATS_IN_A_TIMEOUT ? on.silent() : on.beat()),
    timeoutMs / BEATS_IN_A_TIMEOUT,
  );
  return {
    heard(): void {
      missed = 0;
    },
    stop: (): void => clearInterval(timer),
  };
}
