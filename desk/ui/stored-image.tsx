import type { ReactNode } from "react";
import { useCall } from "../daemon/use-call.ts";

/** As an image, even an SVG runs no script and loads nothing. */
export function StoredImage({ id, mimeType, label }: { id: string; mimeType: string; label: string }): ReactNode {
  const { data } = useCall("artifacts.get", { id });
  return data && <img className="stored" src={`data:${mimeType};base64,${data.base64}`} alt={label} />;
}
