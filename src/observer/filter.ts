// Lists the system calls that we intercept, and builds the seccomp program that does so.
import { constants } from "node:fs";
import { constants as system } from "node:os";

export type Action = "open" | "truncate" | "chmod" | "rename" | "remove" | "link" | "execute" | "listen" | "ring";

/**
 * The indexes of the arguments that name a file. With no `folder`, the name starts at the working directory. With no
 * `name`, the file is the descriptor's own.
 */
export interface PathArguments {
  folder?: number;
  name?: number;
}

export interface Syscall {
  x64: number;
  arm64?: number;
  action: Action;
  paths: PathArguments[];
  /** The index of the argument that holds the flags. */
  flags?: number;
  /** The index of the argument that points at the flags. */
  flagsAt?: number;
}

const plain = (name: number) => ({ name });
const at = (folder: number) => ({ folder, name: folder + 1 });

const SYSCALLS: Record<string, Syscall> = {
  openat: { x64: 257, arm64: 56, action: "open", paths: [at(0)], flags: 2 },
  open: { x64: 2, action: "open", paths: [plain(0)], flags: 1 },
  openat2: { x64: 437, arm64: 437, action: "open", paths: [at(0)], flagsAt: 2 },
  creat: { x64: 85, action: "open", paths: [plain(0)] },
  truncate: { x64: 76, arm64: 45, action: "truncate", paths: [plain(0)] },
  chmod: { x64: 90, action: "chmod", paths: [plain(0)] },
  fchmod: { x64: 91, arm64: 52, action: "chmod", paths: [{ folder: 0 }] },
  fchmodat: { x64: 268, arm64: 53, action: "chmod", paths: [at(0)] },
  fchmodat2: { x64: 452, arm64: 452, action: "chmod", paths: [at(0)] },
  rename: { x64: 82, action: "rename", paths: [plain(0), plain(1)] },
  renameat: { x64: 264, arm64: 38, action: "rename", paths: [at(0), at(2)] },
  renameat2: { x64: 316, arm64: 276, action: "rename", paths: [at(0), at(2)], flags: 4 },
  unlink: { x64: 87, action: "remove", paths: [plain(0)] },
  unlinkat: { x64: 263, arm64: 35, action: "remove", paths: [at(0)] },
  link: { x64: 86, action: "link", paths: [plain(1)] },
  linkat: { x64: 265, arm64: 37, action: "link", paths: [at(2)] },
  symlink: { x64: 88, action: "link", paths: [plain(1)] },
  symlinkat: { x64: 266, arm64: 36, action: "link", paths: [at(1)] },
  execve: { x64: 59, arm64: 221, action: "execute", paths: [plain(0)] },
  seccomp: { x64: 317, arm64: 277, action: "listen", paths: [], flags: 1 },
  io_uring_setup: { x64: 425, arm64: 425, action: "ring", paths: [] },
};

export type Architecture = "x64" | "arm64";
const AUDIT_ARCH = { x64: 0xc000003e, arm64: 0xc00000b7 };

export const WRITING = constants.O_WRONLY | constants.O_RDWR | constants.O_CREAT | constants.O_TRUNC;
export const NEW_LISTENER = 8;

export const seccompNumber = (architecture: Architecture): number => SYSCALLS.seccomp?.[architecture] as number;

export function syscallsByNumber(architecture: Architecture): Map<number, Syscall> {
  return new Map(
    Object.values(SYSCALLS).flatMap((call) => (call[architecture] === undefined ? [] : [[call[architecture], call]])),
  );
}

/** Builds the filter as classic BPF. Calls of other architectures, such as those of 32-bit programs, pass unseen. */
export function filterProgram(architecture: Architecture): Buffer {
  type Instruction = [code: number, ifTrue: number, ifFalse: number, value: number];
  const load = (offset: number): Instruction => [0x20, 0, 0, offset];
  const skipUnlessEqual = (value: number, count: number): Instruction => [0x15, 0, count, value];
  const skipUnlessAnyBit = (bits: number, count: number): Instruction => [0x45, 0, count, bits];
  const allow: Instruction = [0x06, 0, 0, 0x7fff0000];
  const notify: Instruction = [0x06, 0, 0, 0x7fc00000];
  // An io_uring would write with no system call. Programs do without one when the kernel seems to lack it.
  const unavailable: Instruction = [0x06, 0, 0, 0x50000 | system.errno.ENOSYS];

  const checks = [...syscallsByNumber(architecture)].flatMap(([number, { action, flags }]) => {
    const bits = action === "open" ? WRITING : action === "listen" ? NEW_LISTENER : 0;
    const body =
      bits && flags !== undefined
        ? [load(16 + 8 * flags), skipUnlessAnyBit(bits, 1), notify, allow]
        : [action === "ring" ? unavailable : notify];
    return [skipUnlessEqual(number, body.length), ...body];
  });
  const instructions = [
    load(4),
    skipUnlessEqual(AUDIT_ARCH[architecture], checks.length + 1),
    load(0),
    ...checks,
    allow,
  ];

  const program = Buffer.alloc(8 * instructions.length);
  for (const [index, [code, ifTrue, ifFalse, value]] of instructions.entries()) {
    program.writeUInt16LE(code, 8 * index);
    program.set([ifTrue, ifFalse], 8 * index + 2);
    program.writeUInt32LE(value, 8 * index + 4);
  }
  return program;
}
