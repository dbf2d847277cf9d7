// Follows the commands of one session. A command whose processes outlive its call is a background job.
import { randomBytes } from "node:crypto";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { endProcessesOf } from "../../platform/end-processes.ts";
import { requireProgram } from "../../platform/find-program.ts";
import { jobCommand, pathWithTools } from "../../platform/install.ts";
import { log } from "../../platform/log.ts";
import { oneAtATime } from "../../platform/one-at-a-time.ts";
import { sandboxDir } from "../../platform/paths.ts";
import { statOf } from "../../platform/procfs.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Job, Port } from "../../protocol/sessions.ts";
import { Forwards } from "../../sandbox/network/forwards.ts";
import type { Namespace } from "../../sandbox/network/namespace.ts";
import type { Session } from "../../sessions/session.ts";
import { headline } from "../../transcript/lines.ts";
import { JobOutput } from "./job-output.ts";
import { JOB_VARIABLE, Marks } from "./marks.ts";

const POLL_MS = 1000;
/** The first look after a call waits this long, so that the processes which end along with the command are gone. */
const AFTER_CALL_MS = 200;
const MAX_ENDED_JOBS = 10;
/** The programs that only surround a command. They do not make a job on their own. */
const PLUMBING = /^(bwrap|tee)$/;

interface Command {
  mark: string;
  call: string;
  text: string;
  startedAt: number;
  output: JobOutput;
  /** `running` lasts until the call ends, and `left` until no process of the command is seen any more. */
  phase: "running" | "left" | "gone";
  job?: Job;
}

export class Jobs {
  readonly #session: Session;
  readonly #namespace: () => Promise<Namespace | undefined>;
  readonly #commands = new Map<string, Command>();
  readonly #marks = new Marks((mark) => this.#commands.has(mark));
  readonly #forwards = new Forwards();
  readonly #inOrder = oneAtATime();
  /** The addresses that the history has named already. */
  readonly #announced = new Set<string>();
  #jobs: Command[] = [];
  #lastId = 0;
  #timer: NodeJS.Timeout | undefined;
  #isClosed = false;

  /** `namespace` gives the session's private network, if it has been started. */
  constructor(session: Session, namespace: () => Promise<Namespace | undefined>) {
    this.#session = session;
    this.#namespace = namespace;
  }

  /** Returns the words to put before a command, by which its processes are known. With `keepsOutput`, they also copy what it prints. */
  mark(call: string, text: string, keepsOutput: boolean): string[] {
    const mark = randomBytes(8).toString("hex");
    const folder = join(sandboxDir(this.#session.id), "jobs");
    const output = new JobOutput(join(folder, mark));
    this.#commands.set(mark, { mark, call, text, startedAt: Date.now(), output, phase: "running" });
    if (!this.#timer) this.#lookIn(POLL_MS);
    const words = ["/usr/bin/env", `${JOB_VARIABLE}=${mark}`];
    if (!keepsOutput) return words;
    mkdirSync(folder, { recursive: true });
    // These run outside the sandbox, so they are not looked for on the session's PATH, which may lead into the project.
    const [bash = "", tee = ""] = ["bash", "tee"].map((name) => requireProgram(name, pathWithTools()));
    return [...words, bash, "--norc", "-p", jobCommand, tee, output.log];
  }

  /** Returns the command that a process belongs to. */
  commandOf(pid: number): Pick<Command, "mark" | "text"> | undefined {
    return this.#commands.get(this.#marks.of(pid) ?? "");
  }

  /** Records that a call has ended, or without one that all have. */
  callEnded(call?: string): void {
    for (const command of this.#commands.values()) {
      if (command.phase === "running" && (call === undefined || command.call === call)) command.phase = "left";
    }
    // An agent may start a command in the background only after its call has ended, so the turn's end is looked at too.
    const isOurs = [...this.#commands.values()].some((command) => call === undefined || command.call === call);
    if (isOurs) this.#lookIn(AFTER_CALL_MS);
  }

  /** Looks at the processes now, and brings the session's jobs and ports up to date. */
  refresh(): Promise<void> {
    return this.#inOrder(async () => {
      if (this.#isClosed) return;
      const left = [...this.#commands.values()].filter(({ phase }) => phase !== "running");
      const processes = await this.#marks.processes();
      for (const command of left) this.#follow(command, processes.get(command.mark) ?? []);
      for (const mark of processes.keys()) this.#commands.get(mark)?.output.trim();
      const ended = this.#jobs.filter(({ job }) => job?.status !== "running");
      for (const old of ended.slice(0, -MAX_ENDED_JOBS)) this.#forget(old);

      const ports = await this.#portsOf(processes);
      this.#session.setJobs(
        this.#jobs.flatMap(({ job }) => job ?? []),
        ports,
      );
      // During a turn, a notice could cut the model's answer in two.
      if (!this.#session.isActive) for (const port of ports) this.#announce(port);
    });
  }

  async output(id: number): Promise<{ job: Job; text: string }> {
    const { job, output } = await this.#find(id);
    return { job, text: output.read() };
  }

  async stop(id: number): Promise<Job> {
    const command = await this.#find(id);
    if (command.job.status !== "running") return command.job;
    await endProcessesOf(command.mark, JOB_VARIABLE);
    command.job = { ...command.job, status: "stopped" };
    this.#session.tellModel(`The user stopped the background job that this command started: ${command.job.command}`);
    await this.refresh();
    return command.job;
  }

  /** Forgets everything, once the session's processes have been ended. */
  close(): Promise<void> {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    return this.#inOrder(() => {
      this.#forwards.close();
      for (const { output, phase, job } of this.#commands.values()) if (job || phase !== "gone") output.discard();
      this.#session.setJobs([], []);
    });
  }

  async #find(id: number): Promise<Command & { job: Job }> {
    await this.refresh();
    const command = this.#jobs.find(({ job }) => job?.id === id);
    if (!command) throw new Refusal(`The session has no job ${id}. Run \`awb jobs ${this.#session.id}\` to list them.`);
    return command as Command & { job: Job };
  }

  #lookIn(delay: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(async () => {
      this.#timer = undefined;
      await this.refresh().catch((error) => log("could not look for background jobs", error));
      const isWatching = [...this.#commands.values()].some(({ phase }) => phase !== "gone");
      if (isWatching && !this.#timer && !this.#isClosed) this.#lookIn(POLL_MS);
    }, delay).unref();
  }

  /** Brings a command whose call has ended up to date with the processes that it has left. */
  #follow(command: Command, pids: number[]): void {
    const own = pids.filter((pid) => !PLUMBING.test(statOf(pid)?.name ?? "bwrap"));
    for (const pid of own) command.output.followFilesOf(pid);
    if (own.length > 0 && !command.job) {
      const { text, startedAt } = command;
      command.job = { id: ++this.#lastId, command: headline(text, 200), status: "running", startedAt };
      this.#jobs.push(command);
    }
    if (pids.length === 0 && command.phase !== "gone") {
      if (command.job?.status === "running") command.job = { ...command.job, status: "ended" };
      if (!command.job) command.output.discard();
    }
    command.phase = pids.length > 0 ? "left" : "gone";
  }

  #forget(command: Command): void {
    command.output.discard();
    this.#commands.delete(command.mark);
    this.#jobs = this.#jobs.filter((each) => each !== command);
  }

  async #portsOf(processes: Map<string, number[]>): Promise<Port[]> {
    const owners = new Map(
      [...processes].flatMap(([mark, pids]) => pids.map((pid) => [pid, this.#commands.get(mark)])),
    );
    const reachable = await this.#forwards.update([...owners.keys()], await this.#namespace());
    return reachable.map(({ pid, port, url }) => {
      const { text = "", job } = owners.get(pid) ?? {};
      return { port, url, command: headline(text, 200), job: job?.id };
    });
  }

  /** The model can name only the session's own port, so the history says where the user finds it. */
  #announce({ port, url, job }: Port): void {
    if (job === undefined || url.endsWith(`:${port}`) || this.#announced.has(url)) return;
    this.#announced.add(url);
    this.#session.addNotice(
      "info",
      `The session's port ${port} is at ${url} on the machine that runs it. /jobs opens it.`,
    );
  }
}
