// The images that go with a prompt: adding them from files, and listing them.
import { X } from "lucide-react";
import type { ReactNode } from "react";
import type { Attachment } from "../../src/protocol/blocks.ts";
import { MAX_IMAGE_BYTES } from "../../src/protocol/limits.ts";
import { formatBytes } from "../../src/protocol/wording.ts";
import { call } from "../daemon/connection.ts";
import { attachToDraft, without } from "../state/drafts.ts";
import { IconButton } from "../ui/icon-button.tsx";
import { StoredImage } from "../ui/stored-image.tsx";

const uploads = new Set<Promise<void>>();

function base64Of(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(",")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

async function upload(session: string, file: File): Promise<void> {
  if (file.size > MAX_IMAGE_BYTES)
    throw new Error(`Cannot attach ${file.name}: it is over the limit of ${formatBytes(MAX_IMAGE_BYTES)}.`);
  attachToDraft(session, [await call("attachments.add", { name: file.name, base64: await base64Of(file) })]);
}

export function attachFiles(session: string, files: FileList | null): void {
  for (const file of files ?? []) {
    const uploading: Promise<void> = upload(session, file).finally(() => uploads.delete(uploading));
    uploads.add(uploading);
  }
}

/** Resolves once the images that are on their way are in their drafts, and rejects if one cannot be attached. */
export const whenAttached = (): Promise<unknown> => Promise.all(uploads);

export function Attachments({ all, change }: { all: Attachment[]; change(left: Attachment[]): void }): ReactNode {
  return all.map((each) => (
    <span key={each.blob} className="chip attachment">
      <StoredImage id={each.blob} mimeType={each.mimeType} label="" />
      <span className="clip">{each.label}</span>
      <IconButton shifts icon={X} label={`Remove ${each.label}`} onClick={() => change(without(all, [each]))} />
    </span>
  ));
}
