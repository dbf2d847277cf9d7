// Runs a world's daemon as an ordinary user, to whom root's files really are somebody else's.
import { execFileSync } from "node:child_process";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { upwards } from "../../src/platform/paths.ts";
import { put, ROOT } from "./scratch.ts";

const ID = 4242;

/**
 * Returns the words that run a program as an ordinary user. When the tests run as root, that is a made-up user, to whom
 * this gives all of the world's files as they are now.
 */
export function asOrdinaryUser(world): string[] {
  if (process.getuid() !== 0) return ["env"];
  const passwd = put(
    join(world.root, "passwd"),
    `root:x:0:0::/root:/bin/sh\ntester:x:${ID}:${ID}::${world.home}:/bin/sh\n`,
  );
  execFileSync("chown", ["-R", `${ID}:${ID}`, world.root]);
  // The checkout and the programs may lie under a folder that only root can enter, so its subfolders are mounted anew.
  const above = [ROOT, ...world.env.PATH.split(":")].filter((path) => path.startsWith("/")).flatMap(upwards);
  const closed = [...new Set(above)].filter(
    (path) => ((statSync(path, { throwIfNoEntry: false })?.mode ?? 1) & 1) === 0,
  );
  const opened = closed.flatMap((folder) => [
    ...["--tmpfs", folder],
    ...readdirSync(folder)
      .map((name) => join(folder, name))
      .filter((path) => above.includes(path))
      .flatMap((path) => ["--bind", path, path]),
  ]);
  return [
    ...["bwrap", "--dev-bind", "/", "/", ...opened, "--ro-bind", passwd, "/etc/passwd", "--cap-add", "ALL"],
    ...["setpriv", `--reuid=${ID}`, `--regid=${ID}`, "--clear-groups", "--inh-caps=-all"],
  ];
}
