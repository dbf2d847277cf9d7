// Says how esbuild bundles the programs that run in Node. The build and the tests' own daemon share these options.
import { isBuiltin } from "node:module";
import { join } from "node:path";
import type { BuildOptions, Plugin } from "esbuild";
import manifest from "../package.json" with { type: "json" };

export const root: string = join(import.meta.dirname, "..");
export const dist: string = join(root, "dist");

/** Exports each name of one of Node's modules in a way that lets esbuild drop those which nobody imports. */
function exportsOf(path: string): string {
  const builtin = `process.getBuiltinModule("${path}")`;
  const names = Object.keys(process.getBuiltinModule(path) as object).filter((name) => name !== "default");
  const lines = names.map((name) => `const _${name} = /* @__PURE__ */ get("${name}"); export { _${name} as ${name} };`);
  return `const get = (name) => ${builtin}[name]; export default /* @__PURE__ */ ${builtin}; ${lines.join(" ")}`;
}

/** Loads Node's modules without `import`, which would load all that each could ever need: a third of the start-up. */
const lazyBuiltins: Plugin = {
  name: "lazy-builtins",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^[\w:/]+$/ }, ({ path, kind }) =>
      isBuiltin(path) ? { path, namespace: kind === "require-call" ? "required" : "imported" } : undefined,
    );
    onLoad({ filter: /./, namespace: "required" }, ({ path }) => ({
      contents: `module.exports = process.getBuiltinModule("${path}")`,
    }));
    onLoad({ filter: /./, namespace: "imported" }, ({ path }) => ({ contents: exportsOf(path) }));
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
  // Identifiers are not minified, so that stack traces stay readable.
  minifyWhitespace: true,
  minifySyntax: true,
  // An install has `dependencies` alone, so every other library is bundled.
  external: Object.keys(manifest.dependencies),
  loader: { ".bash": "text", ".zsh": "text", ".fish": "text" },
} satisfies BuildOptions;

// Bundled CommonJS packages call `require` for Node's own modules.
export const banner = { js: 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);' };
