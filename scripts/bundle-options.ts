// How esbuild bundles the programs that run in Node. The build and the tests' own daemon share these options.
import { join } from "node:path";
import type { BuildOptions, Plugin } from "esbuild";

export const root: string = join(import.meta.dirname, "..");
export const dist: string = join(root, "dist");

/** Importing one of Node's modules loads all that it could ever need, which is a third of the start-up. */
const lazyBuiltins: Plugin = {
  name: "lazy-builtins",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^node:/ }, ({ path }) => ({ path, namespace: "builtin" }));
    onLoad({ filter: /./, namespace: "builtin" }, ({ path }) => ({
      contents: `module.exports = process.getBuiltinModule("${path}")`,
    }));
  },
};

export const shared = {
  absWorkingDir: root,
  outdir: dist,
  bundle: true,
  write: false,
  platform: "node",
  format: "esm",
  target: "node22",
  plugins: [lazyBuiltins],
  // Names stay, for stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
  external: ["@earendil-works/pi-coding-agent", "@agentclientprotocol/sdk", "sharp", "@lydell/node-pty"],
  loader: { ".bash": "text", ".zsh": "text", ".fish": "text" },
} satisfies BuildOptions;

// Bundled CommonJS packages call `require` for Node's own modules.
export const banner = { js: 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);' };
