// Decides which destinations a granted host covers. Nothing here looks up a name or makes a connection.
import ipaddr from "ipaddr.js";
import { type Destination, HOST_GROUPS, splitPort } from "../../protocol/network-hosts.ts";

/** The spellings of the user's own loopback. A grant of one is a grant of all. */
export const LOOPBACK_HOSTS: string[] = ["localhost", "127.0.0.1", "[::1]"];

export type AddressKind = "public" | "loopback" | "link-local" | "private";

export const withoutBrackets = (host: string): string => host.replace(/^\[(.*)\]$/, "$1");

/** Whether `granted`, as `normalHost` spells it, names this destination. */
export function covers(granted: string, destination: Destination): boolean {
  if (granted.startsWith("@")) return (HOST_GROUPS[granted.slice(1)] ?? []).some((each) => covers(each, destination));
  const { host, port = destination.port } = splitPort(granted);
  if (port !== destination.port) return false;
  if (host.startsWith("*.")) return destination.host.endsWith(host.slice(1));
  return host === destination.host || [host, destination.host].every((each) => LOOPBACK_HOSTS.includes(each));
}

/** Says where an IP address leads. `own` lists this machine's addresses, which count as private even if they are routable. */
export function kindOfAddress(address: string, own: string[] = []): AddressKind {
  const parsed = ipaddr.process(withoutBrackets(address));
  const range = parsed.range();
  // On a network with only IPv6, an IPv4 host is reached at an address that ends with its own.
  if (range === "rfc6052") return kindOfAddress(parsed.toByteArray().slice(12).join("."), own);
  if (range === "loopback" || range === "unspecified") return "loopback";
  if (range === "linkLocal") return "link-local";
  const isOwn = own.some((each) => ipaddr.process(each).toString() === parsed.toString());
  const isRouted = parsed.kind() === "ipv4" || parsed.match(ipaddr.parseCIDR("2000::/3"));
  return range === "unicast" && isRouted && !isOwn ? "public" : "private";
}

/**
 * Returns those of a name's addresses to which a connection may go, once the name itself is allowed. An address that is
 * not public has to be granted in its own right, so whoever controls a name cannot point it at the user's network.
 */
export function usableAddresses(
  addresses: string[],
  isGranted: (address: string) => boolean,
  own: string[] = [],
): string[] {
  return addresses.filter((address) => kindOfAddress(address, own) === "public" || isGranted(address));
}
