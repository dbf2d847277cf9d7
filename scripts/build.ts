// Bundles src/ and desk/ into dist/: a few large files start much faster than hundreds of modules.
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { describeTools } from "../src/protocol/tools.ts";
import { banner, dist, root, shared } from "./bundle-options.ts";

const [buildFile, daemonFile] = [join(dist, "build.json"), join(dist, "daemon.js")];

/**
 * Escapes the few other characters, which esbuild leaves in regular expressions. V8 keeps a program's source for as
 * long as it runs, and one such character doubles the room that this takes.
 */
const asAscii = (source: string) =>
  source.replaceAll(/[\u0080-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);

const bundles = await Promise.all([
  build({ ...shared, banner, entryPoints: { cli: "src/cli/main.ts" }, splitting: true }),
  // The daemon is not split into chunks, because a running one must not load parts of a later build.
  build({ ...shared, banner, entryPoints: { daemon: "src/daemon/main.ts" } }),
  build({
    ...shared,
    entryPoints: {
      "pi-bench-extension": "src/agents/pi/bench-extension.ts",
      "opencode-plugin": "src/agents/acp/adapters/opencode-plugin.ts",
      "pty-host": "src/terminals/shell/pty-host.ts",
    },
  }),
  build({ ...shared, entryPoints: { "pi-standby": "src/agents/pi/standby-main.ts" }, outExtension: { ".js": ".mjs" } }),
  // Every agent waits for its observer to load, and CommonJS loads faster.
  build({
    ...shared,
    plugins: [],
    format: "cjs",
    entryPoints: {
      observer: "src/observer/main.ts",
      "socket-maker": "src/sandbox/network/socket-maker.ts",
      "mcp-relay": "src/tools/mcp-relay.ts",
      "pi-preload": "src/agents/pi/preload.ts",
    },
    outExtension: { ".js": ".cjs" },
  }),
  // The extension is named .ts so that it gets the running pi's modules. As .js it would load a second pi.
  build({
    ...shared,
    define: { OWN_TOOLS: JSON.stringify(describeTools()) },
    entryPoints: { "pi-extension": "src/agents/pi/extension.ts" },
    outExtension: { ".js": ".ts" },
    minifyWhitespace: false,
    minifySyntax: false,
  }),
  // The launcher targets an old Node, so that one can get as far as being told that it is too old.
  build({ ...shared, plugins: [], target: "node18", entryPoints: { awb: "src/cli/launcher.ts" } }),
  build({
    absWorkingDir: root,
    outdir: join(dist, "desk"),
    entryPoints: ["desk/main.tsx", "desk/index.html", "desk/icon.svg"],
    loader: { ".html": "copy", ".svg": "copy" },
    bundle: true,
    write: false,
    splitting: true,
    minify: true,
    format: "esm",
    target: "es2022",
    define: { "process.env.NODE_ENV": '"production"' },
  }),
]);
const files = bundles.flatMap((bundle) => bundle.outputFiles);
const hash = createHash("sha256")
  .update(files.map((file) => file.hash).join())
  .digest("hex");

// Rebuilding the same code keeps its time, so that it does not outdate a running daemon.
const previous = existsSync(buildFile) ? JSON.parse(readFileSync(buildFile, "utf8")) : undefined;
const builtAt = previous?.hash === hash ? previous.builtAt : Date.now();
const { version } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));

rmSync(dist, { recursive: true, force: true });
mkdirSync(join(dist, "desk"), { recursive: true });
for (const { path, contents, text } of files) writeFileSync(path, path === daemonFile ? asAscii(text) : contents);
// Neovim finds help only through doc/tags, which a plugin manager would build but npm does not.
const tags = readFileSync(join(root, "doc/agent-workbench.txt"), "utf8").match(/(?<=^|\s)\*[^\s*|]+\*(?=\s)/g) ?? [];
const rows = tags.map((tag) => `${tag.slice(1, -1)}\tagent-workbench.txt\t/${tag}\n`);
writeFileSync(join(root, "doc/tags"), rows.sort().join(""));
writeFileSync(buildFile, JSON.stringify({ version, builtAt, hash }));
