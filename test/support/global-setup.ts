// Builds, once for each run, what the tests start many times.
import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { build, type Plugin } from "esbuild";
import { banner, root, shared } from "../../scripts/bundle-options.ts";

const tools = join(root, ".tools");

/** conda-forge's Node has no start-up snapshot, and takes twice as long to start without one. */
async function buildNodeSnapshot() {
  const blob = join(tools, "node.snapshot");
  writeFileSync(join(tools, "empty.cjs"), "");
  const args = ["--snapshot-blob", blob, "--build-snapshot", "empty.cjs"];
  await promisify(execFile)(join(tools, "bin/node"), args, { cwd: tools });
  process.env.AWB_TEST_NODE_SETTINGS = JSON.stringify({
    NODE_OPTIONS: `--snapshot-blob=${JSON.stringify(blob)}`,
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
  await Promise.all([buildNodeSnapshot(), bundleScriptedDaemon(), bundleAwbFunction()]);
}
