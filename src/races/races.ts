// Starts races, goes on with those that were cut short, merges a winner and removes what is left.
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { section } from "../changes/rewind/plan.ts";
import { cwdIn } from "../changes/worktrees/create.ts";
import { type MergeOptions, type Merges, worktreeOf } from "../changes/worktrees/merges.ts";
import { resolveStart } from "../changes/worktrees/start.ts";
import { sharersOf, type Worktrees } from "../changes/worktrees/worktrees.ts";
import type { Checks } from "../checks/checks.ts";
import type { ProjectCommands } from "../consent/project-commands.ts";
import { log } from "../platform/log.ts";
import { OneAtATimeByKey } from "../platform/one-at-a-time.ts";
import { relativeTo } from "../platform/paths.ts";
import { readProjectFile } from "../platform/project-file.ts";
import type { SendPrompt } from "../prompts/prompt-methods.ts";
import type { Plan } from "../protocol/changes.ts";
import { messageOf, Refusal } from "../protocol/errors.ts";
import type { CheckedParams, Result } from "../protocol/methods.ts";
import type { Launch, SessionInfo } from "../protocol/sessions.ts";
import { isBusy, NO_CHECK } from "../protocol/wording.ts";
import { requireDirectory } from "../sessions/roots.ts";
import type { Session } from "../sessions/session.ts";
import type { Sessions } from "../sessions/sessions.ts";
import type { Database } from "../store/database.ts";
import { titleOf } from "../transcript/titles.ts";
import { Entries, type Entry } from "./entries.ts";
import { Places } from "./places.ts";

const WAITING = "waiting for a place in the race";
const GO_ON = "You were interrupted, so a part of this may be done already. Go on with it:";

export interface RaceParts {
  db: Database;
  sessions: Sessions;
  worktrees: Worktrees;
  merges: Merges;
  checks: Checks;
  projectCommands: ProjectCommands;
  sendPrompt: SendPrompt;
}

export class Races {
  readonly entries: Entries;
  readonly #parts: RaceParts;
  readonly #places: Places;
  /** Two clients must not pick different winners, or resume one entry twice. */
  readonly #inOrder = new OneAtATimeByKey();
  /** Resolves once an entry no longer waits for a place or sets its worktree up. */
  readonly #entering = new WeakMap<Session, Promise<void>>();

  constructor(parts: RaceParts) {
    this.#parts = parts;
    this.entries = new Entries(parts.db);
    this.#places = new Places(parts.sessions, this.entries);
    parts.sessions.on("deleted", ({ id }) => this.entries.remove(id));
  }

  /** Returns what a session's info says of its race. */
  describe(session: Session): Pick<SessionInfo, "race" | "activity"> {
    const entry = this.entries.of(session.id);
    if (!entry) return {};
    return {
      race: { id: entry.race, label: entry.label },
      ...(this.#places.isWaiting(session) && { activity: WAITING }),
    };
  }

  /** Resolves with the race's id once every entry has the prompt. If a worktree cannot be made, none is left. */
  async start(params: CheckedParams<"races.start">): Promise<string> {
    const { sessions, worktrees, checks } = this.#parts;
    const { cwd, agents, text, allow, allowHosts, attempts, plan, provided, check, name, preset, launch } = params;
    const wanted = agents.map((words, index) => {
      const [, agent = "", model = params.model] = /^(.*?)(?::(.+))?$/s.exec(words) ?? [];
      const twins = agents.slice(0, index + 1).filter((other) => other === words).length;
      const isOneOfSeveral = agents.indexOf(words) !== agents.lastIndexOf(words);
      sessions.check(cwd, agent);
      return { agent, model, label: isOneOfSeveral ? `${words} #${twins}` : words, number: index + 1 };
    });
    const secondary = [...new Set(params.roots.map(requireDirectory))];
    const start = await resolveStart(requireDirectory(cwd), params, launch);
    if (attempts && !check && !readProjectFile(start.main).check) throw new Refusal(NO_CHECK);

    const race = { race: randomUUID(), title: name ?? titleOf(text), createdAt: Date.now() };
    return this.#inOrder.run(race.race, async () => {
      const made: Entry[] = [];
      try {
        for (const { agent, model, label, number } of wanted) {
          const branch = params.branch && `${params.branch}-${number}`;
          const prompt = { text, allow, allowHosts, attempts, model, plan, provided };
          const entry = { ...race, session: randomUUID(), label, number, prompt };
          // It is one transaction, so that a kill leaves a whole entry or else no session.
          await worktrees.withNewWorktree(entry.session, start, branch, launch, async (worktree) =>
            this.#parts.db.transaction(() => {
              const session = sessions.create(cwdIn(worktree), agent, {
                id: entry.session,
                worktree: { ...worktree, setup: "running" },
                ...(secondary[0] && { secondary }),
                ...(preset && { preset }),
              });
              session.rename(`${label}: ${race.title}`);
              checks.results.setCommand(session, check);
              this.entries.add(entry);
              return session;
            }),
          );
          made.push(entry);
        }
      } catch (error) {
        for (const entry of made) await this.#removeEntry(entry, launch);
        throw error;
      }
      await Promise.all(
        made.map((entry) => this.#enter(entry, launch, (session) => this.#send(session, entry.prompt, launch))),
      );
      return race.race;
    });
  }

  /** Returns what would take an entry on, or nothing if it works, has finished or has lost its worktree. */
  nextStepOf(entry: Entry): "send" | "unpause" | "repeat" | "check" | undefined {
    const session = this.#parts.sessions.find(entry.session);
    const { turns, lastTurn, queue } = session.record;
    if (isBusy(session.info()) || !existsSync(worktreeOf(session).path)) return undefined;
    if (queue.length > 0 && (turns === 0 || queue[0]?.attempt)) return "unpause";
    if (turns === 0) return "send";
    if (lastTurn?.outcome !== "completed") return lastTurn?.outcome === "rejected" ? undefined : "repeat";
    const { results } = this.#parts.checks;
    const check = results.latestOf(session);
    if (check?.turn !== turns) return results.commandOf(session) || entry.prompt.attempts ? "check" : undefined;
    return check.status === "interrupted" || check.status === "aborted" ? "check" : undefined;
  }

  async resume(ref: string, launch: Launch): Promise<void> {
    await this.#withRace(ref, async (entries) => {
      const steps = entries.flatMap((entry) => {
        const step = this.nextStepOf(entry);
        return step ? { entry, step } : [];
      });
      if (steps.length === 0) throw new Refusal("No entry of this race was cut short.");
      // A check had its place already, so it goes first and the others wait behind it.
      steps.sort((a, b) => Number(b.step === "check") - Number(a.step === "check"));
      for (const { entry, step } of steps) {
        const { prompt } = entry;
        const session = this.#parts.sessions.find(entry.session);
        const { turns, queue } = session.record;
        const { allow, allowHosts, attempts } = prompt;
        const attempt = attempts && Math.min(turns + 1, attempts);
        if (step === "check")
          await this.#parts.checks.request(session, { allow, allowHosts, attempts, attempt: turns }, launch);
        else if (step === "unpause")
          await this.#enter(entry, launch, async () => session.sendQueued(queue[0]?.id, launch));
        else {
          const again = step === "repeat" && { text: `${GO_ON}\n\n${prompt.text}`, attempt };
          await this.#enter(entry, launch, () => this.#send(session, { ...prompt, ...again }, launch));
        }
      }
    });
  }

  /** All are aborted in the same instant, so that none starts in a place that another has left. */
  async abort(ref: string): Promise<void> {
    await this.#withRace(ref, (entries) =>
      Promise.all(
        this.#sessionsOf(entries)
          .filter((each) => isBusy(each.info()))
          .map((each) => each.abort().then(() => this.#entering.get(each))),
      ),
    );
  }

  isPicked(entry: Entry): boolean {
    return this.#parts.merges.wasMerged(this.#parts.sessions.find(entry.session));
  }

  pick(session: Session, options: MergeOptions): Promise<Plan> {
    const entry = this.entries.of(session.id);
    if (!entry) throw new Refusal("This session is no entry of a race. `awb merge` merges any worktree.");
    return this.#withRace(entry.race, async (entries) => {
      const other = entries.find((each) => each !== entry && this.isPicked(each));
      if (other) {
        const undo = `awb rewind ${other.session.slice(0, 8)} --undo`;
        throw new Refusal(
          `${other.label} is picked already. Undo that first with \`${undo}\`, or merge both with \`awb merge\`.`,
        );
      }
      const { path } = worktreeOf(session);
      const outputs = existsSync(path) ? await this.#parts.checks.outputsOf(session) : [];
      const without = outputs.map((output) => relativeTo(path, output));
      const plan = await this.#parts.merges.merge(session, { ...options, without });
      const { check } = session.info();
      const doubt = check && (!check.passed || check.stale || check.checkFiles.length > 0);
      const warning = doubt ? [`${entry.label}: ${check.summary}.`] : [];
      const leftOut = section("Left out, because they appeared while the check ran:", without);
      return { ...plan, summary: [...warning, ...plan.summary, ...leftOut] };
    });
  }

  remove(ref: string, force: boolean, launch: Launch): Promise<Result<"races.remove">> {
    return this.#withRace(ref, async (entries) => {
      const unmerged: string[] = [];
      for (const entry of force ? [] : entries) {
        const session = this.#parts.sessions.find(entry.session);
        const files = await this.#parts.merges.unmerged(session, launch);
        if (files.length > 0 || this.#sessionsOf([entry]).some((each) => isBusy(each.info())))
          unmerged.push(entry.label);
      }
      if (unmerged.length > 0) return { removed: false, unmerged };
      if (force)
        await Promise.all(this.#sessionsOf(entries).map((each) => each.stop().then(() => this.#entering.get(each))));
      for (const entry of entries) await this.#removeEntry(entry, launch, force);
      return { removed: true, unmerged };
    });
  }

  #withRace<T>(ref: string, work: (entries: Entry[]) => Promise<T>): Promise<T> {
    const [{ race }] = this.entries.find(ref) as [Entry];
    return this.#inOrder.run(race, async () => work(this.entries.find(race)));
  }

  #sessionsOf(entries: Entry[]): Session[] {
    const { sessions } = this.#parts;
    return entries.flatMap(({ session }) => sharersOf(sessions, sessions.find(session)));
  }

  /** Has an entry wait for a place and then set its worktree up. What `queue` sends waits behind both. */
  async #enter(entry: Entry, launch: Launch, queue: (session: Session) => Promise<void>): Promise<void> {
    const { sessions, worktrees, projectCommands } = this.#parts;
    const session = sessions.find(entry.session);
    const queued = Promise.withResolvers<void>();
    const before = async (signal: AbortSignal) => {
      await queued.promise;
      // One answer settles every entry's request for trust, and they must not all start at that moment.
      if (worktreeOf(session).setup) await projectCommands.trusted(session, "setup", signal);
      await this.#places.take(session, signal);
    };
    const entering = worktreeOf(session).setup
      ? worktrees.setUp(session, launch, { before })
      : session.exclusively(WAITING, before, {});
    // The session's history says why a set-up has failed.
    this.#entering.set(
      session,
      entering.catch((error) => log(`session ${session.id} did not enter its race: ${messageOf(error)}`)),
    );
    await queue(session)
      .catch((error) => session.addNotice("error", messageOf(error)))
      .finally(queued.resolve);
  }

  #send(session: Session, prompt: Entry["prompt"], launch: Launch): Promise<void> {
    const plain = { kind: "message" as const, steer: false, paused: false, attachments: [] };
    return this.#parts.sendPrompt(session, { ...plain, ...prompt, launch });
  }

  async #removeEntry(entry: Entry, launch: Launch, force = true): Promise<void> {
    const session = this.#parts.sessions.find(entry.session);
    const { removed } = await this.#parts.merges.remove(session, { force, launch });
    if (!removed) throw new Refusal(`${entry.label} has just got work that is not merged, so it was left.`);
    this.entries.remove(entry.session);
    session.notifyChanged();
  }
}
