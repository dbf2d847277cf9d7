// Defines artifacts, which are what a turn left behind: patches, images and long outputs.
import * as z from "zod";
import { SessionRef } from "./sessions.ts";

export const Artifact = z.object({
  /** The hash of the artifact's content, so it stays valid even after a rewind. */
  id: z.string(),
  kind: z.enum(["patch", "image", "output"]),
  title: z.string(),
  mimeType: z.string(),
  /** For a patch: the folder in which `git apply` takes it. */
  folder: z.string().optional(),
});
export type Artifact = z.infer<typeof Artifact>;

export const artifactMethods = {
  "artifacts.list": { params: SessionRef.extend({ turn: z.int().min(1) }), result: z.array(Artifact) },
  /** Returns an artifact's bytes. `id` may also be an attachment's `blob`. For text, `blobs.get` takes the same id. */
  "artifacts.get": { params: z.object({ id: z.string() }), result: z.object({ base64: z.string() }) },
};
