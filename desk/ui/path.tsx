import type { ReactNode } from "react";

/** Shows a path. If there is no room, the folders are shortened before the file's name is. */
export function Path({ path }: { path: string }): ReactNode {
  const cut = path.lastIndexOf("/", path.length - 2) + 1;
  return (
    <code className="fitted" title={path}>
      <span className="clip">{path.slice(0, cut)}</span>
      <span className="clip">{path.slice(cut)}</span>
    </code>
  );
}
