import { Copy } from "lucide-react";
import type { ReactNode } from "react";
import { notify } from "../state/notices.ts";
import { IconButton } from "./icon-button.tsx";

export async function copy(text: string): Promise<void> {
  await navigator.clipboard.writeText(text);
  notify("Copied.");
}

export function CopyButton({ label, text }: { label: string; text: string }): ReactNode {
  return <IconButton icon={Copy} className="copy" label={label} onClick={() => copy(text)} />;
}
