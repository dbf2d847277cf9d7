import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import config from "../../vitest.config.ts";
import { put, ROOT } from "../support/scratch.ts";

test("a test file whose tests are all left out leaves nothing faked for the worker's next file", async () => {
  const dir = mkdtempSync(join(tmpdir(), "awb-test-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  // With no timings from an earlier run, Vitest starts with the larger file.
  put(
    join(dir, "first.test.js"),
    `vi.useFakeTimers(); vi.stubEnv("LEFT", "1"); vi.stubGlobal("left", 1); globalThis.hasRunFirst = true;
    afterAll(() => vi.useRealTimers().unstubAllEnvs().unstubAllGlobals()); test("left out", () => {});`.padEnd(1000),
  );
  put(
    join(dir, "second.test.js"),
    `test("chosen", () => expect([hasRunFirst, vi.isFakeTimers(), process.env.LEFT, globalThis.left])
      .toEqual([true, false, undefined, undefined]));`,
  );
  const settings = { ...config.test.projects[0].test, include: ["*.js"], globals: true, maxWorkers: 1, cache: false };
  put(join(dir, "vitest.config.mjs"), `export default ${JSON.stringify({ test: settings })}`);

  const vitest = join(ROOT, "node_modules/.bin/vitest");
  const { stdout } = await promisify(execFile)(vitest, ["run", "-t", "chosen", "--no-color"], { cwd: dir });
  expect(stdout).toContain("1 passed | 1 skipped");
});
