// Indexes blocks by trigram, so that part of a word, punctuation and CJK text can all be found. The index only yields
// candidates. A block that changes gets a new row number, and its old index entry then matches no row.
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import type { Block } from "../../protocol/blocks.ts";
import type { Database } from "../../store/database.ts";
import { repeatInSlices } from "../../store/erasure.ts";
import { wholeText } from "../excerpts.ts";

const MAX_BLOCK_CHARACTERS = 1_000_000;
const MAX_TRIGRAMS = 32;
const SLICE_MS = 15;
const PAGE_ROWS = 100;
const MERGED_PAGES = 4;
const DEFAULT_AUTOMERGE = 4;
const REBUILT_FROM_SHARE = 0.9;

export interface Candidate {
  session: string;
  block: Block;
  text: string;
}

interface Updating {
  onProgress?(done: number, total: number): void;
  /** Stops the update early by returning true. */
  until?(): boolean;
}

type Row = { number: number; session: string; block: string };

/** Folds case, which must be done the same way in the index and in a query. */
export const folded = (text: string): string => text.toLowerCase();

function candidateOf(db: Database, { session, block: json }: Row): Candidate {
  const block: Block = JSON.parse(json);
  const parts =
    block.kind === "tool"
      ? [
          block.title,
          stripVTControlCharacters(wholeText(db, block.output)),
          block.diff ? wholeText(db, block.diff.patch) : "",
        ]
      : block.kind === "check"
        ? [block.command, stripVTControlCharacters(wholeText(db, block.output))]
        : ["text" in block ? block.text : ""];
  return { session, block, text: parts.join("\n").slice(0, MAX_BLOCK_CHARACTERS) };
}

function trigramsOf(words: string[]): string[] {
  const all = words.flatMap((word) =>
    [...word].map((_, at, characters) => characters.slice(at, at + 3)).filter(({ length }) => length === 3),
  );
  const distinct = [...new Set(all.map((three) => three.join("")))].filter((three) => !three.includes("\0"));
  const stride = Math.ceil(distinct.length / MAX_TRIGRAMS);
  return distinct.filter((_, index) => index % stride === 0);
}

/** Erases the entries of blocks that are gone. A deleted entry is only marked, until the index has been merged into one part. */
export async function purgeSearchIndex(db: Database): Promise<void> {
  const command = (name: string, value: number) =>
    db.run("INSERT INTO block_text (block_text, rank) VALUES (?, ?)", name, BigInt(value));
  const sql = `SELECT entry.id, number IS NULL AS isGone FROM block_text_docsize AS entry
    LEFT JOIN blocks ON number = entry.id WHERE entry.id > ? ORDER BY 1 LIMIT ${PAGE_ROWS}`;
  let [last, seen, gone] = [0, 0, 0];
  // SQLite would otherwise answer many deletions with a long merge of its own, which holds the event loop.
  command("automerge", 0);
  try {
    await repeatInSlices(db, () => {
      const rows = db.all<{ id: number; isGone: number }>(sql, last);
      const stale = rows.filter(({ isGone }) => isGone);
      for (const { id } of stale) db.run("DELETE FROM block_text WHERE rowid = ?", BigInt(id));
      [last, seen, gone] = [rows.at(-1)?.id ?? last, seen + rows.length, gone + stale.length];
      return rows.length > 0;
    });
    // A step of a merge ends only once it has written enough, so an index with little left is built again instead.
    if (gone > seen * REBUILT_FROM_SHARE) db.run("INSERT INTO block_text (block_text) VALUES ('delete-all')");
    await repeatInSlices(db, () => {
      const before = db.changeCount;
      command("merge", -MERGED_PAGES);
      // The command itself counts as one change.
      return db.changeCount - before > 1;
    });
  } finally {
    command("automerge", DEFAULT_AUTOMERGE);
  }
}

export class SearchIndex {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** Indexes the new blocks, in slices between which other work runs. */
  async update({ onProgress, until }: Updating): Promise<void> {
    const db = this.#db;
    const last = (sql: string) => db.get<{ last: number | null }>(sql)?.last ?? 0;
    const indexed = () => last("SELECT rowid AS last FROM block_text ORDER BY rowid DESC LIMIT 1");
    const [start, end] = [indexed(), last("SELECT max(number) AS last FROM blocks")];
    for (let done = start, hasMore = done < end; hasMore && !until?.(); done = indexed()) {
      onProgress?.(done - start, end - start);
      hasMore = db.transaction(() => this.#indexSlice(done, end));
      await yieldToEventLoop();
    }
  }

  /** Yields the blocks that may hold all of the case-folded `words`, the most recently stored first. */
  async *candidates(words: string[]): AsyncGenerator<Candidate> {
    const query = trigramsOf(words).map((three) => `"${three.replaceAll('"', '""')}"`);
    const sql =
      query.length > 0
        ? `SELECT number, session, block FROM block_text JOIN blocks ON number = block_text.rowid
           WHERE block_text.rowid < ? AND block_text MATCH ? ORDER BY block_text.rowid DESC LIMIT ${PAGE_ROWS}`
        : `SELECT number, session, block FROM blocks WHERE number < ? ORDER BY number DESC LIMIT ${PAGE_ROWS}`;
    for (let below: number | undefined = Number.MAX_SAFE_INTEGER; below; await yieldToEventLoop()) {
      const rows: Row[] = this.#db.all(sql, BigInt(below), ...(query.length > 0 ? [query.join(" AND ")] : []));
      for (const row of rows) yield candidateOf(this.#db, row);
      below = rows[PAGE_ROWS - 1]?.number;
    }
  }

  /** Indexes blocks for a few milliseconds, and returns whether more are left. */
  #indexSlice(after: number, end: number): boolean {
    const until = performance.now() + SLICE_MS;
    const sql = `SELECT number, session, block FROM blocks WHERE number > ? AND number <= ? ORDER BY number LIMIT ${PAGE_ROWS}`;
    for (let last = after; ; ) {
      const rows = this.#db.all<Row>(sql, last, end);
      if (rows.length === 0) return false;
      for (const row of rows) {
        this.#db.run(
          "INSERT INTO block_text (rowid, text) VALUES (?, ?)",
          BigInt(row.number),
          folded(candidateOf(this.#db, row).text),
        );
        last = row.number;
        if (performance.now() > until) return true;
      }
    }
  }
}
