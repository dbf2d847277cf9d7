// Binds the system calls that Node has no function for. The constants are the same on x86-64 and arm64.
import { createRequire } from "node:module";
import { getSystemErrorName } from "node:util";

/** koffi is loaded from the installation in the first argument, because an observer may run from a copy elsewhere. */
const koffi: typeof import("koffi").default = createRequire(`${process.argv[2]}/`)("koffi");
const library = koffi.load("libc.so.6");

export const libc = {
  syscall: library.func("long syscall(long, long, long, long)"),
  prctl: library.func("int prctl(int, long, long, long, long)"),
  ioctl: library.func("int ioctl(int, unsigned long, long)"),
  // `poll`, `read` and `readMemory` take an address from `addressOf`, so that no buffer is looked up for each paused write.
  poll: library.func("int poll(long, unsigned long, int)"),
  read: library.func("long read(int, long, size_t)"),
  readMemory: library.func("long process_vm_readv(int, long, long, long, long, long)"),
  pread: library.func("long pread(int, void *, size_t, uint64_t)"),
  pwrite: library.func("long pwrite(int, void *, size_t, uint64_t)"),
  fcntl: library.func("int fcntl(int, int, long)"),
  memoryFile: library.func("int memfd_create(const char *, unsigned int)"),
  close: library.func("int close(int)"),
  dup2: library.func("int dup2(int, int)"),
  yield: library.func("int sched_yield()"),
  pipe2: library.func("int pipe2(void *, int)"),
  waitpid: library.func("int waitpid(int, void *, int)"),
  getxattr: library.func("long getxattr(const char *, const char *, void *, size_t)"),
  inotifyInit: library.func("int inotify_init1(int)"),
  inotifyAdd: library.func("int inotify_add_watch(int, const char *, uint32_t)"),
  inotifyRemove: library.func("int inotify_rm_watch(int, int)"),
  spawn: library.func("int posix_spawn(void *, const char *, void *, void *, const char **, const char **)"),
  spawnActionsInit: library.func("int posix_spawn_file_actions_init(void *)"),
  spawnActionsDup2: library.func("int posix_spawn_file_actions_adddup2(void *, int, int)"),
  spawnAttributesInit: library.func("int posix_spawnattr_init(void *)"),
  spawnSetFlags: library.func("int posix_spawnattr_setflags(void *, short)"),
  spawnSetDefaultSignals: library.func("int posix_spawnattr_setsigdefault(void *, void *)"),
};

export const O_CLOEXEC = 0x80000;
export const POLLIN = 1;
const [PIDFD_OPEN, PIDFD_GETFD] = [434, 438];

/** Returns the name of the last system call's error, such as `EPERM`. */
export const lastError = (): string => getSystemErrorName(-koffi.errno());

/** Returns a buffer's address. It must come from `Buffer.alloc`, and stay referenced while the address is in use. */
export const addressOf = (buffer: ArrayBufferView): bigint => koffi.address(buffer);

/** Opens a descriptor that becomes readable when the process ends. */
export const openProcess = (pid: number): number => libc.syscall(PIDFD_OPEN, pid, 0, 0);

/** Returns our own copy of one of that process's descriptors, or -1. */
export const copyDescriptor = (process: number, descriptor: number): number =>
  libc.syscall(PIDFD_GETFD, process, descriptor, 0);
