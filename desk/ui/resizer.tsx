import type { ReactNode } from "react";

const STEP = 24;

interface Props {
  label: string;
  width: number;
  limits: [least: number, most: number];
  /** The lane that is resized is on this side of the window. */
  side: "left" | "right";
  resize(width: number): void;
}

export function Resizer({ label, width, limits: [least, most], side, resize }: Props): ReactNode {
  const set = (wanted: number) => resize(Math.round(Math.max(least, Math.min(most, wanted))));
  const growing = side === "left" ? "ArrowRight" : "ArrowLeft";
  return (
    <hr
      className={`resizer ${side}`}
      tabIndex={0}
      aria-label={label}
      aria-orientation="vertical"
      aria-valuenow={width}
      aria-valuemin={least}
      aria-valuemax={most}
      onPointerDown={(event) => {
        event.preventDefault();
        event.currentTarget.setPointerCapture(event.pointerId);
      }}
      onPointerMove={({ currentTarget, pointerId, clientX }) =>
        currentTarget.hasPointerCapture(pointerId) && set(side === "left" ? clientX : innerWidth - clientX)
      }
      onKeyDown={({ key }) => /^Arrow(Left|Right)$/.test(key) && set(width + (key === growing ? STEP : -STEP))}
    />
  );
}
