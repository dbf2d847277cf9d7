// Limits that a client checks too, before it reads or sends that much.

export const MAX_IMAGE_BYTES = 40 * 2 ** 20;
