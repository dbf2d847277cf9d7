import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../support/scratch.ts";

// npm locks an optional package without a version if its registry lacks it. `npm ci` then crashes with any registry that has it.
test.each(["package-lock.json", "test/agents/package-lock.json"])("%s gives every package a version", (file) => {
  const { packages } = JSON.parse(readFileSync(join(ROOT, file), "utf8"));
  const installed = Object.entries(packages).filter(([path, { link }]) => path.includes("node_modules/") && !link);
  expect(installed.length).toBeGreaterThan(0);
  expect(installed.filter(([, { version }]) => !version).map(([path]) => path)).toEqual([]);
});
