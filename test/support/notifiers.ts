// A desktop notifier and a `notify.command` that report to the test.
import { EventEmitter, once } from "node:events";
import { chmodSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { put } from "./scratch.ts";
import { WAIT_LIMIT_MS } from "./wait-limit.ts";

/** Call this before the world's daemon starts. `config` is the rest of the config file. */
export async function listenToNotifiers(world, config = {}) {
  const [desktop, command, arrivals] = [[], [], new EventEmitter()];
  const server = createServer(async (request, response) => {
    const body = await text(request);
    if (request.url === "/desktop") desktop.push(body.split("\0").slice(-3, -1));
    else command.push(JSON.parse(body));
    response.end();
    arrivals.emit("arrival");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const post = (path) => `curl -s --noproxy '*' --data-binary @- http://127.0.0.1:${server.address().port}/${path}`;
  const folder = join(world.root, "notifiers");
  chmodSync(put(join(folder, "notify-send"), `#!/bin/sh\nprintf '%s\\0' "$@" | ${post("desktop")}\n`), 0o755);
  world.env.PATH = `${folder}:${world.env.PATH}`;
  world.config(JSON.stringify({ notify: { command: ["sh", "-c", post("command")] }, ...config }));
  return {
    /** The title and body of each desktop notification. */
    desktop,
    /** What `notify.command` has been given. */
    command,
    async until(condition) {
      while (!condition())
        await once(arrivals, "arrival", { signal: AbortSignal.timeout(WAIT_LIMIT_MS) }).catch(() => {
          throw new Error(`Never happened: ${condition}\n${JSON.stringify({ desktop, command }, null, 1)}`);
        });
    },
  };
}
