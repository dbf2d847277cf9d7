// Implements the Agent interface for pi.
import * as z from "zod";
import { runtimeFile } from "../../platform/install.ts";
import { log } from "../../platform/log.ts";
import { Choices, type Settings } from "../../protocol/controls.ts";
import { messageOf, Refusal } from "../../protocol/errors.ts";
import { USER_CALL } from "../../protocol/events.ts";
import { PLAN_MODE } from "../../protocol/tools.ts";
import {
  type Agent,
  AgentFailure,
  type AgentHost,
  type Briefing,
  type Message,
  type Place,
  type StartOptions,
  StoppedWhileStarting,
} from "../agent.ts";
import { PLAN_INSTRUCTIONS, warning } from "../notices.ts";
import { answerDialog, Dialog } from "./dialogs.ts";
import { GATE_COMMAND, GATE_TITLE } from "./gate-channel.ts";
import { LiveEvents } from "./live-events.ts";
import { toolEnded, toolStarted } from "./messages.ts";
import { findPi, MINIMUM_PI, NO_MODEL, sessionCommand } from "./program.ts";
import { type PiRecord, PiRpc } from "./rpc.ts";
import { standbyFor } from "./standby.ts";
import { undecidedResources } from "./trust.ts";

const State = z.object({
  model: z.object({ id: z.string(), provider: z.string(), contextWindow: z.number() }).optional(),
  thinkingLevel: z.string().optional(),
  sessionFile: z.string().optional(),
  sessionName: z.string().optional(),
  isStreaming: z.boolean(),
  autoCompactionEnabled: z.boolean().optional(),
});
const Commands = Choices.pick({ commands: true });
const Models = z.object({ models: z.array(z.object({ id: z.string(), provider: z.string() })) });
const Levels = z.object({ levels: z.array(z.string()) });
const Ran = z.object({
  truncated: z.boolean().optional(),
  output: z.string(),
  exitCode: z.number().nullish(),
  cancelled: z.boolean().optional(),
});
const Entries = z.object({
  entries: z.array(z.object({ id: z.string(), type: z.string(), summary: z.string().optional() })),
});
const Prompts = z.object({ messages: z.array(z.object({ entryId: z.string() })) });
const Disposition = z.object({ disposition: z.string() });

function fieldsOf({ text, images }: Message): object {
  return { message: text, images: images.map((image) => ({ type: "image", ...image })) };
}

function serversOf(tools: string[]): Choices["mcpServers"] {
  const parts = tools.map((tool) => /^mcp__(.+?)__(.+)$/.exec(tool)).filter((match) => match !== null);
  const byServer = Map.groupBy(parts, ([, server = ""]) => server);
  return [...byServer].map(([name, matches]) => ({ name, tools: matches.map(([, , tool = ""]) => tool) }));
}

export class PiAgent implements Agent {
  readonly ready: Promise<void>;
  readonly #host: AgentHost;
  readonly #events = new LiveEvents();
  #launching: Promise<PiRpc> | undefined;
  #rpc: PiRpc | undefined;
  readonly #closing = new AbortController();
  #promptTaken: Promise<unknown> = Promise.resolve();
  #inTurn = false;
  #lastDialog = "";
  /** pi has no modes, so planning is ours: the gate refuses edits, and the model is told to propose a plan. */
  #isPlanning: boolean;
  /** The tools that pi had when it took its last prompt. */
  #tools: string[] = [];

  constructor(options: StartOptions, host: AgentHost) {
    this.#isPlanning = options.previous.mode === PLAN_MODE;
    this.#host = host;
    this.ready = this.#start(options);
  }

  async prompt(message: Message): Promise<void> {
    this.#inTurn = true;
    const taken = this.#command("prompt", fieldsOf(message));
    this.#promptTaken = taken.catch(() => {});
    try {
      const { disposition } = Disposition.parse(await taken);
      // An extension's command starts no run by itself, so no `agent_settled` follows.
      if (disposition !== "handled" || (await this.#reportState()).isStreaming || !this.#inTurn) return;
      this.#inTurn = false;
      this.#host.emit({ type: "turn_ended", outcome: "completed" });
    } catch (error) {
      this.#inTurn = false;
      const [cause = ""] = messageOf(error).split("\n");
      if (cause.startsWith("No API key")) throw new AgentFailure("sign-in", `${cause} Run \`awb login\` to sign in.`);
      throw new Refusal(cause);
    }
  }

  async shell(command: string): Promise<void> {
    this.#events.shellOutput = "";
    this.#host.emit(toolStarted(USER_CALL, "bash", { command }));
    const { exitCode, cancelled, ...ran } = Ran.parse(await this.#command("bash", { command }));
    const output = this.#events.outputs.finish(USER_CALL, ran.output, ran.truncated);
    const text = exitCode ? `${output}\nCommand exited with code ${exitCode}` : output;
    this.#host.emit(toolEnded(USER_CALL, { content: [{ type: "text", text }] }, exitCode !== 0));
    this.#host.emit({ type: "turn_ended", outcome: cancelled ? "aborted" : "completed" });
  }

  outputOf(call: string): string | undefined {
    return this.#events.outputs.of(call);
  }

  async compact(instructions: string): Promise<void> {
    await this.#command("compact", { customInstructions: instructions || undefined });
    this.#host.emit({ type: "turn_ended", outcome: "completed" });
  }

  async choices(): Promise<Choices> {
    const [models, levels, commands] = await Promise.all(
      ["get_available_models", "get_available_thinking_levels", "get_commands"].map((type) => this.#command(type)),
    );
    return {
      models: Models.parse(models).models.map(({ provider, id }) => `${provider}/${id}`),
      thinking: Levels.parse(levels).levels,
      modes: ["default", PLAN_MODE],
      mcpServers: serversOf(this.#tools),
      commands: Commands.parse(commands).commands.filter(({ name }) => name !== GATE_COMMAND),
    };
  }

  async configure({ model, thinking, autoCompaction, name, mode }: Settings & { name?: string }): Promise<void> {
    if (mode) this.#isPlanning = mode === PLAN_MODE;
    const [, provider, modelId] = /^([^/]*)\/(.*)$/.exec(model ?? "") ?? [];
    if (model) await this.#command("set_model", { provider, modelId });
    if (thinking) await this.#command("set_thinking_level", { level: thinking });
    if (autoCompaction !== undefined) await this.#command("set_auto_compaction", { enabled: autoCompaction });
    if (name) await this.#command("set_session_name", { name });
    await this.#reportState();
  }

  leavePlanMode(): Promise<void> {
    return this.configure({ mode: "default" });
  }

  async summarizeTo({ after }: Place): Promise<string> {
    const entries = async () => Entries.parse(await this.#command("get_entries")).entries;
    const { length } = await entries();
    // When pi navigates to a prompt it goes to just before it, so the first prompt stands for the start.
    const target = after ?? Prompts.parse(await this.#command("get_fork_messages")).messages[0]?.entryId;
    await this.#command("prompt", { message: `/${GATE_COMMAND} ${target}` });
    const made = (await entries()).slice(length).find(({ type }) => type === "branch_summary");
    if (!made?.summary) throw new Refusal("pi made no summary, so the conversation stays where it was.");
    return made.summary;
  }

  async abort(): Promise<void> {
    // The prompt must reach pi first, or the abort would find nothing to end.
    await this.#promptTaken;
    // pi keeps queued messages through an abort, and would send them later.
    await this.#command("clear_queue");
    await Promise.all([this.#command("abort_bash"), this.#command("abort")]);
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await (await this.#launching?.catch(() => undefined))?.close();
  }

  async #start({ cwd, launch, ref, ephemeral, model, name, previous }: StartOptions): Promise<void> {
    const program = await findPi(launch);
    const { command, args } = program;
    const { signal } = this.#closing;
    const undecided = signal.aborted ? [] : undecidedResources(cwd, launch, args);
    const isTrusted = undecided.length > 0 && (await this.#host.trust(undecided, signal));
    if (signal.aborted || isTrusted === undefined) throw new StoppedWhileStarting();
    const own = ["--mode", "rpc", "--extension", runtimeFile("pi-extension.ts"), ...(isTrusted ? ["--approve"] : [])];
    const chosen = [
      ...(ref ? ["--session", ref] : ephemeral ? ["--no-session"] : []),
      ...(model ? ["--model", model] : []),
    ];
    const allArgs = [...own, ...args, ...chosen];
    const standby = (env: NodeJS.ProcessEnv) => standbyFor(program, allArgs, { cwd, env });
    this.#launching = this.#host
      .launch([...sessionCommand(program), ...allArgs], { cwd, env: launch.env, standby })
      .then((child) => new PiRpc(child, (record) => this.#receive(record)));
    const rpc = await this.#launching;
    this.#rpc = rpc;

    const { commands } = Commands.parse(
      await rpc.command("get_commands").catch((error) => {
        if (!this.#lastDialog) throw error;
        const cause = `A pi extension asked "${this.#lastDialog}" while pi started, when pi takes no answers.`;
        throw new Refusal(`${cause} Turn that extension off for the workbench.`);
      }),
    );
    if (!commands.some((known) => known.name === GATE_COMMAND)) {
      throw new Refusal(`${command} did not load the extension that asks before edits. Use pi ${MINIMUM_PI} or later.`);
    }
    // A requested model may name a thinking level after a colon, which the previous level must not override.
    if (!model?.includes(":")) await this.#restore(model ? { thinking: previous.thinking } : previous);
    const state = await this.#state();
    if (!state.model || state.model.provider === "unknown") throw new AgentFailure("sign-in", NO_MODEL);
    if (name && name !== state.sessionName) await rpc.command("set_session_name", { name });
    await this.#reportState();
    void rpc.exited.then((cause) => signal.aborted || this.#host.died(cause));
  }

  async #restore({ provider, model, thinking }: StartOptions["previous"]): Promise<void> {
    const current = provider ? (await this.#state()).model : undefined;
    if (provider && (provider !== current?.provider || model !== current.id)) {
      await this.#command("set_model", { provider, modelId: model }).catch((error) => {
        const instead = `${current?.provider}/${current?.id}`;
        this.#host.emit(warning(`This goes on with ${instead} in place of ${provider}/${model}: ${messageOf(error)}`));
      });
    }
    if (thinking && thinking !== (await this.#state()).thinkingLevel) {
      await this.#command("set_thinking_level", { level: thinking });
    }
  }

  async #state(): Promise<z.infer<typeof State>> {
    return State.parse(await this.#command("get_state"));
  }

  async #reportState(): Promise<z.infer<typeof State>> {
    const state = await this.#state();
    const {
      model,
      thinkingLevel: thinking,
      sessionFile: ref,
      sessionName: name,
      autoCompactionEnabled: autoCompaction,
    } = state;
    this.#host.report({
      ref,
      name,
      mode: this.#isPlanning ? PLAN_MODE : undefined,
      thinking,
      autoCompaction,
      model: model?.id,
      provider: model?.provider,
      contextWindow: model?.contextWindow,
    });
    return state;
  }

  #briefing(tools: string[]): Briefing {
    this.#tools = tools;
    const { news, standing } = this.#host.briefing();
    return { standing, news: this.#isPlanning ? [news, PLAN_INSTRUCTIONS].filter(Boolean).join("\n") : news };
  }

  async #steer(): Promise<void> {
    const message = this.#host.steering();
    if (message) await this.#command("steer", fieldsOf(message));
  }

  #command(type: string, fields?: object): Promise<unknown> {
    return this.#rpc?.command(type, fields) ?? Promise.reject(new Error("pi has not started"));
  }

  #receive(record: PiRecord): void {
    if (record.type === "extension_ui_request") {
      const dialog = Dialog.parse(record);
      if (dialog.title && dialog.title !== GATE_TITLE) this.#lastDialog = dialog.title;
      answerDialog(dialog, { ...this.#host, briefing: (tools) => this.#briefing(tools), steer: () => this.#steer() })
        .then((response) => response && this.#rpc?.send({ type: "extension_ui_response", id: dialog.id, ...response }))
        .catch((error) => log("could not answer a dialog of pi", error));
    } else if (record.type === "agent_start" && !this.#inTurn) {
      this.#inTurn = true;
      this.#host.emit({ type: "turn_started", prompt: "(started by a pi extension)" });
    } else {
      if (record.type === "agent_settled") this.#inTurn = false;
      for (const event of this.#events.translate(record)) this.#host.emit(event);
    }
  }
}
