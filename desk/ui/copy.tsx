import { Copy } from "lucide-react";
import type { ReactNode } from "react";
import { IconButton } from "./icon-button.tsx";
import { notify } from "./toasts.tsx";

export async function copy(text: string): Promise<void> {
  await navigator.clipboard.writeText(text);
  notify("Copied.");
}

export function CopyButton({ label, text }: { label: string; text: string }): ReactNode {
  return <IconButton icon={Copy} className="copy" label={label} onClick={() => copy(text)} />;
}
