// Gives the `setup` and `check` commands that a project names, once the user has trusted exactly those commands.
import { join } from "node:path";
import { rootOf } from "../changes/session-roots.ts";
import { PROJECT_FILE, type ProjectFile, readProjectFile } from "../platform/project-file.ts";
import type { Session } from "../sessions/session.ts";
import { projectOf } from "./grants.ts";
import { type ConsentRecords, Permissions } from "./permissions.ts";

/** `top` is the top folder of the user's own checkout, and `file` is the project's file there. */
export type NamedCommands = ProjectFile & { top: string; file: string };

export class ProjectCommands {
  readonly #records: ConsentRecords;

  constructor(records: ConsentRecords) {
    this.#records = records;
    // Each session that waits for an answer adds a listener.
    records.grants.setMaxListeners(0);
  }

  /**
   * Returns what the project names, trusted or not. A worktree's own copy of the file is never read, so an agent that
   * works there cannot choose its check.
   */
  async named(session: Session): Promise<NamedCommands> {
    const top = session.record.worktree?.main ?? (await rootOf(session));
    return { ...readProjectFile(top), top, file: join(top, PROJECT_FILE) };
  }

  /**
   * Returns one of the project's commands, and first asks the user if they have not decided about these commands.
   * Returns undefined if the project names none, the user declines, or `signal` closes the request.
   */
  async trusted(session: Session, name: keyof ProjectFile, signal?: AbortSignal): Promise<string | undefined> {
    const named = await this.named(session);
    if (!named[name]) return undefined;
    const lines = (["setup", "check"] as const).flatMap((key) => (named[key] ? `${key}: ${named[key]}` : []));
    const commands = lines.join("\n");
    if (this.#decision(session, commands) === undefined && !signal?.aborted)
      await this.#ask(session, named, commands, signal);
    return this.#decision(session, commands) ? named[name] : undefined;
  }

  #decision(session: Session, commands: string): boolean | undefined {
    const rules = this.#records.grants.of(session.record).map(({ rule }) => rule);
    return rules.includes(`commands:${commands}`) || (rules.includes(`no-commands:${commands}`) ? false : undefined);
  }

  /** An answer in another session of the project closes this request too. */
  async #ask(session: Session, { top, file }: NamedCommands, commands: string, signal?: AbortSignal): Promise<void> {
    const { grants } = this.#records;
    const permissions = new Permissions(session, this.#records);
    const earlier = () => grants.of(session.record).filter(({ rule }) => /^(no-)?commands:/.test(rule));
    const elsewhere = new AbortController();
    // The check is put off, so that the request which is being answered is settled as answered and not as closed.
    const closeIfDecided = () =>
      queueMicrotask(() => this.#decision(session, commands) !== undefined && elsewhere.abort());
    const title = `Trust the ${earlier().length > 0 ? "changed " : ""}commands of ${top}`;
    grants.on("changed", closeIfDecided);
    await permissions
      .ask(title, [], {
        request: {
          session: session.id,
          kind: "trust",
          title,
          path: file,
          detail: commands,
          warning: `A set-up runs with your full rights, outside the sandbox. Your answer holds until ${PROJECT_FILE} names other commands.`,
        },
        outlivesTurn: true,
        signal: AbortSignal.any([elsewhere.signal, ...(signal ? [signal] : [])]),
        carryOut({ allow }, by) {
          for (const { id } of earlier()) grants.revoke(id);
          const primary = projectOf(session.record).slice(0, 1);
          permissions.grant(`${allow ? "" : "no-"}commands:${commands}`, "project", by.name, primary);
        },
      })
      .finally(() => grants.off("changed", closeIfDecided));
  }
}
