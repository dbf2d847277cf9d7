// Runs `awb stdio` on a host once: it waits for the greeting, and then carries streams until the link ends.

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { Duplex } from "node:stream";
import type { HostEntry } from "../platform/config.ts";
import { orNothing } from "../platform/disk.ts";
import { currentBuild } from "../platform/install.ts";
import { messageOf } from "../protocol/errors.ts";
import { type HostCommand, hostCommand } from "./command.ts";
import { diagnose, isRefusedLogin, plainLine } from "./diagnosis.ts";
import { TO_FIRST_FAULT } from "./entries.ts";
import {
  GREETING_MARK,
  Greeting,
  keepHeartbeat,
  LINK_FORMAT,
  START_SECONDS,
  STOPPED_EXIT_CODE,
  type Welcome,
} from "./greeting.ts";
import { Multiplexer } from "./multiplexer.ts";

const MAX_BYTES_BEFORE_GREETING = 2 ** 20;
const KEPT_STDERR_CHARACTERS = 4000;
/** A process that the command left behind can hold its pipes open, so its last output is awaited only this long. */
const LAST_OUTPUT_MS = 200;

export interface LinkEnd {
  problem: string;
  /** A host is `silent` if it does not answer, `stopped` if its daemon was stopped on purpose, and `refused` our login. */
  kind?: "silent" | "stopped" | "refused";
}

export interface LinkOptions {
  name: string;
  entry: HostEntry;
  /** The user's environment. */
  env: NodeJS.ProcessEnv;
  /** Leaves the host's daemon stopped if it is not running. */
  noStart?: boolean;
  /** Keeps ssh from using a shared connection. */
  unshared?: boolean;
}

export class Link {
  /** Resolves with the host's greeting, or with nothing if the link ends first. */
  readonly greeted: Promise<Welcome | undefined>;
  readonly ended: Promise<LinkEnd>;
  readonly #options: LinkOptions;
  readonly #greeting = Promise.withResolvers<Welcome | undefined>();
  readonly #end = Promise.withResolvers<LinkEnd>();
  readonly #deadline: NodeJS.Timeout;
  #child?: ChildProcessWithoutNullStreams;
  #multiplexer?: Multiplexer;
  #heartbeat?: ReturnType<typeof keepHeartbeat>;
  #early: Buffer = Buffer.from("\n");
  #hasEnded = false;

  constructor(options: LinkOptions) {
    this.#options = options;
    this.greeted = this.#greeting.promise;
    this.ended = this.#end.promise;
    const { entry, env, noStart, unshared } = options;
    const seconds = START_SECONDS + entry.timeout_seconds;
    this.#deadline = setTimeout(
      () => this.end(`It did not answer within ${seconds} seconds.`, "silent"),
      seconds * 1000,
    );
    const args = ["stdio", "--timeout", String(entry.timeout_seconds), ...(noStart ? ["--no-start"] : [])];
    hostCommand(entry, args, env, unshared)
      .then((command) => this.#run(command))
      .catch((error) => this.end(plainLine(messageOf(error))));
  }

  /** Opens a connection to the host's daemon, for the client of this name. The host must have greeted. */
  open(client: string): Duplex {
    return (this.#multiplexer as Multiplexer).open(client);
  }

  end(problem: string, kind?: LinkEnd["kind"]): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    clearTimeout(this.#deadline);
    this.#heartbeat?.stop();
    this.#greeting.resolve(undefined);
    this.#end.resolve({ problem, kind });
    const child = this.#child;
    if (!child?.pid) return;
    for (const pipe of [child.stdin, child.stdout, child.stderr]) pipe.destroy();
    // The process group includes a ProxyCommand, and whatever else the command has started.
    const signal = (name: NodeJS.Signals) => {
      if (child.exitCode === null && child.signalCode === null) orNothing(() => process.kill(-Number(child.pid), name));
    };
    signal("SIGTERM");
    setTimeout(signal, 1000, "SIGKILL").unref();
  }

  #run({ program, args, env }: HostCommand): void {
    if (this.#hasEnded) return;
    // A detached process has no terminal on which it could ask for a password.
    const child = spawn(program, args, { env, cwd: "/", detached: true });
    this.#child = child;
    let stderr = "";
    child.stderr.setEncoding("utf8").on("data", (text) => {
      stderr = (stderr + text).slice(-KEPT_STDERR_CHARACTERS);
    });
    child.stdout.on("data", (chunk) => this.#receive(chunk));
    // A failed write only means that the command has ended, which is reported below.
    child.stdin.on("error", () => {});
    child.on("error", (error) => this.end(`${program} could not be run here (${error.message}).`));
    const exited = (code: number | null) => {
      if (code === STOPPED_EXIT_CODE)
        this.end("Its daemon was stopped. It starts again when you use the host.", "stopped");
      else if (this.#multiplexer) this.end("The connection was lost.");
      else
        this.end(
          diagnose(this.#options.name, this.#options.entry, code, stderr),
          isRefusedLogin(stderr) ? "refused" : undefined,
        );
    };
    child.on("close", exited).on("exit", (code) => setTimeout(exited, LAST_OUTPUT_MS, code).unref());
  }

  #receive(chunk: Buffer): void {
    this.#heartbeat?.heard();
    if (this.#multiplexer) return void this.#multiplexer.receive(chunk);
    const early = Buffer.concat([this.#early, chunk]);
    const mark = early.indexOf(GREETING_MARK);
    const end = mark < 0 ? -1 : early.indexOf("\n", mark + 1);
    this.#early = end < 0 ? early : Buffer.alloc(0);
    if (end >= 0) this.#greet(early.toString("utf8", mark + GREETING_MARK.length, end), early.subarray(end + 1));
    else if (early.length > MAX_BYTES_BEFORE_GREETING)
      this.end("It printed over 1 MB before awb answered. Check its login scripts.");
  }

  #greet(line: string, rest: Buffer): void {
    const greeting = Greeting.safeParse(
      orNothing(() => JSON.parse(line)),
      TO_FIRST_FAULT,
    ).data;
    if (!greeting)
      return void this.end("Its greeting could not be read. Install the same version of awb on both machines.");
    if ("error" in greeting) return void this.end(`Its awb says: ${plainLine(greeting.error)}`);
    if (line.endsWith("\r"))
      return void this.end("Its command uses a terminal, which changes what is sent. Remove the -t option.");
    if (greeting.format !== LINK_FORMAT)
      return void this.end(
        `Its awb ${greeting.version} cannot talk to this ${currentBuild().version}. Upgrade the older one.`,
      );
    const multiplexer = new Multiplexer((this.#child as ChildProcessWithoutNullStreams).stdin, {
      broken: () => this.end("It sent something that is not part of our protocol."),
    });
    const seconds = this.#options.entry.timeout_seconds;
    clearTimeout(this.#deadline);
    this.#multiplexer = multiplexer;
    this.#heartbeat = keepHeartbeat(seconds * 1000, {
      beat: () => multiplexer.beat(),
      silent: () => this.end(`It did not answer for ${seconds} seconds.`, "silent"),
    });
    this.#greeting.resolve(greeting);
    multiplexer.receive(rest);
  }
}
