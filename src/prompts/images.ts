// Makes an image fit for a model before it is sent: one that a provider refuses would fail every later turn too.

import { readFile, stat } from "node:fs/promises";
import { causeOf } from "../changes/files.ts";
import type { Attachment } from "../protocol/blocks.ts";
import { Refusal } from "../protocol/errors.ts";
import { MAX_IMAGE_BYTES } from "../protocol/limits.ts";
import type { ImageOptions } from "../protocol/prompts.ts";
import { formatBytes } from "../protocol/wording.ts";
import type { Database } from "../store/database.ts";
import { keepForDraft } from "../store/erasure.ts";

/** An image of this size stays, as base64, under the 5 MB that the strictest providers take. */
const MAX_OUTPUT_BYTES = 3.5 * 2 ** 20;
const KEPT_FORMATS = { png: "png", jpeg: "jpeg", webp: "webp", gif: "png", tiff: "png", heif: "jpeg" } as const;

export async function readImage(path: string): Promise<Buffer> {
  try {
    const found = await stat(path);
    if (!found.isFile()) throw new Refusal("it is not a file");
    if (found.size > MAX_IMAGE_BYTES) throw new Refusal(`it is over the limit of ${formatBytes(MAX_IMAGE_BYTES)}`);
    return await readFile(path);
  } catch (error) {
    throw new Refusal(`Cannot attach ${path}: ${causeOf(error)}.`);
  }
}

export async function storeImage(
  db: Database,
  name: string,
  bytes: Buffer,
  options: ImageOptions,
): Promise<Attachment> {
  const { default: sharp } = await import("sharp");
  sharp.cache(false);
  const { maxPixels, quality } = options;
  const encode = (format: "png" | "jpeg" | "webp") => {
    const fitted = sharp(bytes).autoOrient().resize(maxPixels, maxPixels, { fit: "inside", withoutEnlargement: true });
    const image = format === "jpeg" ? fitted.flatten({ background: "white" }) : fitted;
    return image.toFormat(format, format === "png" ? {} : { quality }).toBuffer({ resolveWithObject: true });
  };
  try {
    if (bytes.length === 0) throw new Refusal("the file is empty");
    const kept = KEPT_FORMATS[(await sharp(bytes).metadata()).format as keyof typeof KEPT_FORMATS];
    if (!kept) throw new Refusal("it is not a PNG, JPEG, WebP, GIF, TIFF or AVIF image");
    const first = await encode(options.format === "keep" ? kept : options.format);
    const { data, info } = first.data.length > MAX_OUTPUT_BYTES ? await encode("jpeg") : first;
    if (data.length > MAX_OUTPUT_BYTES)
      throw new Refusal(`it stays over ${formatBytes(MAX_OUTPUT_BYTES)} at that size`);
    const label = `${name} ${info.width}×${info.height}, ${formatBytes(data.length)}`;
    return { blob: keepForDraft(db, data), mimeType: `image/${info.format}`, label };
  } catch (error) {
    throw new Refusal(`Cannot attach ${name}: ${causeOf(error).replace(/^Input buffer/, "it")}.`);
  }
}

/** Throws if an image has left the store. A draft can outlive the deleted session that owned its image. */
export function requireStored(db: Database, { blob, label }: Attachment): void {
  if (!db.get("SELECT 1 FROM blobs WHERE hash = ?", blob))
    throw new Refusal(`The image ${label} is no longer stored. Attach it again.`);
}
