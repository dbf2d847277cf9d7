// scripts/store-fixture.ts makes these stores. None is ever changed or removed.
import { existsSync, globSync, readFileSync } from "node:fs";
import { join } from "node:path";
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
