// Wraps React's JSX runtime, so that no element of the desk shows text in another order than it has.
// A title, a path or a command could otherwise pass for a different one. `jsxImportSource` in tsconfig.json names this file.
import type { ElementType, Key, ReactElement } from "react";
import * as react from "react/jsx-runtime";
import { labelReordering, REORDERING, withMarks } from "../code/invisible.ts";

export { Fragment, type JSX } from "react/jsx-runtime";

type Props = Record<string, unknown>;

const reorders = (value: unknown): value is string => typeof value === "string" && REORDERING.test(value);

function marked(type: ElementType, props: Props): Props {
  if (typeof type !== "string" && type !== react.Fragment) return props;
  const { children, title } = props;
  if (reorders(title)) return marked(type, { ...props, title: labelReordering(title) });
  if (Array.isArray(children) ? !children.some(reorders) : !reorders(children)) return props;
  const mark = (child: unknown) =>
    !reorders(child) ? child : type === "option" ? labelReordering(child) : withMarks(child, "reordering");
  return { ...props, children: Array.isArray(children) ? children.map(mark) : mark(children) };
}

export const jsx = (type: ElementType, props: Props, key?: Key): ReactElement =>
  react.jsx(type, marked(type, props), key);
export const jsxs = (type: ElementType, props: Props, key?: Key): ReactElement =>
  react.jsxs(type, marked(type, props), key);
