// scripts/store-fixture.ts makes these stores. None is ever changed or removed.
import { existsSync, globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { Database } from "../../src/store/database.ts";
import { migrations } from "../../src/store/migrations.ts";
import { put } from "../support/scratch.ts";
import { createWorld } from "../support/world.ts";

const fixture = (name) => join(import.meta.dirname, name);

test("this version of the store has a fixture", () => {
  expect(existsSync(fixture(`store-${migrations.length}.db.gz`))).toBe(true);
});

test.each(globSync("store-*.db.gz", { cwd: import.meta.dirname }))("%s opens whole", async (name) => {
  const world = await createWorld();
  world.config('{ "snapshots": { "keep_days": 100000 } }');
  const store = put(join(world.state, "store.db"), gunzipSync(readFileSync(fixture(name))));
  for (const { args, prints } of JSON.parse(readFileSync(fixture(name.replace(".db.gz", ".json")), "utf8")))
    expect(await world.json(...args), args[0]).toMatchObject(prints);

  await world.awb("kill-server");
  const schemaOf = (file) => new Database(file).all("SELECT name, sql FROM sqlite_schema ORDER BY name");
  expect(schemaOf(store)).toEqual(schemaOf(join(world.root, "fresh.db")));
});

test.each(globSync("store-*.db.gz", { cwd: import.meta.dirname }))(
  "%s still diffs, blames and rewinds",
  async (name) => {
    const world = await createWorld();
    world.config('{ "snapshots": { "keep_days": 100000 } }');
    const store = new DatabaseSync(put(join(world.state, "store.db"), gunzipSync(readFileSync(fixture(name)))));
    const { id, cwd } = store.prepare("SELECT id, cwd FROM sessions WHERE record ->> 'name' = 'Notes'").get();
    // The fixture's project was a temporary folder, and this test's takes its place.
    for (const [table, column] of [
      ["sessions", "record"],
      ["changes", "path"],
      ["changes", "change"],
    ])
      store.prepare(`UPDATE ${table} SET ${column} = replace(${column}, ?, ?)`).run(cwd, world.project);
    store.close();
    world.write("notes.txt", "\uFEFFone\r\n2\r\nmine\r\n");
    world.write("binary", "a\0b");
    world.write("new.txt", "new\n");

    expect((await world.awb("diff", id)).stdout).toContain("-two\r\n+2\r\n");
    expect([await world.json("blame", "notes.txt:2"), await world.json("blame", "notes.txt:3")]).toMatchObject([
      { session: id, turn: 1 },
      null,
    ]);
    await world.rewindFiles(id);
    expect([Object.keys(world.tree()), world.read("notes.txt")]).toEqual([
      ["notes.txt"],
      "\uFEFFone\r\ntwo\r\nmine\r\n",
    ]);
  },
);

test("a name that the agent had not been told of in version 1 is still pending afterwards", async () => {
  const world = await createWorld();
  const file = put(join(world.state, "store.db"), gunzipSync(readFileSync(fixture("store-1.db.gz"))));
  const old = new DatabaseSync(file);
  old.exec(`UPDATE sessions SET record = json_set(record, '$.untold', json('{"name":true}'))`);
  old.close();
  const records = new Database(file).documents("SELECT record AS json FROM sessions");
  expect(records[0]).toMatchObject({ pendingSync: { name: true } });
  expect(records.filter((record) => "untold" in record)).toEqual([]);
});
