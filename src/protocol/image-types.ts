// Tells which files are shown as pictures.

const TYPES = new Map([
  ["png", "image/png"],
  ["jpg", "image/jpeg"],
  ["jpeg", "image/jpeg"],
  ["gif", "image/gif"],
  ["webp", "image/webp"],
  ["avif", "image/avif"],
  ["bmp", "image/bmp"],
  ["ico", "image/x-icon"],
  ["svg", "image/svg+xml"],
]);

/** Returns the media type that a file's name stands for, or nothing if it is not an image's name. */
export function imageTypeOf(path: string): string | undefined {
  return TYPES.get(/\.(\w+)$/.exec(path)?.[1]?.toLowerCase() ?? "");
}

export function extensionOf(mimeType: string): string | undefined {
  return [...TYPES].find(([, type]) => type === mimeType)?.[0];
}
