import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { Button, type ButtonProps } from "./button.tsx";

interface Props extends ButtonProps {
  icon: LucideIcon;
  label: string;
}

export function IconButton({ icon: Icon, label, className = "", ...rest }: Props): ReactNode {
  return (
    <Button className={`icon ${className}`} aria-label={label} title={label} {...rest}>
      <Icon />
    </Button>
  );
}
