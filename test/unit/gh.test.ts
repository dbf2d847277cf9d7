import { tmpdir } from "node:os";
import { expect, onTestFinished, test, vi } from "vitest";

test("a missing gh is named, with the remedy", async () => {
  // A checkout that can run the tests has gh among its own tools, which are on every PATH.
  // Modules are shared with other test files, so they are loaded afresh before and after.
  vi.resetModules();
  vi.doMock("../../src/platform/install.ts", () => ({ pathWithTools: () => "/no/such/folder" }));
  onTestFinished(() => {
    vi.doUnmock("../../src/platform/install.ts");
    vi.resetModules();
  });
  const { gh } = await import("../../src/platform/gh.ts");
  const launch = { env: { HOME: "/no/such/folder", GH_TELEMETRY: "false" } };
  await expect(gh(["help"], { cwd: tmpdir(), launch })).rejects.toThrow(/not on PATH.*gh auth login/);
});
