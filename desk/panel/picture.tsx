// Shows an image file as a picture, with its size.
import { type ReactNode, useState } from "react";
import { formatBytes } from "../../src/protocol/wording.ts";

interface Props {
  base64: string;
  mimeType: string;
  label: string;
  /** A word such as "Before", which leads the caption. */
  heading?: string;
}

const decodedLength = (base64: string) =>
  (base64.length * 3) / 4 - (base64.endsWith("==") ? 2 : base64.endsWith("=") ? 1 : 0);

/** The picture is always an `img` element, in which an SVG runs no script and loads nothing. */
export function Picture({ base64, mimeType, label, heading }: Props): ReactNode {
  const [loaded, setLoaded] = useState<{ base64: string; size?: string }>();
  const result = loaded?.base64 === base64 ? loaded : undefined;
  // For an SVG that states no size, the browser makes one up.
  const pixels = mimeType !== "image/svg+xml" && result?.size;
  return (
    <figure className="picture">
      <figcaption className="clip">
        <small>{[heading, pixels, formatBytes(decodedLength(base64))].filter(Boolean).join(" · ")}</small>
      </figcaption>
      {result && !result.size ? (
        <p className="banner warning">This file is not a picture that the browser can show.</p>
      ) : (
        <img
          className="stored"
          src={`data:${mimeType};base64,${base64}`}
          alt={label}
          onLoad={({ currentTarget: image }) =>
            setLoaded({ base64, size: `${image.naturalWidth} × ${image.naturalHeight}` })
          }
          onError={() => setLoaded({ base64 })}
        />
      )}
    </figure>
  );
}
