// Runs a command outside the filter, where sudo keeps its rights. The daemon records such a command by snapshots.
//
// bin/awb-unobserved stands in for the command. It opens a path that cannot exist, and we start the command with the
// stand-in's arguments, environment and descriptors. The open is answered with a pipe that later gives the exit status.
import { closeSync, openSync, readlinkSync, realpathSync, statSync, writeSync } from "node:fs";
import { basename } from "node:path";
import { namesIn, orNothing, readAt } from "../platform/disk.ts";
import { openFlags } from "../platform/procfs.ts";
import { absolute, readMemory } from "./arguments.ts";
import { copyDescriptor, libc, O_CLOEXEC, openProcess } from "./libc.ts";
import type { Listener, PausedCall } from "./listener.ts";
import type { FromObserver } from "./messages.ts";
import { isConfined, processOf, readProc } from "./process-tree.ts";

const ASK = "/dev/null/awb-may-leave";
const LEAVE = "/dev/null/awb-leave-";
/** These programs have a daemon write for them, which no filter of ours reaches. */
const CONTAINER_CLIENTS = ["docker", "docker-compose", "podman", "nerdctl"];
const SETUID_OR_SETGID = 0o6000;
/** The name that replaces a program's own has to fit in its place, and this one is as short as `/bin/sudo`. */
const STAND_IN = { descriptor: 9, path: Buffer.from("/dev/fd/9\0") };
const MFD_CLOEXEC = 1;
const MAX_DESCRIPTORS = 256;

/** An `execve` that was pointed at the stand-in. */
interface Redirect {
  program: string;
  /** Undoes the change, for a caller that shares its memory with its parent, as after `vfork`. */
  restore(): void;
}

interface Command {
  /** Our end of the pipe on which the stand-in waits. */
  pipe: number;
  start(): number | undefined;
  pid?: number;
  /** A descriptor that becomes readable when the command ends. */
  ending?: number;
  status?: number;
  isAbandoned?: boolean;
}

export class UnobservedCommands {
  readonly #listener: Listener;
  readonly #standIn: number;
  readonly #tell: (message: FromObserver) => void;
  readonly #redirects = new Map<number, Redirect>();
  readonly #commands = new Map<number, Command>();
  /**
   * A stand-in proves that Landlock does not confine it by reading this key from our descriptor, which Landlock
   * forbids.
   */
  readonly #key = readAt("/dev/urandom", null, 16).toString("hex");
  readonly #keyFile: number = libc.memoryFile("key", MFD_CLOEXEC);
  #count = 0;

  /** `tell` sends a message to the daemon, which answers an `unobserved` message with `proceed`. */
  constructor(listener: Listener, standIn: string, tell: (message: FromObserver) => void) {
    this.#listener = listener;
    this.#standIn = openSync(standIn, "r");
    this.#tell = tell;
    writeSync(this.#keyFile, `${this.#key}\n`);
  }

  /**
   * The descriptors to poll. `ending` become readable when a command ends, and `pipes` fail when a stand-in is killed.
   */
  get descriptors(): { ending: number[]; pipes: number[] } {
    if (this.#commands.size === 0) return { ending: [], pipes: [] };
    const running = [...this.#commands.values()].filter(({ pid, status }) => pid && status === undefined);
    return {
      ending: running.map(({ ending }) => ending as number),
      pipes: running.filter(({ isAbandoned }) => !isAbandoned).map(({ pipe }) => pipe),
    };
  }

  /** Points a paused `execve` at the stand-in, if its program would not work under the filter. */
  redirect(call: PausedCall, name: string): void {
    const path = absolute(call, {}, name);
    if (!this.#needsToLeave(path) || this.#isConfined(call)) return;
    // A stand-in that could not read the key runs the program itself, under the filter.
    if (this.#redirects.delete(processOf(call.thread))) return;
    const restore = this.#replaceName(call, name);
    if (restore) this.#redirects.set(processOf(call.thread), { program: path, restore });
    else this.#tell({ type: "obstructed", reason: `${basename(path)} could not be given its rights` });
  }

  /**
   * Answers an `open` if it is a stand-in's request, and returns whether it did. A sandboxed command may never leave.
   */
  answer(call: PausedCall, name: string): boolean {
    const pid = call.thread;
    const isAsking = name === ASK;
    if (!isAsking && name !== `${LEAVE}${this.#key}`) return false;
    if (this.#isConfined(call) || !canCopyDescriptors(pid)) return false;
    const redirect = this.#redirects.get(pid);
    redirect?.restore();
    const ends = new Int32Array(2);
    if (libc.pipe2(ends, O_CLOEXEC) < 0) return false;
    const [reading = -1, pipe = -1] = ends;
    if (isAsking) writeSync(pipe, `/proc/${process.pid}/fd/${this.#keyFile}\n${redirect?.program ?? ""}\n`);
    const start = isAsking ? undefined : this.#prepare(pid);
    const lent = this.#listener.lend(call, reading);
    libc.close(reading);
    if (lent < 0 || !start) libc.close(pipe);
    if (lent < 0) return false;
    this.#listener.complete(call, lent);
    if (!start) return true;
    this.#commands.set(++this.#count, { pipe, start });
    this.#tell({ type: "unobserved", command: this.#count, stage: "starts" });
    return true;
  }

  proceed(id: number): void {
    const command = this.#commands.get(id);
    if (!command) return;
    if (command.status !== undefined) {
      this.#commands.delete(id);
      orNothing(() => writeSync(command.pipe, `${command.status}\n`));
      libc.close(command.pipe);
      return;
    }
    command.pid = command.start();
    if (command.pid) command.ending = openProcess(command.pid);
    else this.#end(id, command, 126);
  }

  /** Lets every waiting command go on, for when the daemon is gone. */
  proceedAll(): void {
    for (const [id, { pid, status }] of this.#commands) if (!pid || status !== undefined) this.proceed(id);
  }

  /** Notes that a child has ended, with its exit status as a shell would report it. */
  childEnded(pid: number, status: number): void {
    for (const [id, command] of this.#commands) if (command.pid === pid) this.#end(id, command, status);
  }

  /** Ends the command whose stand-in, which read from this pipe, has been killed. */
  abandoned(pipe: number): void {
    for (const command of this.#commands.values()) {
      if (command.pipe !== pipe) continue;
      command.isAbandoned = true;
      orNothing(() => process.kill(-(command.pid as number), "SIGTERM"));
    }
  }

  #end(id: number, command: Command, status: number): void {
    command.status = status;
    if (command.ending !== undefined) libc.close(command.ending);
    this.#tell({ type: "unobserved", command: id, stage: "ended" });
  }

  #isConfined({ thread }: PausedCall): boolean {
    return isConfined(thread, this.#listener.dropsPrivileges);
  }

  #needsToLeave(path: string): boolean {
    const isClient = CONTAINER_CLIENTS.includes(basename(path));
    if (!isClient && !this.#listener.dropsPrivileges) return false;
    const stat = orNothing(() => statSync(path, { throwIfNoEntry: false }));
    if (!stat?.isFile() || !(stat.mode & 0o111)) return false;
    return isClient || (stat.mode & SETUID_OR_SETGID) !== 0 || libc.getxattr(path, "security.capability", null, 0) > 0;
  }

  #replaceName(call: PausedCall, name: string): Redirect["restore"] | undefined {
    const { path, descriptor } = STAND_IN;
    if (Buffer.byteLength(name) < path.length - 1 || !canCopyDescriptors(processOf(call.thread))) return undefined;
    const address = call.args[0] as bigint;
    const original = Buffer.from(readMemory(call.thread, address, path.length));
    const memory = orNothing(() => openSync(`/proc/${call.thread}/mem`, "r+"));
    if (memory === undefined) return undefined;
    const put = (bytes: Buffer) => libc.pwrite(memory, bytes, bytes.length, address) === bytes.length;
    if (this.#listener.lend(call, this.#standIn, descriptor) < 0 || !put(path)) return void closeSync(memory);
    let isRestored = false;
    return () => {
      if (isRestored) return;
      isRestored = true;
      const current = Buffer.alloc(path.length);
      if (libc.pread(memory, current, current.length, address) > 0 && current.equals(path)) put(original);
      closeSync(memory);
    };
  }

  /** Reads what the stand-in was started with, and returns a function that starts the command and returns its pid. */
  #prepare(pid: number): Command["start"] {
    const redirect = this.#redirects.get(pid);
    this.#redirects.delete(pid);
    const [, , ...given] = readProc(`${pid}/cmdline`).split("\0").slice(0, -1);
    const [program = "", ...args] = redirect ? [redirect.program, ...given] : given;
    const variables = readProc(`${pid}/environ`).matchAll(/([^\0=]+)=([^\0]*)\0/g);
    const env = Object.fromEntries([...variables].map(([, name, value]) => [name, value]));
    const umask = Number.parseInt(/^Umask:\s+(\d+)/m.exec(readProc(`${pid}/status`))?.[1] ?? "22", 8);
    const cwd = orNothing(() => realpathSync.native(readlinkSync(`/proc/${pid}/cwd`))) ?? "/";

    const source = openProcess(pid);
    const stdio: (number | "ignore")[] = ["ignore", "ignore", "ignore"];
    for (const name of namesIn(`/proc/${pid}/fd`)) {
      const number = Number(name);
      const isOurs = redirect && number === STAND_IN.descriptor;
      const copy =
        isOurs || number >= MAX_DESCRIPTORS || openFlags(pid, name) & O_CLOEXEC ? -1 : copyDescriptor(source, number);
      while (copy >= 0 && stdio.length < number) stdio.push("ignore");
      if (copy >= 0) stdio[number] = copy;
    }
    libc.close(source);

    return () => {
      // child_process is loaded only now, because it would take a tenth of the observer's start-up time.
      const { spawn } = process.getBuiltinModule("node:child_process");
      const own = process.umask(umask);
      try {
        // The observer's own loop reaps the child, so Node's `exit` event never fires.
        return spawn(program, args, { cwd, env, stdio, detached: true }).on("error", () => {}).pid;
      } finally {
        process.umask(own);
        for (const copy of stdio) if (copy !== "ignore") libc.close(copy);
      }
    };
  }
}

/** Tests whether we can copy a process's descriptors, which some containers forbid. */
function canCopyDescriptors(pid: number): boolean {
  const source = openProcess(pid);
  const copy = copyDescriptor(source, Number(namesIn(`/proc/${pid}/fd`)[0]));
  for (const descriptor of [source, copy]) libc.close(descriptor);
  return copy >= 0;
}
