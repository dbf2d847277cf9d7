// Creates a Linux network namespace that has only a loopback, and makes sockets in it. The daemon keeps it alive with
// two open descriptors, so no process has to hold it, and nothing of it outlives the daemon and the session's jobs.
import { type ChildProcess, execFile, spawn } from "node:child_process";
import { closeSync, openSync, readlinkSync } from "node:fs";
import type { Server, Socket } from "node:net";
import { promisify } from "node:util";
import { findProgram } from "../../platform/find-program.ts";
import { nodeSnapshotArguments, pathWithTools, runtimeFile } from "../../platform/install.ts";
import type { SocketOrder, SocketReply } from "./socket-maker.ts";

/** The socket maker is a Node process, so it is ended once it has had no order for this long. */
const IDLE_MS = 5000;
const WHOLE_DISK = ["--dev-bind", "/", "/"];

type Made = { pid: number; socket: Server | Socket };

/** The daemon's end of one `socket-maker.ts` process. */
class SocketMaker {
  readonly #child: ChildProcess;
  readonly #waiting = new Map<number, PromiseWithResolvers<Made>>();
  readonly #idle = setTimeout(() => (this.#waiting.size > 0 ? this.#idle.refresh() : this.end()), IDLE_MS).unref();
  #orders = 0;

  /** `words` put the process into the network. */
  constructor([program = "", ...args]: string[]) {
    this.#child = spawn(
      program,
      [...args, process.execPath, ...nodeSnapshotArguments(), runtimeFile("socket-maker.cjs")],
      {
        cwd: "/",
        env: { NODE_OPTIONS: process.env.NODE_OPTIONS },
        stdio: ["ignore", "ignore", "pipe", "ipc"],
      },
    );
    let complaint = "";
    const failAll = (cause: string) => {
      for (const { reject } of this.#waiting.values()) reject(new Error(cause));
      this.#waiting.clear();
    };
    this.#child.stderr?.on("data", (text) => {
      complaint += text;
    });
    this.#child.on("error", ({ message }) => this.#child.pid ?? failAll(message));
    this.#child.stderr?.on("close", () => failAll(complaint.trim().split("\n")[0] || "its helper process ended"));
    this.#child.on("message", ({ id, pid, error }: SocketReply, socket) => {
      const order = this.#waiting.get(id);
      this.#waiting.delete(id);
      if (socket) order?.resolve({ pid, socket: socket as Made["socket"] });
      else order?.reject(new Error(error));
    });
  }

  get isRunning(): boolean {
    return this.#child.connected;
  }

  make(order: Omit<SocketOrder, "id">): Promise<Made> {
    const [id, made] = [this.#orders++, Promise.withResolvers<Made>()];
    this.#waiting.set(id, made);
    this.#idle.refresh();
    this.#child.send({ id, ...order });
    return made.promise;
  }

  end(): void {
    if (this.isRunning) this.#child.disconnect();
  }
}

let hasBeenEntered = false;

export class Namespace {
  /** The words that run a program in this namespace. It must go on to start a sandbox that shares the network. */
  readonly entry: string[];
  /** What `/proc/PID/ns/net` links to for a process in this namespace. */
  readonly identity: string;
  readonly #descriptors: number[];
  #maker: SocketMaker;

  private constructor(nsenter: string, maker: SocketMaker, pid: number) {
    this.#maker = maker;
    this.#descriptors = ["user", "net"].map((kind) => openSync(`/proc/${pid}/ns/${kind}`, "r"));
    const [user, net] = this.#descriptors.map((descriptor) => `/proc/${process.pid}/fd/${descriptor}`);
    this.entry = [nsenter, "--preserve-credentials", `--user=${user}`, `--net=${net}`, "--"];
    this.identity = readlinkSync(`/proc/${pid}/ns/net`);
  }

  /** Creates a namespace with a first server, which listens on `port`. It throws with the reason if this system cannot. */
  static async create(bubblewrap: string, port: number): Promise<[Namespace, Server]> {
    const nsenter = findProgram("nsenter", `${pathWithTools()}:/usr/bin`);
    if (!nsenter) throw new Error("nsenter, from util-linux, is not installed");
    const isolation = ["--unshare-user", "--unshare-net", "--cap-add", "CAP_NET_ADMIN"];
    const maker = new SocketMaker([bubblewrap, ...isolation, ...WHOLE_DISK]);
    const { pid, socket } = await maker.make({ action: "listen", host: "127.0.0.1", port });
    const [namespace, server] = [new Namespace(nsenter, maker, pid), socket as Server];
    maker.end();
    try {
      const trial = [...namespace.entry.slice(1), bubblewrap, "--unshare-user", ...WHOLE_DISK, "/bin/sh", "-c", ":"];
      if (!hasBeenEntered) await promisify(execFile)(nsenter, trial, { env: {} });
      hasBeenEntered = true;
      return [namespace, server];
    } catch (error) {
      server.close();
      namespace.close();
      throw new Error((error as { stderr?: string }).stderr?.trim().split("\n")[0] || "it cannot be entered");
    }
  }

  listen(host: string, port: number): Promise<Server> {
    return this.#make({ action: "listen", host, port }) as Promise<Server>;
  }

  connect(host: string, port: number): Promise<Socket> {
    return this.#make({ action: "connect", host, port }) as Promise<Socket>;
  }

  close(): void {
    this.#maker.end();
    for (const descriptor of this.#descriptors.splice(0)) closeSync(descriptor);
  }

  async #make(order: Omit<SocketOrder, "id">): Promise<Server | Socket> {
    if (this.#descriptors.length === 0) throw new Error("The session's network is closed.");
    if (!this.#maker.isRunning) this.#maker = new SocketMaker(this.entry);
    return (await this.#maker.make(order)).socket;
  }
}
