import type { ReactNode } from "react";

interface Props {
  checked: boolean;
  disabled?: boolean;
  change(checked: boolean): void;
  children: ReactNode;
}

export function Checkbox({ checked, disabled, change, children }: Props): ReactNode {
  return (
    <label className="check">
      <input type="checkbox" checked={checked} disabled={disabled} onChange={() => change(!checked)} />
      {children}
    </label>
  );
}
