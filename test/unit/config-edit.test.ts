import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { changeConfig, withValue } from "../../src/cli/config-edit.ts";

test.each([
  ["{}", '{ "hosts": { "a": { "command": ["x", "y"] } } }'],
  ['{"z":"}\\",","hosts":{}}', '{"z":"}\\",","hosts":{ "a": { "command": ["x", "y"] } }}'],
  ['{\n "hosts": {\n   "b": 1.0\n }\n}\n', '{\n "hosts": {\n   "b": 1.0,\n   "a": { "command": ["x", "y"] }\n }\n}\n'],
  ['{"hosts": {"\\u0061": [{}], "b": 2}}', '{"hosts": {"\\u0061": { "command": ["x", "y"] }, "b": 2}}'],
])("setting a value in %j keeps every other byte", (before, after) => {
  expect(withValue(before, ["hosts", "a"], { command: ["x", "y"] })).toBe(after);
});

test("the first host makes the config file, and a faulty file is left alone", () => {
  const root = mkdtempSync(join(tmpdir(), "awb-test-"));
  vi.stubEnv("AWB_HOME", join(root, "new"));
  onTestFinished(() => {
    vi.unstubAllEnvs();
    rmSync(root, { recursive: true });
  });
  const file = join(root, "new/config.json");
  changeConfig(["hosts", "big"], { ssh: "big" });
  expect(JSON.parse(readFileSync(file, "utf8"))).toEqual({ hosts: { big: { ssh: "big" } } });
  writeFileSync(file, '{ "preset": ');
  expect(() => changeConfig(["hosts", "big"], undefined)).toThrow("Correct the file");
  expect(readFileSync(file, "utf8")).toBe('{ "preset": ');
});

test("removing a key that is there twice removes both", () => {
  expect(withValue('{"hosts": {"a": 1, "b": 2, "a": 3}}', ["hosts", "a"], undefined)).toBe('{"hosts": {"b": 2}}');
});

test("any JSON means the same after an edit, but for that value", async () => {
  const object = fc.dictionary(fc.constantFrom("a", "b", "hosts", '"{'), fc.jsonValue({ maxDepth: 2 }));
  const value = fc.option(fc.jsonValue({ maxDepth: 2 }), { nil: undefined });
  await fc.assert(
    fc.property(object, object, value, fc.nat(2), (outer, hosts, a, indent) => {
      const edited = withValue(JSON.stringify({ hosts, ...outer, ...{ hosts } }, null, indent), ["hosts", "a"], a);
      expect(JSON.parse(edited)).toEqual(JSON.parse(JSON.stringify({ ...outer, hosts: { ...hosts, a } })));
    }),
  );
});
