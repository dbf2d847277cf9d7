// Finds the files that ssh needs in a sandbox and that hold no secret, and makes the copies that stand in for some.
import { globSync, readFileSync, realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import { isFile, namesIn, orNothing, tryStat } from "../platform/disk.ts";
import { withHome } from "../platform/paths.ts";

const SYSTEM_CONFIG = "/etc/ssh/ssh_config";
const PUBLIC_NAME = /^(known_hosts.*|allowed_signers|.*\.pub)$/;

/** Lists the user's and the system's config files, with all that they include. */
export function sshConfigFiles(home: string): string[] {
  const found = new Set<string>();
  function visit(path: string, base: string): void {
    if (found.has(path) || !isFile(path)) return;
    found.add(path);
    const text = orNothing(() => readFileSync(path, "utf8")) ?? "";
    for (const [, words = ""] of text.matchAll(/^[ \t]*include[ \t=]+([^#\n]*)/gim)) {
      for (const [word, quoted] of words.matchAll(/"([^"]*)"|\S+/g)) {
        for (const included of globSync(resolve(base, withHome(quoted ?? word, home)))) visit(included, base);
      }
    }
  }
  visit(join(home, ".ssh/config"), join(home, ".ssh"));
  visit(SYSTEM_CONFIG, "/etc/ssh");
  return [...found];
}

/** Lists the public keys and the known hosts in `~/.ssh`. */
export function sshPublicFiles(home: string): string[] {
  const folder = join(home, ".ssh");
  return namesIn(folder)
    .filter((name) => PUBLIC_NAME.test(name))
    .map((name) => join(folder, name))
    .filter(isFile);
}

function copyOf(path: string, more = ""): Record<string, string> {
  return orNothing(() => ({ [realpathSync(path)]: readFileSync(path, "utf8") + more })) ?? {};
}

/** Returns copies of root's config files. In a sandbox they seem to belong to nobody, and ssh then refuses to run. */
export function ownedSshConfig(home: string): Record<string, string> {
  if (process.getuid?.() === 0) return {};
  const roots = sshConfigFiles(home).filter((path) => tryStat(realpathSync(path))?.uid === 0);
  return Object.assign({}, ...roots.map((path) => copyOf(path)));
}

/** Returns a copy of the system's config that ends with a proxy, so a proxy of the user's own still comes first. */
export function sshConfigWithProxy(command: string): Record<string, string> {
  return copyOf(SYSTEM_CONFIG, `\nHost *\n  ProxyCommand ${command}\n`);
}
