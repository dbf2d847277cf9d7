// What a turn left behind: patches, images and long outputs.
import * as z from "zod";
import { SessionRef } from "./sessions.ts";

export const Artifact = z.object({
  /** The hash of its content, so it holds for good, through rewinds too. */
  id: z.string(),
  kind: z.enum(["patch", "image", "output"]),
  title: z.string(),
  mimeType: z.string(),
});
export type Artifact = z.infer<typeof Artifact>;

export const artifactMethods = {
  "artifacts.list": { params: SessionRef.extend({ turn: z.int().min(1) }), result: z.array(Artifact) },
  /** Also takes the `blob` of an attachment. For text, `blobs.get` takes the same id. */
  "artifacts.get": { params: z.object({ id: z.string() }), result: z.object({ base64: z.string() }) },
};
