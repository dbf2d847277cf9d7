import { Fragment, type ReactNode } from "react";
import { CloseFooter } from "./dialog.tsx";

/** The content of a dialog that only informs: terms with their values, and a button to close it. */
export function Facts({ rows }: { rows: [term: string, value: string][] }): ReactNode {
  return (
    <>
      <dl className="facts">
        {rows.map(([term, value]) => (
          <Fragment key={term}>
            <dt>{term}</dt>
            <dd>{value}</dd>
          </Fragment>
        ))}
      </dl>
      <CloseFooter />
    </>
  );
}
