// Notices when the daemon's own files are deleted under it. It would otherwise go on writing to a store that nobody can
// open again, behind a socket that nobody can reach.
import { statSync, watch } from "node:fs";
import { orNothing } from "../platform/disk.ts";
import { log } from "../platform/log.ts";
import { oneAtATime } from "../platform/one-at-a-time.ts";
import { discoveryFile, lockFile, stateDir, storeFile } from "../platform/paths.ts";

/** This delay lets an `rm -r` of the whole folder finish before anything in it is made again. */
const SETTLE_MS = 100;
/** The files are also polled, because not every file system reports changes and the socket may lie elsewhere. */
const POLL_MS = 2000;

interface Repairs {
  sockets: string[];
  /** Writes the store, which is still open, back to its path. */
  restoreStore(): void;
  listenAgain(): Promise<void>;
}

const identities = (...paths: string[]) => paths.map((path) => orNothing(() => statSync(path).ino)).join();

export class StateWatch {
  readonly #repairs: Repairs;
  readonly #inOrder = oneAtATime();
  /** The inode numbers that our files should have. It is undefined while we are not watching. */
  #known: { lock: string; store: string; address: string } | undefined;

  constructor(repairs: Repairs) {
    this.#repairs = repairs;
  }

  /** Call this once all the files are there. `onLockLost` must stop the daemon, because another may have taken its place. */
  start(onLockLost: () => void): void {
    this.#known = this.#look();
    const check = () =>
      this.#inOrder(() => this.#check(onLockLost)).catch((error) => log("could not mend the state folder", error));
    let timer: NodeJS.Timeout | undefined;
    const checkSoon = (event: string) => {
      if (event !== "rename") return;
      clearTimeout(timer);
      timer = setTimeout(check, SETTLE_MS);
    };
    orNothing(() =>
      watch(stateDir(), checkSoon).on("error", (error) => log("stopped watching the state folder", error)),
    );
    setInterval(check, POLL_MS);
  }

  /** Call this when the daemon itself has put another file in the store's place. */
  storeReplaced(): void {
    if (this.#known) this.#known.store = this.#look().store;
  }

  /** Saves the store if it was deleted just now. Returns whether the state folder is still ours. */
  end(): boolean {
    const [known, now] = [this.#known ?? this.#look(), this.#look()];
    this.#known = undefined;
    if (now.lock === known.lock && now.store !== known.store) orNothing(this.#repairs.restoreStore);
    return now.lock === known.lock;
  }

  #look() {
    return {
      lock: identities(lockFile()),
      store: identities(storeFile(), `${storeFile()}-wal`),
      address: identities(...this.#repairs.sockets, discoveryFile()),
    };
  }

  async #check(onLockLost: () => void): Promise<void> {
    const [known, now] = [this.#known, this.#look()];
    if (!known) return;
    if (now.lock !== known.lock) return onLockLost();
    if (now.store !== known.store) {
      log("the store was deleted or replaced, and is written again");
      this.#repairs.restoreStore();
      known.store = this.#look().store;
    }
    if (now.address !== known.address) {
      await this.#repairs.listenAgain();
      known.address = this.#look().address;
    }
  }
}
