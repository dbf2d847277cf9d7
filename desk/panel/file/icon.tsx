// Chooses a file's icon and colour from its name.
import {
  Braces,
  CodeXml,
  Database,
  File,
  FileBraces,
  FileCode,
  FileCog,
  FileImage,
  FileTerminal,
  FileText,
  FileType,
  type LucideIcon,
  Moon,
  Palette,
} from "lucide-react";
import type { ReactNode } from "react";

const KINDS: [name: RegExp, icon: LucideIcon, style: string][] = [
  [/\.[cm]?tsx?$/i, FileType, "Function"],
  [/\.[cm]?jsx?$/i, FileBraces, "Constant"],
  [/\.(html|xml|vue|svelte)$/i, CodeXml, "Removed"],
  [/\.(lua|vim)$/i, Moon, "Function"],
  [/\.sql$/i, Database, "Constant"],
  [/\.py$/i, FileCode, "String"],
  [/\.(rs|zig|swift)$/i, FileCode, "Constant"],
  [/\.(rb|java)$/i, FileCode, "Removed"],
  [/\.(kt|php|cs)$/i, FileCode, "Keyword"],
  [/\.go$/i, FileCode, "Property"],
  [/\.([ch]|cc|[ch]pp)$/i, FileCode, "Function"],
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
