// Shows what `awb doctor` has found, here or on a host.
import { table } from "./output.ts";

export interface Finding {
  name: string;
  ok: boolean;
  /** What was found, or else the cause and the remedy. */
  detail: string;
}

export function findingsTable(findings: Finding[]): string {
  return table(findings.map(({ ok, name, detail }) => [ok ? "✓" : "✗", name, detail]));
}
