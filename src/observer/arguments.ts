// Reads a paused call's arguments out of the caller's memory, and resolves its paths as the caller would.
import { constants, lstatSync, readlinkSync, realpathSync } from "node:fs";
import type { PathArguments } from "./filter.ts";
import { addressOf, lastError, libc } from "./libc.ts";
import type { PausedCall } from "./listener.ts";

const AT_FDCWD = -100;
const PATH_MAX = 4096;
/** How many bytes of a path argument are read at the first and the second try. Most paths fit the first. */
const NAME_LENGTHS = [256, PATH_MAX];
const MAX_LINKS = 40;
/** arm64 programs may keep a tag in a pointer's top byte. */
const ADDRESS_BITS = (1n << 56n) - 1n;
/** Claude Code names the files that it edits through a descriptor of their folder. */
const OWN_DESCRIPTOR = /^\/(?:dev|proc\/(?:self|thread-self))\/(fd\/\d+|cwd)(?=\/|$)/;

const STANDARD_STREAMS = new Map(["in", "out", "err"].map((name, number) => [`/dev/std${name}`, `/dev/fd/${number}`]));

const memory = Buffer.alloc(PATH_MAX);
/** Holds two `iovec`s, each an address and a length: our own, and then the paused thread's. */
const ranges = new BigUint64Array(Buffer.alloc(32).buffer);
ranges.set([addressOf(memory), BigInt(PATH_MAX)]);
const [local, remote] = [addressOf(ranges), addressOf(ranges) + 16n];

/** Caches the last /proc link that was read, because both names of a rename usually start at the same folder. */
let lastLink: { call: PausedCall; entry: string; target: string } | undefined;
/** Briefly caches the last resolved folder, because a command that changes many files names it again and again. */
let lastFolder: { given: string; real: string; until: number } | undefined;
const FOLDER_MEMORY_MS = 5;

/** Clears the cached folder. Call this before any system call that may change where a folder's name leads. */
export function forgetFolder(): void {
  lastFolder = undefined;
}

function realFolder(given: string): string {
  const now = performance.now();
  if (lastFolder?.given !== given || now > lastFolder.until)
    lastFolder = { given, real: realpathSync.native(given), until: now + FOLDER_MEMORY_MS };
  return lastFolder.real;
}

/** Thrown when the paused process forbids reading its memory, as programs that hold keys do. */
export class HiddenMemory extends Error {}

/** Copies a paused thread's memory to the start of our `memory` buffer, and returns how many bytes were copied. */
function copyFromThread(thread: number, address: bigint, length: number): number {
  ranges[2] = address & ADDRESS_BITS;
  ranges[3] = BigInt(length);
  const count: number = libc.readMemory(thread, local, 1, remote, 1, 0);
  if (count < 0 && lastError() === "EPERM") throw new HiddenMemory();
  return Math.max(0, count);
}

/** Reads a thread's memory. The result is shorter where that memory ends, and is overwritten by the next read. */
export function readMemory(thread: number, address: bigint, length: number): Buffer {
  return memory.subarray(0, copyFromThread(thread, address, length));
}

export function flagsOf({ thread, syscall: { action, flags, flagsAt }, args }: PausedCall): number {
  if (flags !== undefined) return Number(BigInt.asIntN(32, args[flags] as bigint));
  if (flagsAt === undefined) return action === "open" ? constants.O_WRONLY | constants.O_CREAT : 0;
  const bytes = readMemory(thread, args[flagsAt] as bigint, 4);
  return bytes.length === 4 ? bytes.readInt32LE() : 0;
}

/** Reads a path argument exactly as the caller gave it. */
export function nameOf({ thread, args }: PausedCall, { name }: PathArguments): string {
  if (name === undefined) return "";
  for (const length of NAME_LENGTHS) {
    const count = copyFromThread(thread, args[name] as bigint, length);
    const end = memory.indexOf(0);
    if (end >= 0 && end < count) return memory.toString("utf8", 0, end);
  }
  return "";
}

/** Makes a path argument absolute, without yet resolving its links. */
export function absolute(call: PausedCall, { folder }: PathArguments, name: string): string {
  const { thread, args } = call;
  function link(entry: string): string {
    if (lastLink?.call !== call || lastLink.entry !== entry)
      lastLink = { call, entry, target: readlinkSync(`/proc/${thread}/${entry}`) };
    return lastLink.target;
  }
  if (name.startsWith("/"))
    return (STANDARD_STREAMS.get(name) ?? name).replace(OWN_DESCRIPTOR, (_, entry) => link(entry));
  const descriptor = folder === undefined ? AT_FDCWD : Number(BigInt.asIntN(32, args[folder] as bigint));
  const base = link(descriptor === AT_FDCWD ? "cwd" : `fd/${descriptor}`);
  return name ? `${base}/${name}` : base;
}

/**
 * Resolves the links in the folders of `path`, and with `follow` also in its last name, whose target need not exist.
 * Returns undefined for a device or a pipe. Throws if a folder is missing, in which case the call fails too.
 */
export function resolved(path: string, follow: boolean): string | undefined {
  for (let [links, current] = [0, path]; links < MAX_LINKS; links++) {
    if (!current.startsWith("/") || /^\/(proc|sys|dev(?!\/shm))\//.test(current)) return undefined;
    const trimmed = current.endsWith("/") ? current.replace(/(?<=.)\/+$/, "") : current;
    const slash = trimmed.lastIndexOf("/");
    const folder = realFolder(trimmed.slice(0, slash + 1));
    const real = `${folder === "/" ? "" : folder}${trimmed.slice(slash)}`;
    if (!follow || !lstatSync(real, { throwIfNoEntry: false })?.isSymbolicLink()) return real;
    const target = readlinkSync(real);
    current = target.startsWith("/") ? target : `${folder}/${target}`;
  }
  return undefined;
}
