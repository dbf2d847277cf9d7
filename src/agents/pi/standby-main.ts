// Runs inside a standby pi before pi itself. It loads pi's modules, and lets pi start once it has been given a session.
import { once } from "node:events";
import { realpathSync } from "node:fs";
import { enableCompileCache } from "node:module";
import { pathToFileURL } from "node:url";
import { isMainThread } from "node:worker_threads";
import type { Assignment } from "./standby.ts";

/** Takes the first line of standard input and leaves the rest for pi. It exits if the input ends first. */
async function readAssignment(): Promise<Assignment> {
  for (let received = Buffer.alloc(0); ; ) {
    await once(process.stdin, "readable");
    const chunk: Buffer | null = process.stdin.read();
    if (!chunk) process.exit(0);
    received = Buffer.concat([received, chunk]);
    const end = received.indexOf("\n");
    if (end < 0) continue;
    process.stdin.unshift(received.subarray(end + 1));
    return JSON.parse(received.toString("utf8", 0, end));
  }
}

// Node also imports this file into each worker that pi or an extension starts.
if (isMainThread) {
  enableCompileCache();
  await import(new URL("index.js", pathToFileURL(realpathSync(process.argv[1] as string))).href);
  const { args, cwd, env } = await readAssignment();
  for (const [name, value] of Object.entries(env)) {
    if (value === null) delete process.env[name];
    else process.env[name] = value;
  }
  process.chdir(cwd);
  process.argv.push(...args);
}
