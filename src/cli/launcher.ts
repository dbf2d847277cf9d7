// Loads the daemon or the command. It is a separate file because the compile cache covers only what is loaded later.
import module from "node:module";

const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
if (major < 22 || (major === 22 && minor < 19)) {
  console.error(`awb: Node 22.19 or later is needed, and ${process.execPath} is ${process.version}.`);
  process.exit(1);
}
module.enableCompileCache();
const isDaemon = process.argv.length === 3 && process.argv[2] === "serve";
await import(new URL(isDaemon ? "daemon.js" : "cli.js", import.meta.url).href);
