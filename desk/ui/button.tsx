// A button that is busy for as long as the promise that its `onClick` returns.
import type { ComponentProps, MouseEvent, ReactNode } from "react";
import { type Action, useAction } from "./action.tsx";
import { coolDown, useCoolingDown } from "./cooldown.ts";

export interface ButtonProps extends Omit<ComponentProps<"button">, "onClick"> {
  onClick?(event: MouseEvent<HTMLButtonElement>): unknown;
  /** Quick clicks each count, as on a "Next" button. Otherwise a double click runs one action. */
  repeats?: boolean;
  /** The action removes or moves a row. After a click, no button of this kind takes another for a moment. */
  shifts?: boolean;
  /** The keys that do the same, such as `Ctrl Enter`. They are shown on the button. */
  keys?: string;
  /** The button shows the state of this action instead of its own, as a form's submit button does. */
  action?: Action;
}

/** It is shared by all buttons, because the first click's action may put another button under the pointer. */
let lastClickStartedAction = false;
addEventListener(
  "click",
  ({ detail }) => {
    if (detail <= 1) lastClickStartedAction = false;
  },
  true,
);

/** It uses `aria-disabled`, because a button that becomes `disabled` loses the focus. */
export function Button({
  onClick,
  repeats,
  shifts,
  keys,
  action,
  disabled,
  children,
  ...rest
}: ButtonProps): ReactNode {
  const own = useAction();
  const { isBusy, isBlocked, run } = action ?? own;
  const isWaiting = useCoolingDown((isCoolingDown) => isCoolingDown && shifts);
  function act(event: MouseEvent<HTMLButtonElement>): unknown {
    const result = onClick?.(event);
    if (!shifts || event.detail === 0) return result;
    coolDown();
    return result instanceof Promise ? result.finally(coolDown) : result;
  }
  function click(event: MouseEvent<HTMLButtonElement>): void {
    if (disabled || isBlocked || isWaiting || (lastClickStartedAction && !repeats)) event.preventDefault();
    else lastClickStartedAction = rest.type === "submit" || run(() => act(event)) !== undefined;
  }
  return (
    <button
      type="button"
      aria-busy={isBusy || undefined}
      aria-disabled={disabled || isBlocked || isWaiting || undefined}
      onClick={click}
      onKeyDown={(event) => event.repeat && event.key === "Enter" && !repeats && event.preventDefault()}
      aria-keyshortcuts={keys?.replace("Ctrl", "Control").replaceAll(" ", "+")}
      {...rest}
    >
      {children}
      {keys && (
        <span className="keys" aria-hidden="true">
          {keys}
        </span>
      )}
    </button>
  );
}
