import type { ReactNode } from "react";
import { useCall } from "../daemon/use-call.ts";

/** Shows an image from the daemon's store. Inside an `img`, even an SVG runs no script and loads nothing. */
export function StoredImage({ id, mimeType, label }: { id: string; mimeType: string; label: string }): ReactNode {
  const { data } = useCall("artifacts.get", { id });
  return data && <img className="stored" src={`data:${mimeType};base64,${data.base64}`} alt={label} />;
}
