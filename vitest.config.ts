import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";
import { WAIT_LIMIT_MS } from "./test/support/wait-limit.ts";

/** These are short to write and long to run, and on a first run Vitest takes a file's size for its cost. */
const LONGEST = /\/(install|ten-agents|authorship|acp|kills|habits|claude|codex|gemini|opencode|pi)\.test\.ts$/;

class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification) => (LONGEST.test(moduleId) ? 0 : 1);
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

/** Together these reach what differs between versions of Neovim. docs/testing.md says what each is there for. */
const ON_OLDEST_NEOVIM = [
  "versions",
  "story",
  "answers",
  "review",
  "unsaved",
  "timeline",
  "workspaces",
  "good-guest",
  "blame",
  "selection-edit",
  "hunks",
];

// Without isolation, the files of one worker share their modules, their Chromium and the processes that run `awb`.
const shared = {
  testTimeout: 180_000,
  hookTimeout: 60_000,
  expect: { poll: { timeout: WAIT_LIMIT_MS } },
  isolate: false,
  setupFiles: [`${import.meta.dirname}/test/support/before-each-file.ts`],
};

export default defineConfig({
  test: {
    maxWorkers: 3,
    globalSetup: "test/support/global-setup.ts",
    sequence: { sequencer: LongestFirst },
    projects: [
      { test: { ...shared, name: "all", include: ["test/**/*.test.ts"] } },
      {
        test: {
          ...shared,
          name: "nvim-0.10",
          include: ON_OLDEST_NEOVIM.map((name) => `test/neovim/${name}.test.ts`),
          env: { AWB_TEST_NVIM: `${import.meta.dirname}/.tools/oldest/bin/nvim` },
        },
      },
    ],
  },
});
