// Makes connections to ports of a host's loopback: with `ssh -W`, or for a host without a destination over its link.
import { execFile, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import type { Readable, Writable } from "node:stream";
import { promisify } from "node:util";
import { type HostCommand, sshCommand } from "../command.ts";
import { plainLine } from "../diagnosis.ts";
import type { Host } from "../host.ts";
import { portLabel } from "./link-end.ts";

/** Our shared connection ends by itself this long after its last use, even if the daemon has been killed. */
const PERSIST_SECONDS = 60;
const KEPT_STDERR_CHARACTERS = 1000;
/** Over a shared connection, ssh gives the same words for both causes. */
const HINT = "Its server may have stopped, or its sshd may not have AllowTcpForwarding.";

/** An address on the host. */
export interface Target {
  host: string;
  port: number;
}

export interface Upstream {
  input: Writable;
  output: Readable;
  /** Resolves after the last output, with what ssh said of a failure. */
  ended: Promise<string>;
  close(): void;
}

export class Tunnel {
  readonly #host: Host;
  readonly #socketFolder: string;
  readonly #open = new Set<Upstream>();
  #ssh?: Promise<HostCommand>;
  /** The command whose shared connection is ours to end. */
  #own?: HostCommand;

  /** `socketFolder` must be hidden from sandboxed commands, because ssh's socket there gives a shell on the host. */
  constructor(host: Host, socketFolder: string) {
    this.#host = host;
    this.#socketFolder = socketFolder;
  }

  async connect(target: Target): Promise<Upstream> {
    const upstream = this.#host.entry.command ? this.#overLink(target) : await this.#overSsh(target);
    this.#open.add(upstream);
    void upstream.ended.then(() => this.#open.delete(upstream));
    return upstream;
  }

  /** Ends every connection. The next one logs in afresh, because after a cut the old login may hang for good. */
  reset(): void {
    for (const upstream of this.#open) upstream.close();
    if (this.#own) void this.#control(this.#own, "exit");
    [this.#ssh, this.#own] = [undefined, undefined];
  }

  #overLink(target: Target): Upstream {
    const stream = this.#host.openStream(portLabel(target));
    const close = () => void stream.destroy();
    const ended = new Promise<string>((resolve) => stream.on("close", () => resolve("")));
    // A stream of the link cannot be closed in one direction only.
    return { input: stream.on("finish", close), output: stream, ended, close };
  }

  /** `ssh -L` would need ClearAllForwardings off, and so would also give the host every RemoteForward of the user's config. */
  async #overSsh({ host, port }: Target): Promise<Upstream> {
    this.#ssh ??= this.#sharedCommand();
    const { program, args, env } = await this.#ssh.catch((error) => {
      this.#ssh = undefined;
      throw error;
    });
    const child = spawn(program, ["-W", `${host}:${port}`, ...args], { env, cwd: this.#socketFolder, detached: true });
    let stderr = "";
    child.stderr.setEncoding("utf8").on("data", (text) => {
      stderr = (stderr + text).slice(-KEPT_STDERR_CHARACTERS);
    });
    // A ProxyCommand can hold stderr open for as long as the shared connection lasts.
    child.on("exit", () => setTimeout(() => child.stderr.destroy(), 100).unref());
    const ended = new Promise<string>((resolve) => {
      child.on("error", ({ message }) => resolve(message));
      child.on("close", (code) => resolve(code ? `${HINT} ssh says: ${plainLine(stderr)}` : ""));
    });
    function close(): void {
      for (const pipe of [child.stdin, child.stdout]) pipe.destroy();
      child.kill();
    }
    return { input: child.stdin, output: child.stdout, ended, close };
  }

  /** A page makes many connections, which share one login: the user's if that is open, and otherwise one of our own. */
  async #sharedCommand(): Promise<HostCommand> {
    const { entry, environment } = this.#host;
    const users = await sshCommand(entry, environment(), []);
    if (await this.#control(users, "check")) return users;
    // The name is relative, because the whole path could be too long for a socket.
    const name = `ssh-${randomBytes(4).toString("hex")}.sock`;
    const sharing = ["-o", "ControlMaster=auto", "-o", `ControlPersist=${PERSIST_SECONDS}`, "-S", name];
    // ssh keeps the first value of an option.
    this.#own = { ...users, args: [...sharing, "-o", "ServerAliveInterval=15", ...users.args] };
    return this.#own;
  }

  #control({ program, args, env }: HostCommand, request: "check" | "exit"): Promise<boolean> {
    return promisify(execFile)(program, ["-O", request, ...args], { env, cwd: this.#socketFolder, timeout: 5000 }).then(
      () => true,
      () => false,
    );
  }
}
