import { defineConfig } from "vitest/config";

const shared = { testTimeout: 120_000, hookTimeout: 60_000 };

export default defineConfig({
  test: {
    maxWorkers: 3,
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
