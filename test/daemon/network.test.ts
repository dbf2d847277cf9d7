import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { bash } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

/** Starts a server of the user's. 127.0.0.2 is not the private loopback's address, so it stands for another host. */
async function serve(host, text) {
  const server = createServer((_, response) => response.end(text)).listen(0, host);
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `${host}:${server.address().port}`;
}

test("a command reaches only the hosts that were granted", async () => {
  const world = await createWorld();
  await world.serveUnprivileged();
  const [far, near, other] = await Promise.all([
    serve("127.0.0.2", "far"),
    serve("127.0.0.1", "near"),
    serve("127.0.0.1", "other"),
  ]);
  const id = await world.turn(
    [bash(`curl -sS ${far}; curl -sSp ${far}; curl -sS ${near}; curl -s ${other}; echo " $?"`), { text: "Done." }],
    ...["--allow-host", `${far},${near}`],
  );
  expect(await world.outputs(id)).toEqual(["farfarnear 7\n"]);
});
