// Holds an ACP agent's commands to the sandbox. The agent is given a stand-in for its shell, and each command that
// reaches the stand-in runs behind the words of the gate's verdict on it, exactly as one of pi's does.
import { realpathSync } from "node:fs";
import { orNothing } from "../../../platform/disk.ts";
import { environmentOf } from "../../../platform/procfs.ts";
import { Refusal } from "../../../protocol/errors.ts";
import type { SandboxState } from "../../../protocol/sessions.ts";
import { describeSandbox } from "../../../protocol/wording.ts";
import { hiddenVariables } from "../../../sandbox/credentials.ts";
import { hintFor, type Limits, sandboxDescription } from "../../../sandbox/hints.ts";
import { findSandbox } from "../../../sandbox/sandbox.ts";
import { headline } from "../../../transcript/lines.ts";
import type { AgentHost, ToolCall, Verdict } from "../../agent.ts";
import { warning } from "../../notices.ts";
import type { Adapter, CallFacts, ShellCommand, ShellPlace, ShellSetup } from "../adapter.ts";
import type { AcpCall } from "../calls.ts";
import { HOW_TO_ASK, REQUEST_LINE, readRequestLine } from "./request-line.ts";
import { type Invocation, installShell, StandIns } from "./stand-ins.ts";

interface Parts {
  name: string;
  host: AgentHost;
  adapter: Adapter;
  openCalls(): AcpCall[];
  /** The user starts the agent through a program of their own choice, which may run it in a container or elsewhere. */
  isIndirect: boolean;
  pid(): number | undefined;
  /** Returns the agent's own mode, if it is one in which the agent may act without asking. */
  unaskingMode(): string | undefined;
}

interface Allowed {
  call: string;
  command: string;
  cwd: string | undefined;
  verdict: Verdict;
  /** The environment whose secrets the verdict took into account. */
  env: Record<string, string>;
}

export class Confiner {
  readonly #parts: Parts;
  #standIns: StandIns | undefined;
  #place!: ShellPlace;
  #setup: ShellSetup = {};
  /** The environment from which a verdict takes the secrets that it hides. */
  #env: Record<string, string> = {};
  /** Why this process's commands cannot be confined, whatever the session's preset. */
  #obstacle: string | undefined;
  /** The commands that the gate has allowed, and that have not reached a stand-in yet. */
  #allowed: Allowed[] = [];
  /** What the sandbox withholds from each running command. */
  readonly #limits = new Map<string, Limits>();
  #hasSeenCommand = false;
  #state: SandboxState = { status: "off" };

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /**
   * Writes the stand-ins, and returns what makes the agent use them. Every process gets them, so that a change of
   * preset holds from the next command and needs no restart.
   */
  install(cwd: string, env: Record<string, string>): ShellSetup {
    const { name, adapter } = this.#parts;
    this.#standIns = new StandIns();
    this.#place = { folder: this.#standIns.folder, cwd, env };
    this.#env = env;
    const installed = installShell(name, adapter, this.#place);
    if (typeof installed === "string") this.#obstacle = installed;
    else this.#setup = installed;
    return this.#setup;
  }

  /** Brings the stand-ins and the session's state up to date with its preset and the config. */
  async update(): Promise<void> {
    const { host } = this.#parts;
    const state = await this.#currentState();
    if (isConfined(state)) this.#standIns?.listen((invocation) => this.#answer(invocation));
    const isNew = state.status !== this.#state.status || state.reason !== this.#state.reason;
    this.#state = state;
    host.report({ sandbox: state });
    if (isNew && state.reason) host.emit(warning(describeSandbox(state)));
  }

  /** What the model has to know of the sandbox, while its commands run in one. */
  get instructions(): string | undefined {
    if (!isConfined(this.#state)) return undefined;
    const temp = `Your other tools see the commands' $TMPDIR as ${this.#parts.host.tempFolder()}.`;
    const parts = [sandboxDescription(process.platform), temp, HOW_TO_ASK, this.#parts.adapter.shell?.advice];
    return `<sandbox>${parts.filter(Boolean).join(" ")}</sandbox>`;
  }

  /** Has the gate decide about a call. A command that it allows will find the verdict when it reaches a stand-in. */
  async permit(call: ToolCall, { isUnwrapped = false, unsandboxed }: CallFacts): Promise<Verdict> {
    const { host } = this.#parts;
    if (!call.isPlainCommand) return host.permit(call);
    await this.update();
    const env = this.#env;
    const whyUnconfined = this.#whyUnconfined(isUnwrapped);
    const verdict = await host.permit(whyUnconfined ? { ...call, whyUnconfined } : this.#confined(call, unsandboxed));
    if (verdict.allowed)
      this.#allowed.push({ call: call.call, command: call.title.trim(), cwd: realFolder(call.cwd), verdict, env });
    return verdict;
  }

  /** Forgets the commands of an earlier prompt, some of which may have been allowed and never run. */
  forgetCommands(): void {
    this.#allowed = [];
    this.#limits.clear();
  }

  /** Tells the user if the sandbox may be why a command failed, and returns what to tell the model, if anything. */
  callEnded(call: AcpCall): string | undefined {
    const { host, adapter } = this.#parts;
    this.#requireStandIn(call);
    const command = call.describe().title.trim();
    const limits = this.#limits.get(command);
    if (!limits) return undefined;
    this.#limits.delete(command);
    // Without an exit code, any command that runs a program may have failed.
    const failed = !call.hasSucceeded || Boolean(adapter.hidesExitCodes && limits.network !== "none");
    const hint = hintFor({ output: call.output, failed }, limits);
    if (hint) host.emit(warning(hint.forUser));
    return (
      hint && `<sandbox>About your command \`${headline(command, 80)}\`: ${hint.forModel}\n${HOW_TO_ASK}</sandbox>`
    );
  }

  close(): void {
    this.#standIns?.close();
    this.#standIns = undefined;
  }

  /**
   * Checks that a command which has succeeded came through a stand-in. If none ever has, the agent has stopped using
   * them, perhaps in a new version, and its commands must ask again.
   */
  #requireStandIn(call: AcpCall): void {
    const { name, host } = this.#parts;
    const promised = this.#allowed.find((each) => each.call === call.id && each.verdict.limits);
    if (!promised || !call.hasSucceeded || call.facts.runsInBackground || this.#hasSeenCommand) return;
    this.#obstacle = `${name} does not use the shell that the workbench gave it`;
    host.emit({ type: "notice", level: "error", text: `This command ran outside the sandbox: ${promised.command}` });
    void this.update();
  }

  async #currentState(): Promise<SandboxState> {
    const { name, host, adapter, pid, unaskingMode } = this.#parts;
    if (!host.confinesCommands()) return { status: "off" };
    const sandbox = await findSandbox();
    const reason =
      "missing" in sandbox ? sandbox.missing : (this.#obstacle ?? adapter.shell?.obstacle?.(this.#place, pid()));
    if (reason) return { status: "unavailable", reason };
    const mode = unaskingMode();
    const unheld = `in its mode ${mode}, ${name} may use its own file tools without asking, and they are not sandboxed`;
    return mode ? { status: "partial", reason: unheld } : { status: "on" };
  }

  #whyUnconfined(isUnwrapped: boolean): string | undefined {
    const { name, isIndirect } = this.#parts;
    if (!isConfined(this.#state))
      return this.#state.reason ?? `the commands of ${name} are sandboxed only under the presets auto and read-only`;
    if (isUnwrapped) return `${name} did not run the hook that wraps its commands`;
    return isIndirect && !this.#hasSeenCommand
      ? `${name} has not yet been seen to use the workbench's shell`
      : undefined;
  }

  #confined(call: ToolCall, unsandboxed = false): ToolCall {
    const { request, command } = readRequestLine(call.title);
    const sandboxRequest = { ...request, unsandboxed: unsandboxed || request.unsandboxed };
    const resources = [...(this.#setup.resources ?? []), ...(call.resources ?? [])];
    return { ...call, title: command, sandboxRequest, resources, env: this.#env };
  }

  async #answer({ pid, words, cwd: folder }: Invocation): Promise<string[]> {
    const read = this.#parts.adapter.shell?.read(words, this.#place);
    if (!read) return words;
    this.#hasSeenCommand = true;
    this.#env = { ...this.#env, ...secretsOf(pid, this.#env) };
    const cwd = realFolder(folder);
    const index = this.#allowed.findLastIndex((each) => each.command === read.command.trim() && each.cwd === cwd);
    // A verdict's sandbox has no room for the agent's own, so a nested command gets a new one.
    const [known] = index < 0 || read.isNested ? [] : this.#allowed.splice(index, 1);
    const { allowed, message, wrapper = [], limits } = known?.verdict ?? (await this.#judgeUnasked(read, cwd));
    if (!allowed) throw new Refusal(message);
    if (!limits) return [...wrapper, ...read.words];
    if (!read.isNested) this.#limits.set(read.command.trim(), limits);
    const unforeseen = Object.keys(this.#env).filter(
      (name) => known && limits.network !== "whole" && !Object.hasOwn(known.env, name),
    );
    const hiding = unforeseen.length > 0 ? ["/usr/bin/env", ...unforeseen.flatMap((name) => ["-u", name])] : [];
    return [...hiding, ...wrapper, ...(read.sandboxedWords ?? read.words)];
  }

  /** A command that the agent runs without asking gets the sandbox that needs no consent, unless it asks for more. */
  async #judgeUnasked({ command, isNested, resources }: ShellCommand, cwd: string | undefined): Promise<Verdict> {
    const { name, host, adapter, openCalls } = this.#parts;
    if (!host.confinesCommands()) return { allowed: true, message: "" };
    if (isNested && REQUEST_LINE.test(command)) {
      const cause = `The command did not run, because its first line cannot widen the sandbox of ${name} itself.`;
      throw new Refusal(`${cause} ${adapter.shell?.advice ?? ""}`);
    }
    const open = openCalls().map((call) => call.describe());
    const announced = open.find(({ title }) => title.trim() === command.trim());
    if (announced && REQUEST_LINE.test(command)) return host.permit(this.#confined({ ...announced, cwd }));
    const call = {
      call: announced?.call ?? "",
      name: "bash",
      action: "execute",
      input: "{}",
      isPlainCommand: true,
    } as const;
    return host.confineUnasked(this.#confined({ ...call, title: command, cwd, isNested, resources }));
  }
}

/** Returns the secrets that an agent has added to a process's environment, as from its own settings. */
function secretsOf(pid: number, known: Record<string, string>): Record<string, string> {
  const variables = environmentOf(pid).map((entry) => /^([^=]+)=(.*)$/s.exec(entry)?.slice(1) ?? []);
  const added = Object.fromEntries(variables.filter(([name]) => name && !Object.hasOwn(known, name)));
  return Object.fromEntries(Object.keys(hiddenVariables(added, [])).map((name) => [name, added[name]]));
}

function isConfined({ status }: SandboxState): boolean {
  return status === "on" || status === "partial";
}

function realFolder(path: string | undefined): string | undefined {
  return path && (orNothing(() => realpathSync(path)) ?? path);
}
