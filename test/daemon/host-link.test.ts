import { expect, test } from "vitest";
import { addHost } from "../support/hosts.ts";
import { createWorld } from "../support/world.ts";

test("a host is shown as down while its link is cut", async () => {
  const world = await createWorld();
  const host = await addHost(world, { intercepted: true });
  const client = await world.connect();
  expect(await client.call("hosts.list", {})).toMatchObject([{ name: "big", state: "up", version: "0.1.0" }]);
  await host.link.cut();
  expect(await client.call("hosts.list", {})).toMatchObject([{ state: "down" }]);
  await host.link.restore();
  expect(client.heard("hosts.changed").at(-1).hosts).toMatchObject([{ state: "up" }]);
});
