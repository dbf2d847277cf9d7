// Takes the seccomp filter, starts the agent under it, and passes the paused calls to and from the kernel.
//
// A filter binds one thread and whatever that thread starts. The daemon gives this process a thread pool of one, so all
// `async` calls here run on the same thread, which takes the filter. The main thread stays free to write copies.
import { existsSync, readFileSync } from "node:fs";
import { release } from "node:os";
import { getSystemErrorName } from "node:util";
import {
  type Architecture,
  filterProgram,
  NEW_LISTENER,
  type Syscall,
  seccompNumber,
  syscallsByNumber,
} from "./filter.ts";
import { addressOf, lastError, libc } from "./libc.ts";

const [SET_MODE_FILTER, SPEC_ALLOW, WAIT_KILLABLE_RECV] = [1, 4, 32];
const [PR_SET_NO_NEW_PRIVS, PR_SET_CHILD_SUBREAPER] = [38, 36];
const [RECEIVE, SEND, ADD_DESCRIPTOR, SET_FLAGS] = [0xc0502100, 0xc0182101, 0x40182103, 0x40082104];
const [CONTINUE, SYNC_WAKE_UP, AT_THIS_NUMBER] = [1, 1, 1];
const SPAWN_SETS_DEFAULT_SIGNALS = 4;
/** Where a paused call's arguments lie in the kernel's request, counted in 64-bit words. */
const ARGUMENT_WORDS = [4, 5, 6, 7, 8];
const YAMA = "/proc/sys/kernel/yama/ptrace_scope";

/** A system call that the kernel has paused until we answer. */
export interface PausedCall {
  id: bigint;
  thread: number;
  number: number;
  syscall: Syscall;
  args: bigint[];
}

/** Runs a libc function on the filtered thread, and resolves with its result and the name of any error. */
function onFilteredThread(call: typeof libc.syscall, ...args: unknown[]): Promise<[number, string | undefined]> {
  return new Promise((resolve, reject) =>
    call.async(...args, (error: Error | null, result: number) =>
      error ? reject(error) : resolve([result, result < 0 ? lastError() : undefined]),
    ),
  );
}

export class Listener {
  readonly descriptor: number;
  /** Whether setuid programs lose their rights under the filter. They do unless we are root. */
  readonly dropsPrivileges: boolean;
  readonly #syscalls = syscallsByNumber(process.arch as Architecture);
  readonly #request = Buffer.alloc(80);
  readonly #reply = Buffer.alloc(24);
  // These views are made once, because making one costs as much as the system call that fills it.
  readonly #requestWords = new BigUint64Array(this.#request.buffer);
  readonly #replyWords = new BigInt64Array(this.#reply.buffer);
  readonly #requestAddress = addressOf(this.#request);
  readonly #replyAddress = addressOf(this.#reply);

  private constructor(descriptor: number, dropsPrivileges: boolean) {
    this.descriptor = descriptor;
    this.dropsPrivileges = dropsPrivileges;
    // Synchronous wake-up halves the cost of a call. Kernels before 6.6 refuse the flag, and work without it.
    libc.ioctl(descriptor, SET_FLAGS, SYNC_WAKE_UP);
  }

  /** Installs the filter. It throws with the reason if this system does not allow observation. */
  static async open(): Promise<Listener> {
    const { arch } = process;
    if (arch !== "x64" && arch !== "arm64") throw new Error(`${arch} processors are not supported`);
    const [major = 0, minor = 0] = release()
      .split(".")
      .map((part) => Number.parseInt(part, 10));
    if (major < 5 || (major === 5 && minor < 9)) throw new Error("Linux is older than 5.9");
    const scope = existsSync(YAMA) ? Number(readFileSync(YAMA, "utf8")) : 0;
    if (scope > (process.getuid?.() === 0 ? 2 : 1)) throw new Error(`kernel.yama.ptrace_scope is ${scope}`);
    if (!existsSync("/proc/thread-self/children"))
      throw new Error("this kernel does not list the children of a process");
    // Only an ancestor may read a process's memory, so orphans have to become our children.
    libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);

    const program = filterProgram(arch);
    const header = Buffer.alloc(16);
    header.writeUInt16LE(program.length / 8);
    header.writeBigUInt64LE(addressOf(program), 8);
    let [flags, dropsPrivileges] = [NEW_LISTENER | SPEC_ALLOW | WAIT_KILLABLE_RECV, false];
    for (;;) {
      const args = [seccompNumber(arch), SET_MODE_FILTER, flags, addressOf(header)];
      const [descriptor, error] = await onFilteredThread(libc.syscall, ...args);
      if (!error) return new Listener(descriptor, dropsPrivileges);
      if (error === "EINVAL" && flags & WAIT_KILLABLE_RECV) {
        flags &= ~WAIT_KILLABLE_RECV;
      } else if (error === "EACCES" && !dropsPrivileges) {
        dropsPrivileges = true;
        await onFilteredThread(libc.prctl, PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
      } else if (error === "EBUSY") {
        throw new Error("another program already intercepts this process's system calls");
      } else {
        throw new Error(`the system refused a seccomp filter (${error})`);
      }
    }
  }

  /** Starts the agent and resolves with its pid. Its `execve` is paused too, so calls must be answered meanwhile. */
  async spawn(words: string[], cwd: string, env: NodeJS.ProcessEnv): Promise<number> {
    process.chdir(cwd);
    const [pid, actions, attributes] = [Buffer.alloc(4), Buffer.alloc(256), Buffer.alloc(1024)];
    libc.spawnActionsInit(actions);
    // Node marks the standard streams to be closed by `execve`, and a `dup2` onto the same number clears the mark.
    for (const descriptor of [0, 1, 2]) libc.spawnActionsDup2(actions, descriptor, descriptor);
    libc.spawnAttributesInit(attributes);
    // Signals are reset to their defaults, because Node ignores SIGPIPE and every command would inherit that.
    libc.spawnSetDefaultSignals(attributes, Buffer.alloc(128).fill(0xff, 0, 4).fill(0x7f, 3, 4));
    libc.spawnSetFlags(attributes, SPAWN_SETS_DEFAULT_SIGNALS);
    const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
    const [code] = await onFilteredThread(
      libc.spawn,
      pid,
      words[0],
      actions,
      attributes,
      [...words, null],
      [...variables, null],
    );
    if (code !== 0) throw new Error(`spawn ${words[0]} ${getSystemErrorName(-code)}`);
    return pid.readInt32LE();
  }

  /**
   * Takes the next paused call, or undefined if its caller has died. Call this only when the descriptor is readable.
   */
  receive(): PausedCall | undefined {
    const [request, words] = [this.#request, this.#requestWords.fill(0n)];
    if (libc.ioctl(this.descriptor, RECEIVE, this.#requestAddress) < 0) return undefined;
    const number = request.readInt32LE(16);
    return {
      id: words[0] as bigint,
      thread: request.readUInt32LE(8),
      number,
      syscall: this.#syscalls.get(number) as Syscall,
      args: ARGUMENT_WORDS.map((index) => words[index] as bigint),
    };
  }

  resume(call: PausedCall): void {
    this.#answer(call, 0, 0, CONTINUE);
  }

  fail(call: PausedCall, errno: number): void {
    this.#answer(call, 0, -errno, 0);
  }

  /** Makes the paused call return `result` without running it. */
  complete(call: PausedCall, result: number): void {
    this.#answer(call, result, 0, 0);
  }

  /** Gives the caller a copy of our descriptor, and returns its number there, or -1. */
  lend({ id }: PausedCall, descriptor: number, number?: number): number {
    const request = Buffer.alloc(24);
    request.writeBigUInt64LE(id);
    request.writeUInt32LE(number === undefined ? 0 : AT_THIS_NUMBER, 8);
    request.writeUInt32LE(descriptor, 12);
    request.writeUInt32LE(number ?? 0, 16);
    return libc.ioctl(this.descriptor, ADD_DESCRIPTOR, addressOf(request));
  }

  #answer({ id }: PausedCall, result: number, error: number, flags: number): void {
    this.#replyWords[0] = id;
    this.#replyWords[1] = BigInt(result);
    this.#reply.writeInt32LE(error, 16);
    this.#reply.writeUInt32LE(flags, 20);
    libc.ioctl(this.descriptor, SEND, this.#replyAddress);
  }
}
