import { execFileSync } from "node:child_process";
import { chmodSync, mkdtempSync, realpathSync, rmSync, utimesSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { checkFilesOf } from "../../src/checks/check-files.ts";
import { pathsThatDiffer, readTreeState } from "../../src/checks/tree-state.ts";
import { put } from "../support/scratch.ts";

function folder() {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "awb-test-")));
  onTestFinished(() => rmSync(root, { recursive: true }));
  return root;
}

test("tests, a runner's settings and the check's scripts are told from what is checked", () => {
  const root = folder();
  const scripts = { test: "npm run unit && sh tools/lint.sh src/a.ts", unit: "node run.mjs", other: "node other.mjs" };
  put(join(root, "package.json"), JSON.stringify({ scripts }));
  const marked = (command, names) => names.filter((name) => checkFilesOf(command, root, root)(join(root, name)));
  const tests = ["test/a.ts", "pkg/__tests__/a.js", "a.spec.tsx", "a_test.go", "test_a.py", "CartTest.java"];
  const always = [...tests, "vitest.config.ts", ".agent-workbench.json"];
  const never = ["src/a.ts", "contest.ts", "latest/a.ts", "testing.md", "other.mjs", "Makefile"];
  const own = ["package.json", "run.mjs", "tools/lint.sh"];
  expect(marked("npm test", [...always, ...never, ...own])).toEqual([...always, ...own]);
  expect(marked("CI=1 make -j2 && ./verify 'a.txt'", ["Makefile", "verify", "a.txt", ...own])).toEqual([
    "Makefile",
    "verify",
  ]);
  expect(marked("grep -q x a.txt; lint --config=my.toml b.txt", ["a.txt", "my.toml", "b.txt"])).toEqual(["my.toml"]);
});

test.each([true, false])("a tree's state follows content alone (in a repository: %s)", async (isRepository) => {
  const root = folder();
  vi.stubEnv("AWB_HOME", folder());
  onTestFinished(() => vi.unstubAllEnvs());
  const git = (...args) => execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@t", ...args], { cwd: root });
  const write = (name, text) => put(join(root, name), text);
  for (const name of ["a", "b", "odd\n näme", "inner/c"]) write(name, name);
  write(".gitignore", "*.log\n");
  if (isRepository) for (const args of ["init -q", "add a b"]) git(...args.split(" "));
  git("init", "-q", "inner");
  const before = await readTreeState([root]);
  const differing = async () =>
    pathsThatDiffer(before, await readTreeState([root]))
      .map((path) => relative(root, path))
      .sort();

  write("x.log", "ignored");
  utimesSync(join(root, "a"), 1, 1);
  if (isRepository) for (const args of ["add odd* .gitignore", "commit -qm all"]) git(...args.split(" "));
  expect(await differing()).toEqual([]);

  write("odd\n näme", "other");
  write("inner/c", "other");
  write("new", "");
  chmodSync(join(root, "a"), 0o755);
  rmSync(join(root, "b"));
  expect(await differing()).toEqual(["a", "b", "inner/c", "new", "odd\n näme"]);
});
