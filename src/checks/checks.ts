// Runs a session's check after its turns, and sends a failure back to the agent while attempts are left.
// A check takes the place of a turn, so queued prompts wait for it and the session works on until the last attempt has ended.
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { pairOf } from "../changes/session-diff.ts";
import { currentTurn, recordedFolders, rootOf } from "../changes/session-roots.ts";
import type { Tracker } from "../changes/tracker.ts";
import { sameContent } from "../changes/versions.ts";
import type { CheckSandbox } from "../consent/check-sandbox.ts";
import type { ProjectCommands } from "../consent/project-commands.ts";
import type { Editors } from "../editor/editors.ts";
import { readConfig } from "../platform/config.ts";
import { isFile, orNothing } from "../platform/disk.ts";
import { OWNER_VARIABLE } from "../platform/end-processes.ts";
import { log } from "../platform/log.ts";
import { isInside, relativeTo } from "../platform/paths.ts";
import { PROJECT_FILE } from "../platform/project-file.ts";
import type { Failure, Receipt, TurnEnd } from "../protocol/blocks.ts";
import { messageOf, Refusal } from "../protocol/errors.ts";
import type { Launch } from "../protocol/sessions.ts";
import { fenced, NO_CHECK } from "../protocol/wording.ts";
import { nonInteractive } from "../sandbox/non-interactive.ts";
import type { Prompt } from "../sessions/record.ts";
import { requirePrimary } from "../sessions/roots.ts";
import type { Session } from "../sessions/session.ts";
import type { Sessions } from "../sessions/sessions.ts";
import { checkFilesOf } from "./check-files.ts";
import { type Ended, endCheckProcesses, runCheckProcess, withoutMiddle } from "./check-process.ts";
import { type CheckResult, CheckResults } from "./results.ts";
import { Staleness } from "./staleness.ts";
import { digestOf, pathsThatDiffer, readTreeState } from "./tree-state.ts";

const CHECKING = "checking";
const MAX_LISTED_FILES = 20;
/** The agent is sent this much of the start and of the end of a failure's output. */
const [SENT_HEAD, SENT_TAIL] = [3000, 12_000];

/** What was asked along with the turn that is to be checked. `attempt` counts the turns used so far. */
export interface Wish extends Partial<Pick<Prompt, "allow" | "allowHosts" | "attempts" | "attempt">> {
  /** The check runs even if no file has changed. */
  isRequired?: boolean;
}

export interface CheckParts {
  sessions: Sessions;
  tracker: Tracker;
  editors: Editors;
  sandbox: CheckSandbox;
  projectCommands: ProjectCommands;
}

export class Checks {
  readonly results: CheckResults;
  readonly staleness: Staleness;
  readonly #parts: CheckParts;
  /** The wishes of the running turns that can be checked. A `!command` or a compaction has none. */
  readonly #wishes = new WeakMap<Session, Wish>();
  /** For each running check, the files that an agent, an editor or the daemon has written meanwhile. */
  readonly #writtenMeanwhile = new Set<Set<string>>();

  constructor(parts: CheckParts) {
    const { sessions, tracker } = parts;
    this.#parts = parts;
    this.results = new CheckResults(tracker.log.db);
    this.staleness = new Staleness(sessions, tracker, this.results);
    sessions.on("turnStarted", (session, prompt) => this.#turnStarted(session, prompt));
    sessions.on("turnEnded", (session, end) => this.#turnEnded(session, end));
    sessions.on("handedOver", (old, next) => {
      this.results.setCommand(next, this.results.commandOf(old));
      this.results.addCreated(next, Object.entries(this.results.createdOf(old)));
    });
    sessions.on("deleted", (session) => this.results.forget(session));
    const note = (paths: string[]) => {
      for (const written of this.#writtenMeanwhile) for (const path of paths) written.add(path);
    };
    tracker.on("changed", ({ paths }) => note(paths)).on("written", note);
  }

  /** Returns the command that would check the session, trusted or not, and the folder in which it runs. */
  async find(session: Session): Promise<{ command: string; cwd: string } | undefined> {
    const own = this.results.commandOf(session);
    if (own) return { command: own, cwd: session.record.cwd };
    const { check, top } = await this.#parts.projectCommands.named(session);
    return check ? { command: check, cwd: session.record.worktree?.path ?? top } : undefined;
  }

  /** Starts the check, or has it follow the running turn. It does nothing more if that check is running already. */
  async request(session: Session, asked: Wish & { command?: string }, launch: Launch): Promise<void> {
    const { command, ...wish } = asked;
    requirePrimary(session.record);
    if (session.driver.refusal) throw new Refusal(session.driver.refusal);
    if (!command && !(await this.find(session))) throw new Refusal(NO_CHECK);
    if (session.info().activity === CHECKING && !command && !wish.attempts) return;
    const ofTurn = this.#wishes.get(session);
    if (!ofTurn) await session.betweenTurns(false, async () => {});
    if (command) this.results.setCommand(session, command);
    if (ofTurn) Object.assign(ofTurn, { isRequired: true, attempts: wish.attempts ?? ofTurn.attempts });
    else this.#start(session, { attempt: 0, ...wish, isRequired: true }, launch);
  }

  /** Adds to a turn's receipt the tests and the check's own files that the turn changed. */
  async markReceipt(session: Session, receipt: Receipt | undefined): Promise<Receipt | undefined> {
    const check = receipt && (await this.find(session).catch(() => undefined));
    const checkFiles = check ? await this.#changedCheckFiles(session, check, currentTurn(session).seq) : [];
    return receipt && checkFiles.length > 0 ? { ...receipt, checkFiles } : receipt;
  }

  /** Lists, by absolute path, the files that the session's checks created and that nobody has changed or staged since. */
  async outputsOf(session: Session): Promise<string[]> {
    const created = Object.entries(this.results.createdOf(session));
    if (created.length === 0) return [];
    const { files, tracked } = await readTreeState(await recordedFolders(session));
    const agents = new Set(this.#parts.tracker.log.pathsOf(session.id));
    return created.flatMap(([path, value]) =>
      files.get(path) === value && !tracked.has(path) && !agents.has(path) ? path : [],
    );
  }

  /** Ends the checks that a killed daemon left running. They cannot go on, because their environment was never stored. */
  async recover(): Promise<void> {
    for (const session of this.#parts.sessions.all()) {
      const latest = this.results.latestOf(session);
      if (latest?.status !== "running") continue;
      await endCheckProcesses(latest.run);
      this.results.change(session, { status: "interrupted", cause: "the daemon ended unexpectedly" });
    }
  }

  #turnStarted(session: Session, prompt?: Prompt): void {
    this.results.turnStarted(session);
    if (session.record.background || (prompt && prompt.kind !== "message")) return;
    const { check, allow, allowHosts, attempts, attempt = 1 } = prompt ?? {};
    // A session that takes work over is checked as the one before it was.
    const before = session.record.turns === 1 && this.#parts.sessions.get(session.record.predecessors?.at(-1) ?? "");
    const command = check ?? this.results.commandOf(session) ?? (before && this.results.commandOf(before));
    if (command) this.results.setCommand(session, command);
    this.#wishes.set(session, { allow, allowHosts, attempts, attempt, isRequired: attempts !== undefined });
  }

  #turnEnded(session: Session, { outcome }: TurnEnd): void {
    const wish = this.#wishes.get(session);
    this.#wishes.delete(session);
    if (!wish || outcome !== "completed") return;
    if (wish.isRequired || this.results.commandOf(session) || (hasChangedFiles(session) && mayNameCheck(session)))
      this.#start(session, wish, session.launch);
  }

  #start(session: Session, wish: Wish, launch: Launch): void {
    const { allow, allowHosts } = wish;
    session
      .exclusively(CHECKING, (signal) => this.#check(session, wish, launch, signal), { allow, allowHosts })
      .catch((error) => session.addNotice("error", `The check could not go on: ${messageOf(error)}`))
      .finally(() => allowHosts && this.#parts.sandbox.closePorts(session));
  }

  async #check(session: Session, wish: Wish, launch: Launch, signal: AbortSignal): Promise<void> {
    const { attempt = 0, attempts } = wish;
    // The session's own command is taken without a pause, so that a kill cannot come between a turn and the record of its check.
    const command =
      this.results.commandOf(session) ?? (await this.#parts.projectCommands.trusted(session, "check", signal));
    if (!command && !wish.isRequired) return;
    const counts = attempts && attempt > 0 ? { attempt, attempts } : {};
    // The earlier result is not looked at again once this one has taken its place.
    const earlier = this.results.latestOf(session);
    if (earlier?.files && !earlier.stale && hasChangedFiles(session) && earlier.turn < session.record.turns)
      this.results.change(session, { stale: true });
    this.results.begin(session, { run: randomUUID(), command: command ?? "", status: "running", ...counts });

    const startedAt = Date.now();
    const { output, ...result } = await this.#run(session, command, launch, signal).catch(
      (error): Ended => ({ status: "error", cause: messageOf(error), output: "" }),
    );
    const ended = signal.aborted ? endOfAborted(signal.reason) : {};
    this.results.change(session, { ...result, ...ended, durationMs: Date.now() - startedAt }, output);

    const isAgentsToMend = !signal.aborted && (result.status === "failed" || result.status === "timed-out");
    if (!isAgentsToMend || !command || !attempts || attempt >= attempts) return;
    const { allow = [], allowHosts } = wish;
    const [id, text] = [randomUUID().slice(0, 8), promptAfter(command, result.cause, output, attempt + 1, attempts)];
    const plain = { kind: "message" as const, steer: false, attachments: [], labels: [] };
    session.prompt({ ...plain, id, text, allow, allowHosts, attempts, attempt: attempt + 1 }, launch);
    session.queue.move(id, 0);
  }

  async #run(
    session: Session,
    command: string | undefined,
    launch: Launch,
    signal: AbortSignal,
  ): Promise<Ended & Partial<CheckResult>> {
    const { tracker, sandbox } = this.#parts;
    const found = await this.find(session);
    if (!found) throw new Refusal(NO_CHECK);
    if (!command) throw new Refusal(`you have not trusted the commands in ${PROJECT_FILE}. See \`awb grants\``);
    const { cwd } = found;
    const [root, folders] = [await rootOf(session), await recordedFolders(session)];
    this.results.change(session, { checkFiles: await this.#changedCheckFiles(session, { command, cwd }) });
    const look = () => readTreeState(folders).catch((error) => void log(`could not list ${root}`, error));
    const env = { ...launch.env, [OWNER_VARIABLE]: session.id };
    const written = new Set<string>();
    const unsaved = (await this.#unsavedWork(session)).map((path) => relativeTo(root, path));
    if (unsaved.length > 0)
      session.addNotice("warning", `The check does not see the agent's unsaved edits of ${unsaved.join(", ")}.`);

    const { before, ended } = await sandbox.around(session, { command, cwd, env, signal }, async (wrapper) => {
      const before = await look();
      this.#writtenMeanwhile.add(written);
      const ended = await runCheckProcess({
        run: this.results.latestOf(session)?.run ?? "",
        command,
        wrapper,
        cwd,
        env: nonInteractive(env),
        limitMs: readConfig().check.max_minutes * 60_000,
        signal,
        onOutput: (tail) => this.results.change(session, {}, tail),
      })
        // Observers report a write a little after it was made.
        .finally(() => tracker.flushAll())
        .finally(() => this.#writtenMeanwhile.delete(written));
      return { before, ended };
    });
    const after = await look();
    // A result whose files cannot be followed must not go on looking fresh.
    if (!before || !after) return { ...ended, stale: true };

    // An untracked file that nobody else is known to have written is taken for the check's own output.
    const changed = pathsThatDiffer(before, after);
    const agents = new Set(changed.length > 0 ? tracker.log.pathsOf(session.id) : []);
    const own = changed.filter((path) => !before.tracked.has(path) && !written.has(path) && !agents.has(path));
    const earlier = this.results.createdOf(session);
    const created = own.filter((path) => after.files.has(path) && before.files.get(path) === earlier[path]);
    this.results.addCreated(
      session,
      created.map((path) => [path, after.files.get(path) as string]),
    );
    // A file that was there before any check may be a source that the user has edited with another program.
    const isOutput = (path: string) => !before.files.has(path) || Object.hasOwn(earlier, path);
    const changedMeanwhile = changed.slice(0, MAX_LISTED_FILES).map((path) => relativeTo(root, path));
    if (signal.aborted) return { ...ended, changedMeanwhile };
    return {
      ...ended,
      changedMeanwhile,
      stale: unsaved.length > 0 || own.filter(isOutput).length < changed.length,
      files: { folders, digest: digestOf(after) },
    };
  }

  /** Lists the files that the agent has edited in a buffer which is still not saved. */
  async #unsavedWork(session: Session): Promise<string[]> {
    const { tracker, editors } = this.#parts;
    const inBuffers = (await tracker.log.ofSessions([session.id])).filter(({ unsaved }) => unsaved);
    const paths: string[] = [];
    for (const path of new Set(inBuffers.map(({ path }) => path)))
      if (await editors.unsaved(session, path)) paths.push(path);
    return paths;
  }

  /** Lists the tests and the check's own files that the session has changed, or with `seq` that one turn has. */
  async #changedCheckFiles(session: Session, check: { command: string; cwd: string }, seq?: number): Promise<string[]> {
    const { log: changeLog } = this.#parts.tracker;
    const root = await rootOf(session);
    const isCheckFile = checkFilesOf(check.command, check.cwd, root);
    const changes = (await changeLog.ofTurns(session.id, seq, seq)).filter(
      ({ kind, path, ignored }) => kind === "agent" && !ignored && isInside(root, path) && isCheckFile(path),
    );
    const differing = Map.groupBy(changes, ({ path }) => path)
      .entries()
      .filter(([, ofFile]) => {
        const pair = orNothing(() => pairOf(changeLog.db, root, ofFile));
        return !pair || !sameContent(pair.before, pair.after);
      });
    return [...differing.take(MAX_LISTED_FILES).map(([path]) => relativeTo(root, path))];
  }
}

function hasChangedFiles({ history }: Session): boolean {
  return history.blocks(history.turns).some((block) => block.kind === "end" && block.receipt);
}

/** Tells without a pause whether the project has a file that could name a check, so that other projects' turns just end. */
function mayNameCheck({ record }: Session): boolean {
  return isFile(join(record.worktree?.main ?? record.root ?? record.cwd, PROJECT_FILE));
}

/** `reason` is the failure that interrupted the session, if the user did not simply abort. */
function endOfAborted({ failure, cause }: Partial<Failure>): Pick<Ended, "status" | "cause"> {
  return failure && failure !== "session-stopped"
    ? { status: "interrupted", cause }
    : { status: "aborted", cause: undefined };
}

function promptAfter(
  command: string,
  cause: string | undefined,
  output: string,
  attempt: number,
  attempts: number,
): string {
  const printed = withoutMiddle(stripVTControlCharacters(output).replaceAll("\0", "").trimEnd(), SENT_HEAD, SENT_TAIL);
  return [
    `The check failed (${cause}). This is attempt ${attempt} of ${attempts}.`,
    fenced(`$ ${command}\n${printed}`.trimEnd()),
    "Fix the cause. Do not weaken the check or the tests to make them pass.",
  ].join("\n\n");
}
