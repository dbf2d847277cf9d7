// Builds, once for each run, what the tests start many times.
import { join } from "node:path";
import { build, type Plugin } from "esbuild";
import { banner, root, shared } from "../../scripts/bundle-options.ts";

const tools = join(root, ".tools");

/** Has every Node that a test starts, the agents included, use the start-up snapshot that scripts/setup made. */
function shareNodeSettings() {
  process.env.AWB_TEST_NODE_SETTINGS = JSON.stringify({
    NODE_OPTIONS: `--snapshot-blob=${JSON.stringify(join(tools, "node.snapshot"))}`,
    NODE_COMPILE_CACHE: join(tools, "compile-cache"),
  });
}

const withScriptedAgent: Plugin = {
  name: "scripted-agent",
  setup({ onResolve }) {
    onResolve({ filter: /^\.\/create-daemon\.ts$/ }, () => ({
      path: join(import.meta.dirname, "scripted-agent/create-daemon.ts"),
    }));
  },
};

function bundleScriptedDaemon() {
  return build({
    ...shared,
    banner,
    plugins: [...shared.plugins, withScriptedAgent],
    entryPoints: { daemon: "src/daemon/main.ts" },
    outdir: join(tools, "test-build"),
    write: true,
  });
}

/** The whole command line as one function, which awb-runner-process.mjs calls once for each command. */
function bundleAwbFunction() {
  return build({
    ...shared,
    banner: { js: `${banner.js} export default async function () {` },
    footer: { js: "}" },
    entryPoints: { awb: "src/cli/main.ts" },
    outdir: join(tools, "test-build"),
    write: true,
  });
}

export async function setup() {
  shareNodeSettings();
  await Promise.all([bundleScriptedDaemon(), bundleAwbFunction()]);
}
