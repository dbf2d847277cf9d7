// Implements the Agent interface for an agent that speaks the Agent Client Protocol (ACP): starts it, and sets it up.
// `turns.ts` runs its turns.

import { once } from "node:events";
import { basename } from "node:path";
import { log } from "../../platform/log.ts";
import { configFile } from "../../platform/paths.ts";
import { type Choices, oneOf, type Settings } from "../../protocol/controls.ts";
import { messageOf, Refusal } from "../../protocol/errors.ts";
import { PLAN_MODE } from "../../protocol/tools.ts";
import {
  type Agent,
  type AgentHost,
  type ListedConversation,
  type Message,
  type StartOptions,
  StoppedWhileStarting,
} from "../agent.ts";
import { PLAN_INSTRUCTIONS } from "../notices.ts";
import type { Adapter, Fields } from "./adapter.ts";
import { adapterOf, findAcpAgent, projectSettings } from "./catalog.ts";
import { type Link, openLink } from "./link.ts";
import { isGone, listConversations, type Offers, openConversation, startAfresh } from "./opening.ts";
import type { Setting } from "./settings.ts";
import { Confiner } from "./shell/confiner.ts";
import { AcpTurns } from "./turns.ts";
import { AcpUpdates } from "./updates.ts";

const START_LIMIT_MS = 60_000;
const DELETE_LIMIT_MS = 10_000;

export class AcpAgent implements Agent {
  readonly ready: Promise<void>;
  readonly #name: string;
  readonly #host: AgentHost;
  readonly #cwd: string;
  readonly #closing = new AbortController();
  #launching: Promise<Link> | undefined;
  // These are all set by the time that `ready` resolves.
  #adapter!: Adapter;
  #link!: Link;
  #updates!: AcpUpdates;
  #turns!: AcpTurns;
  #offers!: Offers;
  #confiner: Confiner | undefined;
  #meta: Fields | undefined;
  /** The mode in which the agent asks before it acts, to which it returns after planning. */
  #askingMode: string | undefined;
  #sentInstructions: string | undefined;
  /** How the agent was started, if its conversation is to be deleted when it closes. */
  #ephemeral: Parameters<NonNullable<Adapter["deleteSaved"]>>[1] | undefined;
  /** An agent may resume a conversation that it has lost, and say so only at the first prompt. */
  #isJustResumed: boolean;

  constructor(name: string, options: StartOptions, host: AgentHost) {
    this.#name = name;
    this.#host = host;
    this.#cwd = options.cwd;
    this.#isJustResumed = options.ref !== undefined;
    this.ready = this.#start(options);
  }

  async prompt({ text, images }: Message): Promise<void> {
    if (images.length > 0 && !this.#offers.images) throw this.#unable("take images");
    await this.#confiner?.update();
    // A slash command would take any further text as its arguments.
    const run = () => this.#turns.run({ text, images }, text.startsWith("/") ? [] : this.#briefing());
    const isFirstSinceResume = this.#isJustResumed;
    this.#isJustResumed = false;
    await run().catch(async (error) => {
      if (!isFirstSinceResume || !isGone(error)) throw error;
      await this.#startAfresh(messageOf(error));
      await run();
    });
  }

  async shell(): Promise<void> {
    throw this.#unable("run a !command. Use the worksheet, with !!");
  }

  async compact(instructions: string): Promise<void> {
    if (!this.#updates.inventory.available.some(({ name }) => name === "compact"))
      throw this.#unable("compact on request");
    await this.prompt({ text: `/compact ${instructions}`.trim(), images: [] });
  }

  async choices(): Promise<Choices> {
    const { settings, inventory } = this.#updates;
    const [models = [], thinking = [], modes = []] = (["model", "thinking", "mode"] as const).map((name) =>
      settings.choices(name),
    );
    return { models, thinking, modes, ...inventory.list() };
  }

  async configure({ model, thinking, mode, autoCompaction }: Settings): Promise<void> {
    if (autoCompaction !== undefined) throw this.#unable("switch its automatic compaction from here");
    await this.#set({ model, thinking, mode });
    await this.#confiner?.update();
  }

  async summarizeTo(): Promise<string> {
    throw this.#unable("sum up the turns that it leaves");
  }

  outputOf(call: string): string | undefined {
    return this.#updates.openCalls.find(({ id }) => id === call)?.printed || undefined;
  }

  async listConversations(): Promise<ListedConversation[]> {
    if (!this.#offers.list) throw this.#unable("list its sessions");
    return (await listConversations(this.#link, this.#cwd)).filter(
      (each) => each.conversation !== this.#updates.session,
    );
  }

  async leavePlanMode(): Promise<void> {
    if (this.#updates.settings.current("mode") !== PLAN_MODE) return;
    // A mode holds for a whole prompt, so the work has to go on in a new one.
    this.#turns.startOverAfterStep("The plan is approved, and you are no longer planning. Carry it out.");
    await this.#set({ mode: this.#askingMode });
  }

  async presetChanged(): Promise<void> {
    await this.#confiner?.update().catch((error) => log(`could not confine the commands of ${this.#name}`, error));
  }

  abort(): Promise<void> {
    return this.#turns.abort();
  }

  async close(): Promise<void> {
    this.#closing.abort();
    const link = await this.#launching?.catch(() => undefined);
    const sessionId = this.#ephemeral && this.#updates.session;
    const logFailure = (error: unknown) => log(`${this.#name} did not delete its conversation ${sessionId}`, error);
    if (sessionId && this.#offers?.delete && !this.#adapter.deleteSaved) {
      const deleting = link?.extension("session/delete", { sessionId }).catch(logFailure);
      await Promise.race([deleting, once(AbortSignal.timeout(DELETE_LIMIT_MS), "abort")]);
    }
    await link?.child.close();
    this.#confiner?.close();
    if (sessionId && this.#ephemeral) await this.#adapter.deleteSaved?.(sessionId, this.#ephemeral).catch(logFailure);
  }

  #unable(what: string): Refusal {
    return new Refusal(`${this.#name} cannot ${what}.`);
  }

  #briefing(): string[] {
    const { news, standing: aboutRoots } = this.#host.briefing();
    const standing = [aboutRoots, this.#confiner?.instructions].filter(Boolean).join("\n\n") || undefined;
    const changed = standing === this.#sentInstructions ? undefined : standing;
    this.#sentInstructions = standing;
    const needsOurTool = this.#updates.settings.current("mode") === PLAN_MODE && !this.#adapter.asksAboutPlans;
    return [news, changed, needsOurTool ? PLAN_INSTRUCTIONS : undefined].filter((words) => words !== undefined);
  }

  async #set(wanted: Partial<Record<Setting, string>>): Promise<void> {
    const { settings, session } = this.#updates;
    for (const setting of ["model", "thinking", "mode"] as const) {
      const value = wanted[setting];
      if (value && value !== settings.current(setting) && settings.choices(setting).includes(value))
        await settings.set(this.#link, session, setting, value);
    }
    this.#updates.reportSettings();
  }

  async #startAfresh(cause: string): Promise<void> {
    const [name, link, adapter, host, updates] = [this.#name, this.#link, this.#adapter, this.#host, this.#updates];
    const [model, thinking, mode] = (["model", "thinking", "mode"] as const).map((each) =>
      updates.settings.current(each),
    );
    await startAfresh({ name, link, adapter, host, updates, meta: this.#meta }, this.#cwd, cause);
    this.#sentInstructions = undefined;
    this.#turns.ready(this.#offers.steering);
    await this.#set({ mode: this.#askingMode });
    await this.#set({ model, thinking, mode });
  }

  async #requireTrust(settings: string[]): Promise<void> {
    const isTrusted = settings.length === 0 || (await this.#host.trust(settings, this.#closing.signal));
    if (isTrusted === undefined || this.#closing.signal.aborted) throw new StoppedWhileStarting();
    if (isTrusted) return;
    const remedy = "Use pi, or be asked again: `awb grants`, then `awb revoke`.";
    throw new Refusal(`${this.#name} cannot start without loading ${settings[0]}, which you do not trust. ${remedy}`);
  }

  async #start(options: StartOptions): Promise<void> {
    const { cwd, launch, model, previous } = options;
    const [name, host] = [this.#name, this.#host];
    const entry = findAcpAgent(name, launch);
    const adapter = adapterOf(name, entry);
    await this.#requireTrust(projectSettings(entry, cwd, launch));
    const updates = new AcpUpdates(host, adapter, cwd);
    const confiner = new Confiner({
      name,
      host,
      adapter,
      isIndirect: basename(entry.program) !== adapter.entry.command,
      pid: () => this.#link?.child.pid,
      openCalls: () => updates.openCalls,
      unaskingMode: () => {
        const mode = updates.settings.current("mode");
        return entry.mode && mode !== entry.mode && mode !== PLAN_MODE ? mode : undefined;
      },
    });
    const turns = new AcpTurns({
      name,
      host,
      adapter,
      updates,
      confiner,
      link: () => this.#link,
      stopPlanning: () => this.#set({ mode: this.#askingMode }),
    });
    [this.#adapter, this.#updates, this.#turns, this.#confiner] = [adapter, updates, turns, confiner];

    const env = { ...launch.env, ...entry.env };
    const adapted = { ...env, ...adapter.env?.(env) };
    const shell = confiner.install(cwd, adapted);
    this.#meta = adapter.sessionMeta?.(shell, options.ephemeral === true);
    if (options.ephemeral) this.#ephemeral = { program: entry.program, cwd, env };
    this.#launching = host
      .launch([entry.program, ...(entry.args ?? [])], { cwd, env: { ...adapted, ...shell.env } })
      .then((child) => openLink({ name, login: entry.login, adapter }, child, turns.handlers));
    const link = await this.#launching;
    this.#link = link;
    const silence = Promise.withResolvers<never>();
    const timer = setTimeout(
      () => silence.reject(new Refusal(`${entry.program} did not answer within a minute. Does it speak ACP?`)),
      START_LIMIT_MS,
    );
    const opening = openConversation(
      { name, link, adapter, host, updates, meta: this.#meta },
      { ...options, launch: { env } },
    );
    this.#offers = await Promise.race([opening, silence.promise]).finally(() => clearTimeout(timer));

    if (adapter.needsPlugin && !updates.inventory.isReported)
      throw new Refusal(
        `${name} did not load the plugin that makes it ask before it acts. Run it with plugins allowed.`,
      );
    const modes = updates.settings.choices("mode");
    if (entry.mode && !modes.includes(entry.mode)) {
      const remedy = `Set agents.${name}.mode in ${configFile()} to the one in which it asks`;
      throw new Refusal(`${name} has no mode "${entry.mode}". ${remedy}: ${modes.join(", ")}.`);
    }
    this.#askingMode = entry.mode ?? modes.find((mode) => mode !== PLAN_MODE);
    await this.#set({ mode: entry.mode });
    await this.#set({ ...previous, ...(model && { model: oneOf(updates.settings.choices("model"), model, "model") }) });
    updates.isLive = true;
    updates.reportSettings();
    await confiner.update();
    turns.ready(this.#offers.steering, options.ref ? options.totalCost : options.bookmark?.totalCost);
    host.report({ advertised: { steer: this.#offers.steering } });
    void link.child.exited.then((cause) => this.#closing.signal.aborted || host.died(cause));
  }
}
