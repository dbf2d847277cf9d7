// Runs the turns of an ACP agent: those that a prompt begins, and those that it begins by itself. It also answers the
// agent's requests. An answer in ACP cannot carry text, so what the model has to be told is sent as a further message.
import { once } from "node:events";
import type * as acp from "@agentclientprotocol/sdk";
import type * as unstable from "@agentclientprotocol/sdk/unstable";
import { log } from "../../platform/log.ts";
import { messageOf } from "../../protocol/errors.ts";
import type { SessionEvent } from "../../protocol/events.ts";
import type { AgentHost, Message, Verdict } from "../agent.ts";
import { CUT_OFF, warning } from "../notices.ts";
import { type Adapter, at } from "./adapter.ts";
import type { AcpCall } from "./calls.ts";
import { readForm } from "./forms.ts";
import type { Handlers, Link } from "./link.ts";
import type { Confiner } from "./shell/confiner.ts";
import type { AcpUpdates } from "./updates.ts";

const CANCELLED: acp.RequestPermissionResponse = { outcome: { outcome: "cancelled" } };
const ALLOWED: Verdict = { allowed: true, message: "" };
const SHORT_STOPS: Partial<Record<acp.StopReason, SessionEvent>> = {
  max_tokens: CUT_OFF,
  max_turn_requests: warning("The agent reached its limit of steps for one turn."),
  refusal: warning("The model refused to go on."),
};
/** An agent that never says whether it is working has finished a turn of its own once it is silent for this long. */
const SILENCE_MS = 2000;
/** A call whose arguments have not come by then is judged without them, which makes it ask. */
const ARGUMENTS_MS = 10_000;

interface Parts {
  name: string;
  host: AgentHost;
  adapter: Adapter;
  updates: AcpUpdates;
  confiner: Confiner;
  link(): Link;
  stopPlanning(): Promise<void>;
}

interface Turn {
  isAborted: boolean;
  /** What the model has yet to be told. */
  messages: acp.ContentBlock[];
  /** The prompt is being cancelled, so `messages` have to wait for the next one. */
  isStartingOver: boolean;
  /** The prompt is to be cancelled once the current step has ended. */
  startsOverAfterStep: boolean;
  steering?: Promise<void>;
}

export class AcpTurns {
  readonly handlers: Handlers;
  readonly #parts: Parts;
  #turn: Turn | undefined;
  /** What the agent has sent while a turn for it is being begun. */
  #held: (() => void)[] | undefined;
  #canSteer = false;
  #countedCost = 0;
  /** What the sandbox last kept a command from, for an agent that can be told only with the next prompt. */
  #advice: string | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
    const { adapter, updates } = parts;
    const inOwnTurn = () => new Promise<void>((resume) => this.#inOrder(updates.isLive, resume));
    this.handlers = {
      update: (sent) => this.#inOrder(updates.isNewWork(sent), () => updates.receive(sent, this.#turn !== undefined)),
      notification: (method, params) => {
        const signal = adapter.readNotification?.(method, params);
        if (signal) this.#inOrder(false, () => updates.signal(signal));
      },
      permission: (request) => inOwnTurn().then(() => this.#permit(request)),
      elicitation: (request, signal) => inOwnTurn().then(() => this.#elicit(request, signal)),
      resetsAt: () => (updates.resetsAt && updates.resetsAt > Date.now() ? updates.resetsAt : undefined),
    };
    updates.on("callEnded", (call) => this.#afterCall(call));
    updates.on("stepEnded", () => this.#afterStep());
  }

  /** `totalCost` is what the conversation had cost before this process, which the agent's running total includes. */
  ready(canSteer: boolean, totalCost = 0): void {
    this.#canSteer = canSteer;
    this.#countedCost = totalCost;
  }

  /** Runs a turn to its end. `briefing` holds further texts to send along with the message. */
  async run(message: Message, briefing: string[]): Promise<void> {
    const turn = this.#begin();
    const advice = this.#advice && !message.text.startsWith("/") ? [this.#advice] : [];
    this.#advice = undefined;
    turn.messages = contentOf(message).toSpliced(1, 0, ...[...briefing, ...advice].map(textBlock));
    await this.#runToEnd(turn, false);
  }

  /** Ends the running prompt after its current step, and goes on with a new one that says `text`. */
  startOverAfterStep(text: string): void {
    if (!this.#turn) return;
    this.#turn.startsOverAfterStep = true;
    this.#turn.messages.push(textBlock(text));
  }

  async abort(): Promise<void> {
    const { updates, link } = this.#parts;
    if (this.#turn) this.#turn.isAborted = true;
    updates.emit("changed");
    // A subagent in the background outlasts the cancelling of its parent.
    await Promise.all([updates.session, ...updates.subagents.running].map((session) => link().cancel(session)));
  }

  #begin(): Turn {
    this.#turn = { isAborted: false, messages: [], isStartingOver: false, startsOverAfterStep: false };
    return this.#turn;
  }

  /** Runs `handle` in the order of arrival. If it is new work outside a turn, a turn is begun for it first. */
  #inOrder(isNewWork: boolean, handle: () => void): void {
    if (this.#held) {
      this.#held.push(handle);
    } else if (isNewWork && !this.#turn) {
      this.#held = [handle];
      void this.#runOwnTurn();
    } else {
      this.#logFailure(handle);
    }
  }

  #logFailure(handle: () => void): void {
    try {
      handle();
    } catch (error) {
      log(`${this.#parts.name} sent something that could not be handled`, error);
    }
  }

  async #runOwnTurn(): Promise<void> {
    const { name, host } = this.#parts;
    const turn = (await host.beginTurn(`(${name} went on by itself)`).catch(() => false)) && this.#begin();
    // If a prompt has begun a turn instead, it reaches this agent within the same tick.
    if (!turn) await new Promise(setImmediate);
    const held = this.#held ?? [];
    this.#held = undefined;
    for (const handle of held) this.#logFailure(handle);
    if (!turn) return;
    await this.#runToEnd(turn, true).catch((error) =>
      host.emit({ type: "turn_ended", outcome: "failed", failure: "agent-error", cause: messageOf(error) }),
    );
  }

  async #runToEnd(turn: Turn, isOwn: boolean): Promise<void> {
    const { host, updates } = this.#parts;
    let stop: acp.StopReason = "end_turn";
    try {
      await host.prepareRecording();
      host.report({ conversation: updates.session, bookmark: undefined });
      do {
        if (turn.messages.length > 0 && !turn.isAborted) stop = await this.#send(turn);
        await this.#whileWorking(turn, isOwn);
        await turn.steering;
      } while (turn.messages.length > 0 && !turn.isAborted);
    } finally {
      this.#turn = undefined;
      updates.subagents.endAll();
      // What a cancelled agent still sends must not pass for new work.
      if (turn.isAborted) updates.isBusy &&= false;
      this.#countCost();
    }
    const outcome = turn.isAborted || stop === "cancelled" ? "aborted" : "completed";
    const { session: conversation, lastMessage: after, totalCost } = updates;
    const canFork = outcome === "completed" && after && this.#parts.adapter.forkMeta;
    if (canFork) host.report({ bookmark: { conversation, after, totalCost } });
    const notice = SHORT_STOPS[stop];
    if (notice) host.emit(notice);
    host.emit({ type: "turn_ended", outcome });
  }

  async #send(turn: Turn): Promise<acp.StopReason> {
    const { host, updates, link } = this.#parts;
    updates.forgetCalls();
    this.#parts.confiner.forgetCommands();
    updates.lastMessage = undefined;
    [turn.isStartingOver, turn.startsOverAfterStep] = [false, false];
    updates.noteSent(turn.messages);
    const response = await link().request("session/prompt", {
      sessionId: updates.session,
      prompt: turn.messages.splice(0),
    });
    if (response.stopReason !== "cancelled") updates.leaveCommandsRunning();
    // `usage` is not yet in the stable protocol, but many agents send it.
    const { stopReason, usage } = response as unstable.PromptResponse;
    const [input, output] = [usage?.inputTokens ?? 0, usage?.outputTokens ?? 0];
    const [cacheRead, cacheWrite] = [usage?.cachedReadTokens ?? 0, usage?.cachedWriteTokens ?? 0];
    host.emit({ type: "message_ended", usage: { input, output, cacheRead, cacheWrite, cost: 0 } });
    // `usage` sums all the turn's requests, so the context's size has to be reported separately.
    host.report({ contextTokens: updates.contextTokens });
    return stopReason;
  }

  #countCost(): void {
    const { host, updates } = this.#parts;
    const { totalCost = this.#countedCost } = updates;
    if (totalCost === this.#countedCost) return;
    // A total that has fallen means that the agent has started counting again.
    const cost = totalCost > this.#countedCost ? totalCost - this.#countedCost : totalCost;
    this.#countedCost = totalCost;
    host.emit({ type: "message_ended", usage: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, cost } });
    host.report({ totalCost });
  }

  /** Resolves once no subagent works, nor in its own turn the agent itself, or once there is something to tell it. */
  async #whileWorking(turn: Turn, isOwn: boolean): Promise<void> {
    const { updates } = this.#parts;
    while (!turn.isAborted && !(turn.isStartingOver && turn.messages.length > 0)) {
      const mayBeWorking = isOwn && updates.isBusy === undefined;
      const works =
        updates.subagents.running.length > 0 ||
        (isOwn && updates.isBusy) ||
        (mayBeWorking && updates.openCalls.length > 0);
      if (!works && !mayBeWorking) return;
      const signal = works ? undefined : AbortSignal.timeout(SILENCE_MS);
      if (!(await once(updates, "changed", { signal }).catch(() => false))) return;
    }
  }

  #afterCall(call: AcpCall): void {
    const { confiner, host } = this.#parts;
    const advice = confiner.callEnded(call);
    if (!this.#canSteer || call.isOfSubagent) this.#advice = advice ?? this.#advice;
    else for (const text of [host.networkNews(), advice]) if (text) this.#turn?.messages.push(textBlock(text));
  }

  /** Between two steps is when the model can best take a message, and the last moment at which the user can change one. */
  #afterStep(): void {
    const { host, updates, link } = this.#parts;
    const turn = this.#turn;
    if (!turn || turn.isAborted || turn.isStartingOver) return;
    if (turn.startsOverAfterStep) return void this.#startOver(turn);
    if (!this.#canSteer) return;
    const steered = host.steering();
    const prompt = [...turn.messages.splice(0), ...(steered ? contentOf(steered) : [])];
    if (prompt.length === 0) return;
    updates.noteSent(prompt);
    const params = { sessionId: updates.session, prompt, _meta: { steering: { idleBehavior: "promptRequired" } } };
    const sending = link()
      .extension("_session/steering", params)
      .catch((error) => log("could not steer", error))
      // A message that missed the running prompt is sent as the next one.
      .then((response) => void (at(response, "outcome") === "injected" || turn.messages.unshift(...prompt)));
    turn.steering = Promise.all([turn.steering, sending]).then(() => {});
  }

  async #startOver(turn: Turn): Promise<void> {
    const { updates, link } = this.#parts;
    turn.isStartingOver = true;
    await link().cancel(updates.session);
  }

  async #permit({
    sessionId,
    toolCall,
    options,
  }: acp.RequestPermissionRequest): Promise<acp.RequestPermissionResponse> {
    const { adapter, updates } = this.#parts;
    const turn = this.#turn;
    const call = turn && updates.updateCall(sessionId, { ...toolCall, status: undefined });
    if (!call || turn.isAborted) return CANCELLED;
    call.hasAsked = true;
    const needsNoConsent = call.ownTool || adapter.isPreliminary?.(toolCall, call.kind);
    const { allowed, message, endsTurn, isDone = false } = needsNoConsent ? ALLOWED : await this.#judge(call);
    call.isDone = isDone;
    turn.isAborted ||= endsTurn === true;
    // A message that starts with a path would be taken for a slash command.
    if (message) turn.messages.push(textBlock(aboutSubagent(call) + message.replace(/^\//, "Note: /")));
    // Cancelling keeps the model from going on before it has been told the reason, but it may also end subagents.
    const goesOn = adapter.goesOnAfterRefusal && this.#canSteer && !call.facts.plan;
    if (turn.isAborted || (!allowed && !goesOn)) await this.#startOver(turn);
    // An "always" option is never chosen, because the agent would save it in its own settings and stop asking.
    const option = options.find(({ kind }) => kind === (allowed ? "allow_once" : "reject_once"));
    return option && !turn.isAborted ? { outcome: { outcome: "selected", optionId: option.optionId } } : CANCELLED;
  }

  async #judge(call: AcpCall): Promise<Verdict> {
    const { host, adapter, confiner } = this.#parts;
    try {
      if (call.facts.plan) return await this.#judgePlan(call.facts.plan());
      const late = once(AbortSignal.timeout(ARGUMENTS_MS), "abort").then(() => [
        "The agent has not sent its arguments.",
      ]);
      const doubts = (adapter.asksBeforeArguments && (await Promise.race([call.started, late]))) || [];
      const described = call.describe();
      const identity = JSON.stringify([described.title, described.cwd, described.edits, described.doubts]);
      if (adapter.asksTwice && described.isPlainCommand && call.allowedAs === identity) return ALLOWED;
      const verdict = await confiner.permit(
        { ...described, doubts: [...doubts, ...(described.doubts ?? [])] },
        call.facts,
      );
      if (verdict.allowed) call.allowedAs = identity;
      return verdict;
    } catch (error) {
      const message = messageOf(error);
      host.emit({ type: "tool_updated", call: call.id, status: "rejected", review: message });
      return { allowed: false, message };
    }
  }

  async #judgePlan(text: string | undefined): Promise<Verdict> {
    const { host, updates, stopPlanning } = this.#parts;
    const verdict = await host.plan(text ?? updates.lastPlan ?? "(The agent gave no text for its plan.)");
    if (!verdict.allowed || !verdict.message) return verdict;
    // The agent would start on its own version at once. So its request is declined, and we end the planning ourselves.
    await stopPlanning();
    const message = `The user approved your plan, and you are no longer planning. Carry it out now.\n\n${verdict.message}`;
    return { allowed: false, message };
  }

  async #elicit(request: acp.CreateElicitationRequest, signal: AbortSignal): Promise<acp.CreateElicitationResponse> {
    if (request.mode !== "form" || !this.#turn || this.#turn.isAborted) return { action: "cancel" };
    const form = readForm(request.message, at(request, "requestedSchema"));
    const replies = await this.#parts.host.questions(form.title, form.questions, signal);
    if (replies) return { action: "accept", content: form.contentOf(replies) };
    return { action: this.#turn?.isAborted ? "cancel" : "decline" };
  }
}

/** Only the parent can be sent a message, so it is asked to pass on what concerns a subagent's call. */
function aboutSubagent(call: AcpCall): string {
  if (!call.subagentName) return "";
  const { name, title } = call.describe();
  return `The following is about a call (${name} ${title}) of your subagent "${call.subagentName}", which has not been told and may have been stopped. Instruct it again, or finish its work yourself.\n\n`;
}

function textBlock(text: string): acp.ContentBlock {
  return { type: "text", text };
}

function contentOf({ text, images }: Message): acp.ContentBlock[] {
  return [textBlock(text), ...images.map((image) => ({ type: "image" as const, ...image }))];
}
