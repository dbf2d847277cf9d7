// Holds the limits that clients check too, before they read or send that much.

export const MAX_MESSAGE_BYTES = 64 * 2 ** 20;
export const MAX_IMAGE_BYTES = 40 * 2 ** 20;

/** A file of more than this many bytes is neither edited nor copied. */
export const MAX_EDIT_BYTES = 16 * 2 ** 20;
export const MAX_PROMPT_CHARACTERS = 2_000_000;
export const MAX_QUEUED_PROMPTS = 200;

/** Of a longer output of a command, only this much of the start and then its end are kept. */
export const MAX_OUTPUT_CHARACTERS = 1_000_000;

export const MAX_ATTEMPTS = 20;
export const MAX_RACE_ENTRIES = 8;

/** A person needs about this long to notice that the screen has changed. It also outlasts the delay of key repeat. */
export const KEY_REST_MS = 700;

/** How long a list waits for what only a host can tell, such as its matches for a search. */
export const HOST_ANSWER_MS = 2000;
