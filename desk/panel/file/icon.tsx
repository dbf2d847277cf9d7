import {
  Braces,
  File,
  FileCode,
  FileCog,
  FileImage,
  FileTerminal,
  FileText,
  type LucideIcon,
  Palette,
} from "lucide-react";
import type { ReactNode } from "react";

const KINDS: [name: RegExp, icon: LucideIcon, style: string][] = [
  [
    /\.([cm]?[jt]sx?|lua|py|rb|rs|go|c|h|cc|cpp|java|kt|swift|php|cs|zig|vim|sql|html|vue|svelte)$/i,
    FileCode,
    "Function",
  ],
  [/\.json[c5l]?$/i, Braces, "Constant"],
  [/\.(md|markdown|txt|rst|org)$/i, FileText, "Property"],
  [/\.(png|jpe?g|gif|webp|svg|ico)$/i, FileImage, "Keyword"],
  [/\.(sh|bash|zsh|fish)$/i, FileTerminal, "String"],
  [/\.(s?css|less)$/i, Palette, "Keyword"],
  [/\.(ya?ml|toml|ini|lock)$|\/\.[^/]*$|(Make|Docker)file$/i, FileCog, "Comment"],
];

export function FileIcon({ path }: { path: string }): ReactNode {
  const [, Icon = File, style = "Comment"] = KINDS.find(([name]) => name.test(path)) ?? [];
  return <Icon className={`is-${style}`} />;
}
