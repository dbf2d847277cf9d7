// Keeps a Unix socket at a path, in such a way that the path accepts connections whenever it exists.
import { once } from "node:events";
import { chmodSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { createServer, type Server, type Socket } from "node:net";
import { dirname, join } from "node:path";
import { tryStat } from "../platform/disk.ts";

export class SocketFile {
  readonly #path: string;
  readonly #accept: (socket: Socket) => void;
  #listening: { server: Server; inode: number | undefined } | undefined;

  constructor(path: string, accept: (socket: Socket) => void) {
    this.#path = path;
    this.#accept = accept;
  }

  /** Listens, unless our socket is at the path already. Open connections stay. */
  async listen(): Promise<void> {
    if (this.#isInPlace()) return;
    this.#listening?.server.close();
    mkdirSync(dirname(this.#path), { recursive: true, mode: 0o700 });
    // A new socket refuses connections for a moment, and Node removes the name that it listened on when it closes,
    // whoever has that name by then. So the socket is made under another name.
    const draft = join(dirname(this.#path), `${process.pid}.new`);
    rmSync(draft, { force: true });
    const server = createServer(this.#accept);
    await once(server.listen(draft), "listening");
    chmodSync(draft, 0o600);
    this.#listening = { server, inode: tryStat(draft)?.ino };
    renameSync(draft, this.#path);
  }

  /** Takes no more connections, and removes the file unless another daemon's has taken its place. */
  close(): void {
    if (this.#isInPlace()) rmSync(this.#path, { force: true });
    this.#listening?.server.close();
  }

  #isInPlace(): boolean {
    return this.#listening !== undefined && tryStat(this.#path)?.ino === this.#listening.inode;
  }
}
