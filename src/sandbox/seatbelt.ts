// Turns a confinement into a profile for macOS's sandbox-exec. Of the rules that match, the last counts.
import { type Confinement, layersOf, type Mode } from "./confinement.ts";

const BASE = `(version 1)
(allow default)
(deny file-write* network* appleevent-send lsopen job-creation signal)
(allow signal (target same-sandbox))
(allow file-write* (literal "/dev/null") (literal "/dev/tty") (literal "/dev/dtracehelper") (subpath "/dev/fd"))`;

const NETWORK = `(allow network* (local ip) (remote ip))
(allow network-outbound (literal "/private/var/run/mDNSResponder"))`;

const RULES: Record<Mode, string> = {
  visible: "allow file-read*",
  writable: "allow file-read* file-write*",
  cache: "allow file-read*",
  readOnly: "deny file-write*",
  hidden: "deny file-read-data file-write*",
};

export function seatbeltCommand(program: string, confinement: Confinement): string[] {
  const rules = [
    ...[...layersOf(confinement)].map(([path, mode]) => [path, RULES[mode]]),
    ...[confinement.temp, ...confinement.sockets].map((path) => [path, "allow network*"]),
  ];
  // Paths go in as parameters, so that none can be read as part of the profile.
  const profile = rules.map(([, rule], index) => `(${rule} (subpath (param "P${index}")))`);
  return [
    program,
    ...rules.flatMap(([path], index) => ["-D", `P${index}=${path}`]),
    ...["-p", [BASE, ...(confinement.network ? [NETWORK] : []), ...profile].join("\n"), "--"],
  ];
}
