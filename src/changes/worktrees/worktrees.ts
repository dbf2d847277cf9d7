// Starts sessions in new worktrees, and sets those up. A worktree that no session got is removed, even after a kill.
import { randomUUID } from "node:crypto";
import { setImmediate as pause } from "node:timers/promises";
import { readConfig } from "../../platform/config.ts";
import { log } from "../../platform/log.ts";
import { OneAtATimeByKey } from "../../platform/one-at-a-time.ts";
import { configFile } from "../../platform/paths.ts";
import { messageOf, Refusal } from "../../protocol/errors.ts";
import type { Launch, Worktree } from "../../protocol/sessions.ts";
import type { Requests } from "../../sessions/requests.ts";
import type { Session } from "../../sessions/session.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import type { Database } from "../../store/database.ts";
import { cwdIn, dropCheckout, makeCheckout, nameWorktree } from "./create.ts";
import { endLeftSetup, runSetup, type SetupCommand, type SetupRun } from "./setup.ts";
import type { Start } from "./start.ts";

const [AGAIN, WITHOUT] = ["Run the set-up again", "Go on without it"];
const UNFINISHED = "The worktree's set-up did not finish, so prompts that waited for it are paused.";

/** The commands that a project names for itself. Consent is a layer above, and supplies this. */
export interface TrustedCommands {
  named(session: Session): Promise<{ setup?: string; file: string }>;
  trusted(session: Session, name: "setup", signal: AbortSignal): Promise<string | undefined>;
}

export interface SetupOptions extends Pick<SetupRun, "onOutput"> {
  /** After a failure, a request asks the user whether to run the set-up again or to go on without it. */
  asksOnFailure?: boolean;
  /** The set-up waits for this, and so do the prompts behind it. */
  before?(signal: AbortSignal): Promise<void>;
  /** The worktree holds an agent's changes, which the commands might run, so even trusted ones wait for the user. */
  asksFirst?: boolean;
}

/** Lists the sessions that work in the same worktree as `session`, which is among them. Background ones only read. */
export function sharersOf(sessions: Sessions, session: Session): Session[] {
  const path = session.record.worktree?.path;
  const isSharer = ({ record }: Session) => path && record.worktree?.path === path && !record.background;
  return sessions.all().filter((each) => each === session || isSharer(each));
}

export class Worktrees {
  readonly #db: Database;
  readonly #sessions: Sessions;
  readonly #requests: Requests;
  readonly #commands: TrustedCommands;
  /** git fails when it adds a worktree while another one of the repository is half made. */
  readonly #adding = new OneAtATimeByKey();

  constructor(db: Database, sessions: Sessions, requests: Requests, commands: TrustedCommands) {
    this.#db = db;
    this.#sessions = sessions;
    this.#requests = requests;
    this.#commands = commands;
  }

  /** Creates a session in a new worktree. Call `setUp` next. */
  create(start: Start, wanted: { agent: string; branch?: string; launch: Launch }): Promise<Session> {
    const { agent, branch, launch } = wanted;
    const id = randomUUID();
    return this.withNewWorktree(id, start, branch, launch, async (worktree) =>
      this.#sessions.create(cwdIn(worktree), agent, { id, worktree }),
    );
  }

  /** Makes a worktree for the session `id`, and removes it again unless `use` gives it to that session. */
  async withNewWorktree(
    id: string,
    start: Start,
    branch: string | undefined,
    launch: Launch,
    use: (worktree: Worktree) => Promise<Session>,
  ): Promise<Session> {
    let made: Worktree | undefined;
    try {
      const [worktree, warnings] = await this.#adding.run(start.main, async () => {
        const named = await nameWorktree(id, start, branch, launch);
        this.#db.run("INSERT INTO new_worktrees VALUES (?, ?, ?)", named.path, id, JSON.stringify(named));
        made = named;
        return [named, await makeCheckout(named, launch)] as const;
      });
      const session = await use(worktree);
      for (const warning of [...start.warnings, ...warnings]) session.addNotice("warning", warning);
      return session;
    } finally {
      if (made) await this.#settle(made, launch);
    }
  }

  /** Whether `setUp` has anything to do, if only to report that the project's file is invalid. */
  async needsSetup(session: Session): Promise<boolean> {
    const isNamed = await this.#commands.named(session).then(
      ({ setup }) => setup !== undefined,
      () => true,
    );
    return isNamed || Boolean(readConfig().worktree.setup);
  }

  /**
   * Runs the user's and the project's set-up commands in place of a turn, so that prompts wait for them. If that fails
   * or is aborted, the waiting prompts are paused and the promise rejects.
   */
  setUp(session: Session, launch: Launch, options?: SetupOptions): Promise<void> {
    return session.exclusively("setting up", (signal) => this.setUpWithin(session, launch, signal, options));
  }

  /** Does the work of `setUp`, for a caller that keeps the session busy already. */
  async setUpWithin(session: Session, launch: Launch, signal: AbortSignal, options: SetupOptions = {}): Promise<void> {
    const { asksOnFailure, asksFirst, onOutput, before } = options;
    const { worktree } = session.record;
    if (!worktree) return;
    for (let mustAsk = asksFirst; ; ) {
      try {
        markSetup(session, "running");
        await before?.(signal);
        // The client that asked for the worktree learns of its session before it hears of any request.
        await pause();
        const commands = await this.#setupCommands(session, signal);
        if (mustAsk && commands.length > 0 && !(await this.#askToRun(session, commands, signal))) {
          signal.throwIfAborted();
          session.addNotice("info", "The worktree's set-up was left out.");
          break;
        }
        mustAsk = false;
        for (const command of commands) await runSetup(session, command, { worktree, launch, signal, onOutput });
        break;
      } catch (error) {
        markSetup(session, "failed");
        const failure = signal.aborted ? UNFINISHED : messageOf(error);
        const choice = asksOnFailure && !signal.aborted ? await this.#askHowToGoOn(session, failure, signal) : "";
        if (choice === AGAIN) continue;
        session.addNotice(signal.aborted ? "warning" : "error", failure);
        if (choice === WITHOUT) break;
        if (!signal.aborted) await session.abort();
        throw new Refusal(failure);
      }
    }
    markSetup(session, undefined);
  }

  /** Removes a worktree whose set-up failed before anybody had worked in it. */
  async discard(session: Session, launch: Launch): Promise<void> {
    const { worktree, turns } = session.record;
    if (worktree?.setup !== "failed" || turns > 0 || sharersOf(this.#sessions, session).length > 1)
      throw new Refusal("Only an unused worktree whose set-up failed can be discarded. Use `awb remove-worktree`.");
    await session.stop();
    await dropCheckout(worktree, launch);
  }

  /** Cleans up after a daemon that was killed while it made or set up a worktree. */
  async recover(): Promise<void> {
    for (const worktree of this.#db.documents<Worktree>("SELECT worktree AS json FROM new_worktrees"))
      await this.#settle(worktree, process);
    for (const session of this.#sessions.all()) {
      if (session.record.worktree?.setup !== "running") continue;
      await endLeftSetup(session);
      markSetup(session, "failed");
      session.addNotice("warning", UNFINISHED);
    }
  }

  /** It never throws, because the next daemon tries again. */
  async #settle(worktree: Worktree, launch: { env: NodeJS.ProcessEnv }): Promise<void> {
    try {
      const isOwned = this.#sessions.all().some(({ record }) => record.worktree?.path === worktree.path);
      if (!isOwned) await dropCheckout(worktree, launch);
      this.#db.run("DELETE FROM new_worktrees WHERE path = ?", worktree.path);
    } catch (error) {
      log(`could not settle the new worktree ${worktree.path}`, error);
    }
  }

  /** The user's own command comes first, since it may supply files that the project's needs. */
  async #setupCommands(session: Session, signal: AbortSignal): Promise<SetupCommand[]> {
    const own = readConfig().worktree.setup;
    const { setup: named, file } = await this.#commands.named(session);
    const trusted = await this.#commands.trusted(session, "setup", signal);
    signal.throwIfAborted();
    if (named && !trusted)
      session.addNotice("warning", "The project's set-up was left out, as you do not trust it. See `awb grants`.");
    return [
      ...(own ? [{ command: own, source: `worktree.setup in ${configFile()}` }] : []),
      ...(trusted ? [{ command: trusted, source: `setup in ${file}` }] : []),
    ];
  }

  #askToRun(session: Session, commands: SetupCommand[], signal: AbortSignal): Promise<boolean | undefined> {
    return this.#requests.ask({
      request: {
        session: session.id,
        kind: "question",
        form: "confirm",
        title: "Run the worktree's set-up",
        detail: commands.map(({ command }) => command).join("\n"),
        warning: "It runs with your full rights, outside the sandbox, on files that the agent has changed.",
      },
      signal,
      carryOut: ({ allow }) => allow,
    });
  }

  #askHowToGoOn(session: Session, title: string, signal: AbortSignal): Promise<string | undefined> {
    const options = [AGAIN, WITHOUT];
    return this.#requests.ask({
      request: { session: session.id, kind: "question", form: "select", title, detail: "", options },
      signal,
      carryOut({ allow, reply = "" }) {
        if (allow && !options.includes(reply)) throw new Refusal(`Reply with "${AGAIN}" or "${WITHOUT}".`);
        return allow ? reply : undefined;
      },
    });
  }
}

function markSetup(session: Session, setup: Worktree["setup"]): void {
  const { worktree } = session.record;
  if (worktree) session.setRoots({ worktree: { ...worktree, setup } });
}
