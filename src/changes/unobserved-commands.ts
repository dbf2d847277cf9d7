// Records, by snapshots, the commands that leave an observer's filter, such as sudo and docker.
import { orNothing } from "../platform/disk.ts";
import type { Session } from "../sessions/session.ts";
import type { ChangeLog } from "./change-log.ts";
import { currentTurn } from "./session-roots.ts";
import type { SnapshotRecorder } from "./snapshots/snapshot-recorder.ts";
import type { CanWrite } from "./snapshots/watched-tree.ts";

/** A command that runs between turns is followed for this long. */
const BETWEEN_TURNS_MS = 60_000;
const OUTLASTED = { reason: "what a background command that left the observer went on to write" };

interface Activity {
  /** The agent's calls that are running, each with what its sandbox allows. */
  calls: Map<string, CanWrite | undefined>;
  /** The unobserved commands, each with whether a running call accounts for it. */
  commands: Map<string, { isInCall: boolean; timer?: NodeJS.Timeout }>;
}

export class UnobservedCommands {
  readonly #log: ChangeLog;
  readonly #snapshots: SnapshotRecorder;
  readonly #activities = new WeakMap<Session, Activity>();

  constructor(changeLog: ChangeLog, snapshots: SnapshotRecorder) {
    this.#log = changeLog;
    this.#snapshots = snapshots;
  }

  callStarts(session: Session, call: string, canWrite?: CanWrite): void {
    this.#activityOf(session).calls.set(call, canWrite);
  }

  /**
   * Notes a call's end. What a command changes after the last call is uncertain, since the user is likely to be
   * editing.
   */
  async callEnded(session: Session, call?: string): Promise<void> {
    const { calls, commands } = this.#activityOf(session);
    if (call === undefined) {
      calls.clear();
      for (const command of commands.keys()) this.#giveUp(session, command);
      return;
    }
    calls.delete(call);
    for (const [command, state] of calls.size === 0 ? commands : []) {
      if (!state.isInCall) continue;
      state.isInCall = false;
      await this.#snapshots.open(session, command, { uncertain: true });
      if (!commands.has(command)) await this.#snapshots.close(session, command);
    }
  }

  /** Resolves once the command may run. What the user's own `!command` changes is the user's, and is not recorded. */
  async starts(session: Session, command: string): Promise<void> {
    if (session.record.turnKind === "shell") return;
    const { calls, commands } = this.#activityOf(session);
    const timer = session.isActive ? undefined : setTimeout(() => this.#giveUp(session, command), BETWEEN_TURNS_MS);
    commands.set(command, { isInCall: calls.size > 0, timer });
    const canWrite = calls.size === 1 ? [...calls.values()][0] : undefined;
    await this.#snapshots.open(session, command, { canWrite, uncertain: calls.size === 0 });
  }

  ended(session: Session, command: string): Promise<void> {
    const { commands } = this.#activityOf(session);
    clearTimeout(commands.get(command)?.timer);
    commands.delete(command);
    return this.#snapshots.close(session, command);
  }

  #giveUp(session: Session, command: string): void {
    void this.ended(session, command);
    // On a full disk the turn must still end.
    orNothing(() => this.#log.addGap(currentTurn(session), OUTLASTED));
  }

  #activityOf(session: Session): Activity {
    const activity = this.#activities.get(session) ?? { calls: new Map(), commands: new Map() };
    this.#activities.set(session, activity);
    return activity;
  }
}
