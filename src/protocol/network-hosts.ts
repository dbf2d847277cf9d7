// Defines how a host is written in a grant, and the groups of hosts that one name stands for.
import { Refusal } from "./errors.ts";

/** The hosts from which each package manager downloads. A grant names a group as `@npm`. */
export const HOST_GROUPS: Record<string, string[]> = {
  npm: ["registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com"],
  pypi: ["pypi.org", "files.pythonhosted.org"],
  crates: ["crates.io", "index.crates.io", "static.crates.io"],
  go: ["proxy.golang.org", "sum.golang.org"],
  rubygems: ["rubygems.org", "index.rubygems.org"],
  maven: ["repo.maven.apache.org", "repo1.maven.org"],
  github: ["github.com", "api.github.com", "codeload.github.com", "*.githubusercontent.com"],
};

export const HOST_GROUP_NAMES: string[] = Object.keys(HOST_GROUPS).map((name) => `@${name}`);

/** A host as `normalHostName` spells it, with a port. */
export interface Destination {
  host: string;
  port: number;
}

/** Spells a name or address as a URL does: in lower case, in ASCII, with IPv6 in brackets. It gives undefined for anything else. */
export function normalHostName(text: string): string | undefined {
  const bracketed = text.includes(":") && !text.startsWith("[") ? `[${text}]` : text;
  if (/[/\\?#@\s]/.test(text) || !URL.canParse(`http://${bracketed}:1`)) return undefined;
  const name = new URL(`http://${bracketed}:1`).hostname.replace(/\.$/, "");
  return /^(\[.+\]|[\w-]+(\.[\w-]+)*)$/.test(name) ? name : undefined;
}

/** Splits `example.com:443` or `[::1]:80` at the port. A host with no port stands for all of its ports. */
export function splitPort(text: string): { host: string; port?: number } {
  const [, host = text, port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(text) ?? [];
  return { host, port: port === undefined ? undefined : Number(port) };
}

/** Returns the one spelling of a host that the user typed: a name, `*.name` or address, each with an optional port, or a group. */
export function normalHost(typed: string): string {
  const text = typed.trim();
  const group = `@${text.replace(/^@/, "")}`;
  if (HOST_GROUP_NAMES.includes(group)) return group;
  const { host, port } = splitPort(text);
  const wildcard = host.startsWith("*.") ? "*." : "";
  const name = normalHostName(host.slice(wildcard.length));
  const isAddress = /^\[|^[\d.]+$/.test(name ?? "");
  if (!name || (wildcard && isAddress) || port === 0 || Number(port) > 65535) {
    const forms = "example.com, *.example.com or localhost:5432";
    throw new Refusal(`"${typed}" is not a host. Write one like ${forms}, or a group: ${HOST_GROUP_NAMES.join(", ")}.`);
  }
  return `${wildcard}${name}${port ? `:${port}` : ""}`;
}
