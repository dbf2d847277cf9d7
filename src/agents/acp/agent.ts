// Implements the Agent interface for an agent that speaks the Agent Client Protocol (ACP).

import type * as acp from "@agentclientprotocol/sdk";
import type * as unstable from "@agentclientprotocol/sdk/unstable";
import { currentBuild } from "../../platform/install.ts";
import { configFile } from "../../platform/paths.ts";
import { type Choices, oneOf, type Settings } from "../../protocol/controls.ts";
import { messageOf, Refusal } from "../../protocol/errors.ts";
import type { SessionEvent } from "../../protocol/events.ts";
import { TOOL_SERVER_NAME } from "../../protocol/tools.ts";
import { type Agent, type AgentHost, type Message, type StartOptions, StoppedWhileStarting } from "../agent.ts";
import { CUT_OFF, warning } from "../notices.ts";
import { findAcpAgent, projectSettings } from "./catalog.ts";
import { type Link, loadSdk, openLink } from "./link.ts";
import type { Setting } from "./settings.ts";
import { AcpUpdates } from "./updates.ts";

const START_LIMIT_MS = 60_000;
const CANCELLED: acp.RequestPermissionResponse = { outcome: { outcome: "cancelled" } };
const STOP_NOTICES: Partial<Record<acp.StopReason, SessionEvent>> = {
  max_tokens: CUT_OFF,
  max_turn_requests: warning("The agent reached its limit of steps for one turn."),
  refusal: warning("The model refused to go on."),
};

export class AcpAgent implements Agent {
  readonly ready: Promise<void>;
  readonly #name: string;
  readonly #host: AgentHost;
  readonly #updates: AcpUpdates;
  #launching: Promise<Link> | undefined;
  #link!: Link;
  #sessionId = "";
  #takesImages = false;
  readonly #closing = new AbortController();
  #isAborted = false;
  /**
   * The user's notes on permission requests. ACP's answer cannot carry text, so they are sent as a follow-up prompt.
   */
  #remarks: string[] = [];
  #sentInstructions: string | undefined;
  #countedCost = 0;

  constructor(name: string, options: StartOptions, host: AgentHost) {
    this.#name = name;
    this.#host = host;
    this.#updates = new AcpUpdates(host, options.cwd);
    this.ready = this.#start(options);
  }

  async prompt({ text, images }: Message): Promise<void> {
    if (images.length > 0 && !this.#takesImages) throw this.#unable("take images");
    this.#isAborted = false;
    this.#remarks = [];
    await this.#host.prepareRecording();
    this.#host.report({ conversation: this.#sessionId });
    const texts = [text, ...(text.startsWith("/") ? [] : this.#briefing())];
    let prompt: acp.ContentBlock[] = [
      ...texts.map((each) => ({ type: "text" as const, text: each })),
      ...images.map((image) => ({ type: "image" as const, ...image })),
    ];
    let stop: acp.StopReason = "cancelled";
    while (!this.#isAborted && prompt.length > 0) {
      stop = await this.#send(prompt);
      prompt = this.#remarks.splice(0).map((remark) => ({ type: "text", text: remark }));
    }
    const notice = STOP_NOTICES[stop];
    if (notice) this.#host.emit(notice);
    this.#host.emit({ type: "turn_ended", outcome: stop === "cancelled" ? "aborted" : "completed" });
  }

  async shell(): Promise<void> {
    throw this.#unable("run a !command. Use the worksheet, with !!");
  }

  async compact(instructions: string): Promise<void> {
    if (!this.#updates.commands.some(({ name }) => name === "compact")) throw this.#unable("compact on request");
    await this.prompt({ text: `/compact ${instructions}`.trim(), images: [] });
  }

  async choices(): Promise<Choices> {
    const { settings, commands } = this.#updates;
    return {
      models: settings.choices("model"),
      thinking: settings.choices("thinking"),
      modes: settings.choices("mode"),
      commands,
    };
  }

  async configure({ model, thinking, mode, autoCompaction }: Settings): Promise<void> {
    if (autoCompaction !== undefined) throw this.#unable("switch its automatic compaction from here");
    await this.#set({ model, thinking, mode });
    this.#updates.reportSettings();
  }

  async summarizeTo(): Promise<string> {
    throw this.#unable("go back in its conversation");
  }

  async abort(): Promise<void> {
    this.#isAborted = true;
    await this.#link.cancel(this.#sessionId);
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await (await this.#launching?.catch(() => undefined))?.child.close();
  }

  #unable(what: string): Refusal {
    return new Refusal(`${this.#name} cannot ${what}.`);
  }

  #briefing(): string[] {
    const { news, standing } = this.#host.briefing();
    const changed = standing === this.#sentInstructions ? undefined : standing;
    this.#sentInstructions = standing;
    return [news, changed].filter((words) => words !== undefined);
  }

  async #send(prompt: acp.ContentBlock[]): Promise<acp.StopReason> {
    this.#updates.forgetCalls();
    const response = await this.#link.request("session/prompt", { sessionId: this.#sessionId, prompt });
    // `usage` is not yet in the stable protocol, but many agents send it.
    const { stopReason, usage } = response as unstable.PromptResponse;
    const { cost, contextTokens } = this.#updates;
    this.#host.emit({
      type: "message_ended",
      usage: {
        input: usage?.inputTokens ?? 0,
        output: usage?.outputTokens ?? 0,
        cacheRead: usage?.cachedReadTokens ?? 0,
        cacheWrite: usage?.cachedWriteTokens ?? 0,
        cost: Math.max(0, cost - this.#countedCost),
      },
    });
    this.#countedCost = cost;
    // `usage` sums all the turn's requests, so the context's size has to be reported separately.
    this.#host.report({ contextTokens });
    return stopReason;
  }

  async #permit({ toolCall, options }: acp.RequestPermissionRequest): Promise<acp.RequestPermissionResponse> {
    const call = this.#updates.updateCall({ ...toolCall, status: undefined });
    if (!call || this.#isAborted) return CANCELLED;
    call.hasAsked = true;
    const { allowed, message, endsTurn } = call.isOwn
      ? { allowed: true, message: "", endsTurn: false }
      : await this.#host.permit(call.describe()).catch((error) => {
          const refused = messageOf(error);
          this.#host.emit({ type: "tool_updated", call: call.id, status: "rejected", review: refused });
          return { allowed: false, message: refused, endsTurn: false };
        });
    // A prompt that starts with a path would be taken for a slash command.
    if (message) this.#remarks.push(message.replace(/^\//, "Note: /"));
    // An "always" option is never chosen, because the agent would save it in its own settings and stop asking.
    const option = options.find(({ kind }) => kind === (allowed ? "allow_once" : "reject_once"));
    this.#isAborted ||= endsTurn === true;
    // A denial cancels the prompt, so that the model does not go on before it has been told the reason.
    if (!allowed) await this.#link.cancel(this.#sessionId);
    return option && !this.#isAborted ? { outcome: { outcome: "selected", optionId: option.optionId } } : CANCELLED;
  }

  async #set(wanted: Partial<Record<Setting, string>>): Promise<void> {
    const { settings } = this.#updates;
    for (const setting of ["model", "thinking", "mode"] as const) {
      const value = wanted[setting];
      if (value && value !== settings.current(setting) && settings.choices(setting).includes(value))
        await settings.set(this.#link, this.#sessionId, setting, value);
    }
  }

  async #requireTrust(settings: string[]): Promise<void> {
    const isTrusted = settings.length === 0 || (await this.#host.trust(settings, this.#closing.signal));
    if (isTrusted === undefined) throw new StoppedWhileStarting();
    if (isTrusted) return;
    const remedy = "Use pi, or be asked again: `awb grants`, then `awb revoke`.";
    throw new Refusal(`${this.#name} cannot start without loading ${settings[0]}, which you do not trust. ${remedy}`);
  }

  async #start(options: StartOptions): Promise<void> {
    const { cwd, launch, model, previous } = options;
    const entry = findAcpAgent(this.#name, launch);
    await this.#requireTrust(projectSettings(entry, cwd, launch));
    const sdk = await loadSdk();
    if (this.#closing.signal.aborted) throw new StoppedWhileStarting();
    this.#launching = this.#host
      .launch([entry.program, ...(entry.args ?? [])], { cwd, env: { ...launch.env, ...entry.env } })
      .then((child) =>
        openLink(sdk, this.#name, entry.login, child, {
          update: ({ sessionId, update }) =>
            (!this.#sessionId || sessionId === this.#sessionId) && this.#updates.receive(update),
          permission: (request) => this.#permit(request),
        }),
      );
    this.#link = await this.#launching;
    const silence = Promise.withResolvers<never>();
    const timer = setTimeout(
      () => silence.reject(new Refusal(`${entry.program} did not answer within a minute. Does it speak ACP?`)),
      START_LIMIT_MS,
    );
    await Promise.race([this.#openSession(sdk.PROTOCOL_VERSION, options), silence.promise]).finally(() =>
      clearTimeout(timer),
    );

    const { settings } = this.#updates;
    if (entry.mode && !settings.choices("mode").includes(entry.mode)) {
      const remedy = `Set agents.${this.#name}.mode in ${configFile()} to the one in which it asks`;
      throw new Refusal(
        `${this.#name} has no mode "${entry.mode}". ${remedy}: ${settings.choices("mode").join(", ")}.`,
      );
    }
    await this.#set({ mode: entry.mode });
    await this.#set({ ...previous, ...(model && { model: oneOf(settings.choices("model"), model, "model") }) });
    this.#updates.isLive = true;
    this.#updates.reportSettings();
    void this.#link.child.exited.then((cause) => this.#closing.signal.aborted || this.#host.died(cause));
  }

  async #openSession(protocolVersion: number, { cwd, ref }: StartOptions): Promise<void> {
    const link = this.#link;
    const clientInfo = { name: "agent-workbench", version: currentBuild().version };
    const { agentCapabilities: can, authMethods } = await link.request("initialize", { protocolVersion, clientInfo });
    link.signIn = authMethods?.[0]?.description ?? undefined;
    this.#takesImages = can?.promptCapabilities?.image === true;

    const { command, args, env } = this.#host.toolServer();
    const variables = Object.entries(env).map(([name, value]) => ({ name, value }));
    const place = { cwd, mcpServers: [{ name: TOOL_SERVER_NAME, command, args, env: variables }] };
    if (ref) {
      try {
        if (!can?.sessionCapabilities?.resume && !can?.loadSession) throw new Refusal("it offers no way to");
        const method = can.sessionCapabilities?.resume ? "session/resume" : "session/load";
        this.#updates.settings.note(await link.request(method, { ...place, sessionId: ref }));
        this.#sessionId = ref;
        return;
      } catch (error) {
        // Only a conversation that is gone for good is replaced. Any other failure may be temporary.
        if (!/no way to|not found|no (such )?(session|conversation)/i.test(messageOf(error))) throw error;
        const text = `${this.#name} cannot resume, so the model starts without the turns above: ${messageOf(error)}`;
        this.#host.emit(warning(text));
      }
    }
    const opened = await link.request("session/new", place);
    this.#sessionId = opened.sessionId;
    this.#updates.settings.note(opened);
  }
}
