import type { ReactNode } from "react";
import { Button } from "./button.tsx";

interface Props {
  text: string;
  /** Moves what was written to the prompt. `forget` is called only once this has succeeded. */
  keep(): Promise<void>;
  forget(): void;
}

/** Offers to keep what the user wrote for something that has gone away meanwhile. */
export function Leftover({ text, keep, forget }: Props): ReactNode {
  return (
    <div className="banner warning bar wrap leftover">
      <span>{text}</span>
      <Button shifts onClick={() => keep().then(forget)}>
        Move it to the prompt
      </Button>
      <Button shifts onClick={forget}>
        Drop it
      </Button>
    </div>
  );
}
