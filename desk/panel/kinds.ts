// Gives each kind of tab its label and icon.
import { FileDiff, Files, Globe, type LucideIcon, Package, ScrollText, SquareTerminal, Trophy } from "lucide-react";
import type { TabKind } from "../state/tabs.ts";

export const TAB_KINDS: Record<TabKind, { label: string; icon: LucideIcon }> = {
  file: { label: "File", icon: Files },
  review: { label: "Review", icon: FileDiff },
  terminal: { label: "Terminal", icon: SquareTerminal },
  browser: { label: "Browser", icon: Globe },
  console: { label: "Console", icon: ScrollText },
  artifacts: { label: "Artifacts", icon: Package },
  race: { label: "Race", icon: Trophy },
};
