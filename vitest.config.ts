import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

/** On a first run Vitest takes a file's size for its cost. The install tests are short to write and the longest to run. */
class InstallsFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification) => (moduleId.endsWith("/install.test.ts") ? 0 : 1);
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

const shared = { testTimeout: 120_000, hookTimeout: 60_000, isolate: false };

export default defineConfig({
  test: {
    maxWorkers: 3,
    globalSetup: "test/support/global-setup.ts",
    sequence: { sequencer: InstallsFirst },
    projects: [
      { test: { ...shared, name: "all", include: ["test/**/*.test.ts"] } },
      {
        test: {
          ...shared,
          name: "nvim-0.10",
          include: ["test/neovim/*.test.ts"],
          // These start the Neovim on PATH.
          exclude: ["**/{bench,terminal}.test.ts"],
          env: { AWB_TEST_NVIM: `${import.meta.dirname}/.tools/oldest/bin/nvim` },
        },
      },
    ],
  },
});
