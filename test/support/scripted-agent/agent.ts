// An agent that lives inside the daemon and stands in for pi. It asks the scripted model for each step, passes every
// tool call through the real gate, and saves its conversation in pi's format.

import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Agent, AgentHost, Message, Place, StartOptions } from "../../../src/agents/agent.ts";
import { COMPACTED } from "../../../src/agents/notices.ts";
import { assistantEnded, toolEnded, toolStarted, turnEnded } from "../../../src/agents/pi/messages.ts";
import { NO_MODEL } from "../../../src/agents/pi/program.ts";
import { agentFolder, readSettings } from "../../../src/agents/pi/session-folders.ts";
import { readConfig } from "../../../src/platform/config.ts";
import type { Choices, Settings } from "../../../src/protocol/controls.ts";
import { Refusal } from "../../../src/protocol/errors.ts";
import { type SessionEvent, USER_CALL } from "../../../src/protocol/events.ts";
import { PLAN_MODE } from "../../../src/protocol/tools.ts";
import { Conversation } from "./conversation.ts";
import { askModel } from "./model.ts";
import { Shell } from "./shell.ts";
import { runTool, type ToolContext, withExitCode } from "./tools.ts";

const PROVIDER = "scripted";
const THINKING_LEVELS = ["off", "minimal", "low", "medium", "high"];

interface Provider {
  baseUrl: string;
  models: { id: string; contextWindow: number }[];
}

const textPart = (text: string) => ({ type: "text", text });

/** A test that sets pi up in these ways would otherwise pass without testing any of it. */
function refuseWhatNeedsPi({ cwd, launch }: StartOptions): void {
  const { command, args } = { ...readConfig().agents.pi, ...launch.pi };
  const folders = [agentFolder(cwd, launch), join(cwd, ".pi")];
  const resources = ["extensions", "skills", "prompts", "APPEND_SYSTEM.md"];
  if (command || args?.length || folders.some((folder) => resources.some((name) => existsSync(join(folder, name)))))
    throw new Refusal('This test sets up pi itself, so it needs createWorld({ pi: "real" }).');
}

export class ScriptedAgent implements Agent {
  readonly ready: Promise<void>;
  readonly #host: AgentHost;
  readonly #cwd: string;
  readonly #shell: Shell;
  readonly #conversation: Conversation;
  readonly #provider: Provider;
  #state: { model?: string; thinking: string; name?: string; autoCompaction: boolean; mode?: string };
  #turn = new AbortController();

  constructor(options: StartOptions, host: AgentHost) {
    const { cwd, launch, name, previous } = options;
    refuseWhatNeedsPi(options);
    const { providers } = readSettings(join(agentFolder(cwd, launch), "models.json"));
    const provider = (providers as Record<string, Provider> | undefined)?.[PROVIDER];
    if (!provider) throw new Refusal(NO_MODEL);
    this.#provider = provider;
    this.#host = host;
    this.#cwd = cwd;
    this.#conversation = new Conversation(options);
    const model = options.model?.split("/").at(-1) ?? previous.model ?? provider.models[0]?.id;
    this.#state = { model, name, thinking: previous.thinking ?? "medium", autoCompaction: true, mode: previous.mode };
    this.#shell = new Shell(host, { cwd, env: launch.env });
    this.ready = this.#shell.ready.then(() => this.#report());
  }

  async prompt(message: Message): Promise<void> {
    this.#turn = new AbortController();
    const { news, standing = "" } = this.#host.briefing();
    this.#addPrompt(message);
    if (news) this.#conversation.add({ type: "custom_message", customType: "agent-workbench", content: news });
    void this.#play(standing, this.#turn).then((ended) => this.#host.emit(ended));
  }

  async shell(command: string): Promise<void> {
    this.#turn = new AbortController();
    const { signal } = this.#turn;
    this.#host.emit(toolStarted(USER_CALL, "bash", { command }));
    const onOutput = (text: string) => this.#host.emit({ type: "tool_updated", call: USER_CALL, output: { text } });
    const ran = await this.#shell.runAsUser(command, { signal, onOutput });
    this.#conversation.addMessage({ role: "bashExecution", command, ...ran });
    this.#host.emit(toolEnded(USER_CALL, { content: [textPart(withExitCode(ran))] }, ran.exitCode !== 0));
    this.#host.emit({ type: "turn_ended", outcome: signal.aborted ? "aborted" : "completed" });
  }

  async compact(): Promise<void> {
    this.#conversation.add({ type: "compaction", summary: "A summary" });
    this.#host.emit(COMPACTED);
    this.#host.emit({ type: "turn_ended", outcome: "completed" });
  }

  async choices(): Promise<Choices> {
    const models = this.#provider.models.map(({ id }) => `${PROVIDER}/${id}`);
    return { models, thinking: THINKING_LEVELS, modes: ["default", PLAN_MODE], commands: [], mcpServers: [] };
  }

  async configure({ model, thinking, autoCompaction, name, mode }: Settings & { name?: string }): Promise<void> {
    if (name) this.#conversation.add({ type: "session_info", name });
    this.#state = {
      model: model?.split("/").at(-1) ?? this.#state.model,
      thinking: thinking ?? this.#state.thinking,
      autoCompaction: autoCompaction ?? this.#state.autoCompaction,
      name: name ?? this.#state.name,
      mode: mode ?? this.#state.mode,
    };
    this.#report();
  }

  leavePlanMode(): Promise<void> {
    return this.configure({ mode: "default" });
  }

  async summarizeTo({ after }: Place): Promise<string> {
    const summary = "A summary";
    this.#conversation.add({ type: "branch_summary", parentId: after, summary });
    return summary;
  }

  async abort(): Promise<void> {
    this.#turn.abort();
  }

  close(): Promise<void> {
    this.#turn.abort();
    return this.#shell.close();
  }

  #report(): void {
    const contextWindow = this.#provider.models.find(({ id }) => id === this.#state.model)?.contextWindow;
    this.#host.report({ ...this.#state, ref: this.#conversation.file, provider: PROVIDER, contextWindow });
  }

  #addPrompt({ text, images }: Message): void {
    const content = [textPart(text), ...images.map((image) => ({ type: "image", ...image }))];
    this.#conversation.addMessage({ role: "user", content });
  }

  /** Plays the model's steps until one calls no tool, and resolves with the event that ends the turn. */
  async #play(system: string, turn: AbortController): Promise<SessionEvent> {
    const host = this.#host;
    const context: ToolContext = { host, cwd: this.#cwd, shell: this.#shell, turn };
    while (!turn.signal.aborted) {
      const messages = [{ role: "system", content: system }, ...this.#conversation.forModel()];
      const reply = await askModel(this.#provider.baseUrl, messages, turn.signal, (event) => host.emit(event));
      const answer = { ...reply, model: this.#state.model };
      this.#conversation.addMessage({ ...answer, usage: answer.usage && { ...answer.usage, cost: { total: 0 } } });
      for (const event of assistantEnded(answer)) host.emit(event);
      if (answer.stopReason !== "toolUse") return turnEnded(answer);

      for (const { id, name, arguments: input } of answer.content) {
        if (!id || !name || turn.signal.aborted) continue;
        host.emit(toolStarted(id, name, input));
        const { text, patch, isError } = await runTool(context, id, name, input);
        const result = { content: [textPart(text)], details: { patch } };
        this.#conversation.addMessage({ role: "toolResult", toolCallId: id, ...result, isError });
        host.emit(toolEnded(id, result, isError));
      }
      const steering = turn.signal.aborted ? undefined : host.steering();
      if (steering) this.#addPrompt(steering);
    }
    this.#conversation.addMessage({ role: "assistant", content: [], stopReason: "aborted" });
    return { type: "turn_ended", outcome: "aborted" };
  }
}
