// Reads Linux's table of TCP sockets, and finds the processes that hold them.
import { readlinkSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { namesIn, orNothing } from "../../platform/disk.ts";
import { allPids, statOf } from "../../platform/procfs.ts";
import { inSlices } from "../../platform/slices.ts";

const LISTENING = "0A";

export interface TcpSocket {
  /** The loopback address at which the socket can be reached. One that is bound to another interface has none. */
  host: string | undefined;
  port: number;
  isListening: boolean;
  /** What `/proc/PID/fd/N` links to for this socket. */
  link: string;
}

/** The table gives an address in hexadecimal, with the bytes of each 32-bit word reversed. */
function loopbackOf(hex: string): string | undefined {
  if (/^0{32}$|^0{24}01000000$/.test(hex)) return "::1";
  if (hex === "00000000") return "127.0.0.1";
  const ipv4 = /^(?:0{16}FFFF0000)?(\w{6}7F)$/.exec(hex)?.[1];
  return ipv4 && Buffer.from(ipv4, "hex").reverse().join(".");
}

/** Lists the TCP sockets of the network that these processes share. It is read through the first that still lives. */
export async function tcpSocketsAround(...pids: number[]): Promise<TcpSocket[]> {
  const [pid, ...others] = pids;
  if (pid === undefined) return [];
  const read = (name: string) => readFile(`/proc/${pid}/net/${name}`, "latin1").catch(() => "");
  const rows = (await Promise.all([read("tcp"), read("tcp6")])).join("");
  if (!statOf(pid)) return tcpSocketsAround(...others);
  return [...rows.matchAll(/^ *\d+: (\w+):(\w+) \S+ (\w+)(?: +\S+){5} +(\d+)/gm)].map(
    ([, address = "", port = "", state, inode]) => ({
      host: loopbackOf(address),
      port: Number.parseInt(port, 16),
      isListening: state === LISTENING,
      link: `socket:[${inode}]`,
    }),
  );
}

/** Returns what each of a process's descriptors links to. */
export function descriptorLinksOf(pid: number): string[] {
  return namesIn(`/proc/${pid}/fd`).flatMap((name) => orNothing(() => readlinkSync(`/proc/${pid}/fd/${name}`)) ?? []);
}

/** Lists the processes in the network namespace with this identity. */
export async function processesIn(identity: string): Promise<number[]> {
  const members: number[] = [];
  await inSlices(allPids(), (pid) => {
    if (orNothing(() => readlinkSync(`/proc/${pid}/ns/net`)) === identity) members.push(pid);
  });
  return members;
}

/** Lists the ports on which other programs than the daemon answer on the user's loopback. */
export async function portsOfOthers(): Promise<number[]> {
  const sockets = await tcpSocketsAround(process.pid);
  const own = new Set(descriptorLinksOf(process.pid));
  const isOnLoopback = ({ host = "" }: TcpSocket) => ["127.0.0.1", "::1"].includes(host);
  return sockets
    .filter((each) => each.isListening && isOnLoopback(each) && !own.has(each.link))
    .map(({ port }) => port);
}
