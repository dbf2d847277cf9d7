import { tmpdir } from "node:os";
import { expect, test, vi } from "vitest";
import { gh } from "../../src/platform/gh.ts";

// A checkout that can run the tests has gh among its own tools, which are on every PATH.
vi.mock("../../src/platform/install.ts", () => ({ pathWithTools: () => "/no/such/folder" }));

test("a missing gh is named, with the remedy", async () => {
  await expect(gh(["pr", "view"], { cwd: tmpdir(), launch: { env: {} } })).rejects.toThrow(
    /not on PATH.*gh auth login/,
  );
});
