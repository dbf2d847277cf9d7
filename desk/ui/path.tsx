import type { ReactNode } from "react";

/** Where it does not fit, its folders give way before its name. */
export function Path({ path }: { path: string }): ReactNode {
  const cut = path.lastIndexOf("/", path.length - 2) + 1;
  return (
    <code className="fitted" title={path}>
      <span className="clip">{path.slice(0, cut)}</span>
      <span className="clip">{path.slice(cut)}</span>
    </code>
  );
}
