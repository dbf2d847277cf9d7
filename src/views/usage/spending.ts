// Keeps what each session's turns have cost, apart from its history so that it outlasts the session. A session is read
// again only when its total has changed, so sessions from before this table existed need no migration.
import { hash } from "node:crypto";
import { basename, dirname, resolve } from "node:path";
import { setImmediate as pause } from "node:timers/promises";
import { WATCHED } from "../../agents/drivers.ts";
import { gitLine, isolated } from "../../platform/git.ts";
import { isInside, rootlessDir } from "../../platform/paths.ts";
import type { Block, Usage } from "../../protocol/blocks.ts";
import type { SessionRecord } from "../../sessions/record.ts";
import type { Session } from "../../sessions/session.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import type { Database } from "../../store/database.ts";
import { addUsage, NO_USAGE } from "../../transcript/reducer.ts";

const TURNS_PER_PAUSE = 50;
const STARTS_AND_ENDS = `SELECT json_remove(block, '$.text', '$.receipt') AS json FROM blocks
  WHERE session = ? AND turn BETWEEN ? AND ? AND block ->> 'kind' IN ('prompt', 'end')`;

export interface SpentTurn extends Usage {
  start: number;
  end: number;
  /** True when the turn was read from an agent's file, so that it may be a copy of one that is counted elsewhere. */
  imported?: boolean;
  /** The agent's own id for an imported turn, which tells it from another with the same time and figures. */
  mark?: string;
}

/** What one session has spent. It holds none of the session's text. */
export interface Spending {
  agent: string;
  project: string;
  /** Checksums of the agent's ids for the conversation, by which a watched transcript is known to be the same one. */
  conversations: string[];
  isWatched: boolean;
  turns: SpentTurn[];
}

export const tokensOf = ({ input, output, cacheRead, cacheWrite }: Usage): number =>
  input + output + cacheRead + cacheWrite;

const stampOf = ({ usage, turns, turnStartedAt, lastTurn }: SessionRecord) =>
  JSON.stringify([usage, turns, turnStartedAt, lastTurn?.outcome]);

/** Pairs each prompt among `blocks` with its end. A turn that used nothing is left out, unless a model answered it here. */
function turnsIn(blocks: Block[]): SpentTurn[] {
  const prompts = new Map(blocks.flatMap((block) => (block.kind === "prompt" ? [[block.turn, block]] : [])));
  return blocks.flatMap((block) => {
    const prompt = prompts.get(block.turn);
    if (block.kind !== "end" || !prompt) return [];
    const { imported, promptKind, at: start } = prompt;
    const wasAnswered = !imported && promptKind !== "shell" && block.outcome === "completed";
    const counts = wasAnswered || tokensOf(block.usage) > 0 || block.usage.cost > 0;
    const mark = imported && typeof prompt.mark === "string" ? prompt.mark : undefined;
    return counts ? { ...block.usage, start, end: start + block.durationMs, imported, mark } : [];
  });
}

export class Spendings {
  readonly #db: Database;
  readonly #sessions: Sessions;
  readonly #checkouts = new Map<string, string>();

  constructor(db: Database, sessions: Sessions) {
    this.#db = db;
    this.#sessions = sessions;
  }

  /** Resolves with the spending of every session that there has ever been. */
  async all(): Promise<Spending[]> {
    for (const session of this.#sessions.all()) await this.update(session);
    const all: Spending[] = [];
    const sql = "SELECT rowid AS place, spending FROM spending WHERE rowid > ? ORDER BY rowid LIMIT 100";
    for (let last: number | undefined = 0; last !== undefined; await pause()) {
      const rows: { place: number; spending: string }[] = this.#db.all(sql, last);
      all.push(...rows.map(({ spending }) => JSON.parse(spending)));
      last = rows.at(-1)?.place;
    }
    return all;
  }

  /** Stores the session's spending as it is now. */
  async update({ id, record }: Session): Promise<void> {
    const stamp = stampOf(record);
    if (!record.usage && record.turns === 0) return;
    if (this.#db.get("SELECT 1 FROM spending WHERE session = ? AND stamp = ?", id, stamp)) return;
    const isWatched = record.agent === WATCHED;
    const turns = await this.#turnsOf(record);
    const spending: Spending = {
      agent: isWatched ? "claude" : record.agent,
      project: await this.#projectOf(record),
      conversations: [record.conversation, ...(record.pastConversations ?? [])].flatMap((name) =>
        name ? hash("sha256", name).slice(0, 16) : [],
      ),
      isWatched,
      // What is older than a fork was copied into it. A watched session is as old as the watch, and not the conversation.
      turns: turns.filter(({ imported, start }) => !imported || isWatched || start >= record.createdAt),
    };
    const sql = `INSERT INTO spending VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET stamp = ?2, spending = ?3`;
    if (this.#sessions.get(id)) this.#db.run(sql, id, stamp, JSON.stringify(spending));
  }

  /** Cuts the tie between a session and its spending, which then stays when the session's rows are erased. */
  detach(session: string): void {
    this.#db.run("UPDATE spending SET session = NULL, stamp = '' WHERE session = ?", session);
  }

  async #turnsOf({ id, turns }: SessionRecord): Promise<SpentTurn[]> {
    const found: SpentTurn[] = [];
    for (let first = 1; first <= turns; first += TURNS_PER_PAUSE) {
      found.push(...turnsIn(this.#db.documents(STARTS_AND_ENDS, id, first, first + TURNS_PER_PAUSE - 1)));
      await pause();
    }
    const shelves = "SELECT action -> '$.shelved.blocks' AS json FROM actions WHERE session = ? AND json NOT NULL";
    for (const shelf of this.#db.documents<string>(shelves, id)) {
      const row = this.#db.get<{ text: string }>("SELECT CAST(bytes AS TEXT) AS text FROM blobs WHERE hash = ?", shelf);
      found.push(...turnsIn(JSON.parse(row?.text ?? "[]")));
      await pause();
    }
    // A turn whose rewind was undone is both in the history and on a shelf.
    const ended = new Map(found.map((turn) => [JSON.stringify(turn), turn])).values();
    return [...ended, ...this.#unfinishedTurn(id, turns)];
  }

  /** Returns what the session's last turn has used so far, unless it has ended. */
  #unfinishedTurn(id: string, turn: number): SpentTurn[] {
    const blocks = this.#db.documents<Block>(STARTS_AND_ENDS, id, turn, turn);
    const [prompt] = blocks;
    if (blocks.length !== 1 || prompt?.kind !== "prompt") return [];
    const sql = `SELECT event -> 'usage' AS json FROM events
      WHERE session = ? AND seq > ? AND event ->> 'type' = 'message_ended' AND json NOT NULL`;
    const usage = this.#db.documents<Usage>(sql, id, prompt.seq).reduce(addUsage, NO_USAGE);
    const { at: start, imported } = prompt;
    return tokensOf(usage) > 0 ? [{ ...usage, start, end: Date.now(), imported }] : [];
  }

  /** Returns the main checkout of the repository around the session, or else its own directory. */
  async #projectOf({ cwd, worktree, rootless }: SessionRecord): Promise<string> {
    if (rootless || isInside(rootlessDir(""), cwd)) return "";
    // A background session has no worktree of its own, and the one that it ran in may have been removed since.
    const around = this.#sessions.all().find(({ record }) => record.worktree && isInside(record.worktree.path, cwd));
    const folder = (worktree ?? around?.record.worktree)?.main ?? cwd;
    if (!this.#checkouts.has(folder)) {
      const args = ["rev-parse", "--git-common-dir", "--show-toplevel"];
      const [shared = "", top = folder] = (await gitLine(args, { cwd: folder, env: isolated() }))?.split("\n") ?? [];
      this.#checkouts.set(folder, basename(shared) === ".git" ? dirname(resolve(folder, shared)) : top);
    }
    return this.#checkouts.get(folder) ?? folder;
  }
}
