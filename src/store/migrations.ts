// Holds the schema. Entry N takes a store from version N to N + 1. A released entry is never changed.

export const migrations: readonly string[] = [
  `
  CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    cwd TEXT NOT NULL,
    updated_at INTEGER NOT NULL,
    record TEXT NOT NULL
  ) STRICT;
  CREATE INDEX sessions_by_cwd ON sessions (cwd, updated_at);

  CREATE TABLE events (
    session TEXT NOT NULL,
    seq INTEGER NOT NULL,
    event TEXT NOT NULL,
    PRIMARY KEY (session, seq)
  ) STRICT;

  CREATE TABLE blocks (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    session TEXT NOT NULL,
    turn INTEGER NOT NULL,
    id INTEGER NOT NULL,
    block TEXT NOT NULL,
    UNIQUE (session, turn, id)
  ) STRICT;
  CREATE VIRTUAL TABLE block_text USING fts5 (text, tokenize = 'trigram case_sensitive 1', content = '', detail = none);

  CREATE TABLE watches (
    session TEXT PRIMARY KEY,
    file TEXT NOT NULL UNIQUE,
    progress TEXT NOT NULL
  ) STRICT;

  CREATE TABLE watched_ids (
    session TEXT NOT NULL,
    ids TEXT NOT NULL
  ) STRICT;
  CREATE INDEX watched_ids_by_session ON watched_ids (session);

  CREATE TABLE blobs (
    hash TEXT PRIMARY KEY,
    bytes BLOB NOT NULL
  ) STRICT;

  CREATE TABLE requests (
    id TEXT PRIMARY KEY,
    session TEXT NOT NULL,
    state TEXT NOT NULL,
    request TEXT NOT NULL
  ) STRICT;

  CREATE TABLE contents (
    hash TEXT PRIMARY KEY,
    bytes BLOB NOT NULL
  ) STRICT;

  CREATE TABLE changes (
    id INTEGER PRIMARY KEY,
    session TEXT NOT NULL,
    seq INTEGER NOT NULL,
    path TEXT NOT NULL,
    kind TEXT NOT NULL,
    at INTEGER NOT NULL,
    action INTEGER,
    undone_by INTEGER,
    change TEXT NOT NULL
  ) STRICT;
  CREATE INDEX changes_by_turn ON changes (session, seq);
  CREATE INDEX changes_by_path ON changes (path);

  CREATE TABLE gaps (
    session TEXT NOT NULL,
    seq INTEGER NOT NULL,
    path TEXT NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (session, seq, path, reason)
  ) STRICT;

  CREATE TABLE actions (
    id INTEGER PRIMARY KEY,
    session TEXT NOT NULL,
    at INTEGER NOT NULL,
    state TEXT NOT NULL,
    action TEXT NOT NULL
  ) STRICT;

  CREATE TABLE reads (
    session TEXT NOT NULL,
    path TEXT NOT NULL,
    hash TEXT NOT NULL,
    PRIMARY KEY (session, path)
  ) STRICT;

  CREATE TABLE grants (
    id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    grant TEXT NOT NULL
  ) STRICT;

  CREATE TABLE decisions (
    session TEXT NOT NULL,
    cwd TEXT NOT NULL,
    decision TEXT NOT NULL
  ) STRICT;
  CREATE INDEX decisions_by_session ON decisions (session);

  CREATE TABLE prompts (
    cwd TEXT NOT NULL,
    text TEXT NOT NULL,
    UNIQUE (cwd, text)
  ) STRICT;

  CREATE TABLE comments (
    id TEXT PRIMARY KEY,
    scope TEXT NOT NULL,
    at INTEGER NOT NULL,
    comment TEXT NOT NULL
  ) STRICT;
  CREATE INDEX comments_by_scope ON comments (scope);

  CREATE TABLE viewed (
    scope TEXT NOT NULL,
    file TEXT NOT NULL,
    stamp TEXT NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (scope, file)
  ) STRICT;

  CREATE TABLE discards (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    root TEXT NOT NULL,
    at INTEGER NOT NULL,
    discard TEXT NOT NULL
  ) STRICT;

  CREATE TABLE open_calls (
    root TEXT PRIMARY KEY,
    calls TEXT NOT NULL
  ) STRICT;
  `,
  `
  CREATE TABLE chunks (
    id INTEGER PRIMARY KEY,
    hash BLOB NOT NULL UNIQUE,
    bytes BLOB NOT NULL
  ) STRICT;

  CREATE TABLE chunked_contents (
    hash TEXT PRIMARY KEY,
    chunks TEXT NOT NULL
  ) STRICT;

  CREATE TABLE spool_cursors (
    segment TEXT PRIMARY KEY,
    cursor INTEGER NOT NULL
  ) STRICT;

  CREATE TABLE blame_checkpoints (
    path TEXT PRIMARY KEY,
    covered INTEGER NOT NULL,
    stamp TEXT NOT NULL,
    lines BLOB NOT NULL
  ) STRICT;

  CREATE TABLE authorship (
    path TEXT PRIMARY KEY,
    at INTEGER NOT NULL,
    lines BLOB NOT NULL
  ) STRICT;

  ALTER TABLE changes ADD COLUMN in_ignored_folder INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE changes ADD COLUMN was_absent INTEGER NOT NULL DEFAULT 0;
  CREATE INDEX changes_by_action ON changes (action) WHERE action IS NOT NULL;
  CREATE INDEX changes_by_undoing ON changes (undone_by) WHERE undone_by IS NOT NULL;

  ALTER TABLE changes ADD COLUMN unreviewed INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE changes ADD COLUMN kept TEXT NOT NULL DEFAULT '[]';
  CREATE INDEX changes_unreviewed ON changes (path) WHERE unreviewed;
  CREATE INDEX changes_unreviewed_by_origin ON changes (change ->> 'origin') WHERE unreviewed;

  CREATE TABLE checks (
    session TEXT PRIMARY KEY,
    state TEXT NOT NULL
  ) STRICT;

  CREATE TABLE waits (
    session TEXT PRIMARY KEY,
    until INTEGER NOT NULL,
    tries INTEGER NOT NULL
  ) STRICT;

  CREATE TABLE race_entries (
    session TEXT PRIMARY KEY,
    entry TEXT NOT NULL
  ) STRICT;

  CREATE TABLE pending_moves (
    session TEXT PRIMARY KEY,
    move TEXT NOT NULL
  ) STRICT;

  CREATE TABLE new_worktrees (
    path TEXT PRIMARY KEY,
    session TEXT NOT NULL,
    worktree TEXT NOT NULL
  ) STRICT;

  CREATE TABLE clones (
    host TEXT NOT NULL,
    checkout TEXT NOT NULL,
    clone TEXT NOT NULL,
    PRIMARY KEY (host, checkout)
  ) STRICT;

  CREATE TABLE hunk_actions (
    id INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    action TEXT NOT NULL
  ) STRICT;

  DROP TABLE block_text;
  CREATE VIRTUAL TABLE block_text USING fts5 (
    text, tokenize = 'trigram case_sensitive 1', content = '', contentless_delete = 1, detail = none
  );

  ALTER TABLE prompts RENAME TO unowned_prompts;
  CREATE TABLE prompts (
    cwd TEXT NOT NULL,
    text TEXT NOT NULL,
    session TEXT,
    UNIQUE (cwd, text, session)
  ) STRICT;
  INSERT INTO prompts SELECT cwd, text, NULL FROM unowned_prompts ORDER BY rowid;
  DROP TABLE unowned_prompts;

  CREATE TABLE session_blobs (
    session TEXT NOT NULL,
    hash TEXT NOT NULL,
    PRIMARY KEY (session, hash)
  ) STRICT;
  -- Version 1 noted no owners, so its blobs go with the first deletion unless a row refers to them. An image may be in a draft.
  INSERT INTO session_blobs SELECT '', hash FROM blobs
  WHERE substr(bytes, 1, 3) NOT IN (x'89504E', x'FFD8FF', x'474946', x'524946');

  CREATE TABLE deletions (
    id TEXT PRIMARY KEY,
    deletion TEXT NOT NULL
  ) STRICT;

  CREATE TABLE deleted_conversations (
    name TEXT PRIMARY KEY
  ) STRICT;

  CREATE TABLE spending (
    session TEXT UNIQUE,
    stamp TEXT NOT NULL,
    spending TEXT NOT NULL
  ) STRICT;

  CREATE TABLE host_sessions (
    session TEXT PRIMARY KEY,
    host TEXT NOT NULL,
    entry TEXT NOT NULL
  ) STRICT;

  UPDATE sessions SET record = json_remove(json_set(record, '$.pendingSync', record -> 'untold'), '$.untold')
  WHERE record -> 'untold' IS NOT NULL;
  `,
];
