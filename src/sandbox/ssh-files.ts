// Finds the files that ssh needs in a sandbox and that hold no secret.
import { globSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { isFile, namesIn, orNothing } from "../platform/disk.ts";
import { withHome } from "../platform/paths.ts";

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
  visit("/etc/ssh/ssh_config", "/etc/ssh");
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
