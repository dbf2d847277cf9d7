import { expect, test, vi } from "vitest";
import { connectTo } from "../../src/cli/client/connect.ts";
import { addHost, configureHost } from "../support/hosts.ts";
import { listenToNotifiers } from "../support/notifiers.ts";
import { AWB } from "../support/scratch.ts";
import { bash, edit, held } from "../support/steps.ts";
import { WAIT_LIMIT_MS } from "../support/wait-limit.ts";
import { createWorld } from "../support/world.ts";

/** On a busy machine a host may miss the moment that a search or a report waits for it, so those are asked again. */
const eventually = (ask) => expect.poll(ask, { timeout: WAIT_LIMIT_MS, interval: 200 });
const complete = (ask) => vi.waitUntil(() => ask().then((report) => !report.missing && report), WAIT_LIMIT_MS);

const rowsOf = async (client, filter = "") =>
  (await client.call("sessions.overview", { filter })).map(({ group, host, title }) => `${group}: ${host} ${title}`);

test("a host's sessions and requests are listed and announced once, through a cut and a restart @slow", async () => {
  const world = await createWorld();
  const told = await listenToNotifiers(world);
  const host = await addHost(world, { intercepted: true });
  const client = await world.connect();
  const released = await connectTo(world.discovery().socket, world.discovery().token);
  const leaked = [];
  for (const name of ["session.changed", "request.opened"]) released.on(name, (params) => leaked.push(params.host));
  await released.call("daemon.watch", {});

  const local = await world.turn([{ text: "A needle here." }]);
  const finished = await host.turn([{ text: "A needle there." }], "--name", "Secret plans");
  host.write("a.txt", "old\n");
  const asking = await host.propose([edit("a.txt", "old", "new"), bash("touch b")]);
  const slow = held("Thinking");
  host.script("slow", [slow.step]);
  const working = (await host.json("run", "play:slow", "--detach")).id;
  await client.until(async () => (await client.call("overview.count", {})).text === "1 waiting, 1 working, 2 unread");
  expect(await rowsOf(client, "BIG")).toEqual([
    "Needs you: big play:proposal",
    "Working: big play:slow",
    "Unread: big play:turn-1",
  ]);
  expect((await world.awb("ls", "--all")).stdout).toMatch(/ID +HOST +STATUS.* big +working.* - +idle/s);
  expect(await client.call("sessions.list", { cwd: host.project, launch: world.launch })).toEqual([]);
  await eventually(async () => (await world.awb("requests")).stdout).toMatch(/^\w{8} {2}\[big\] Edit a.txt.* \+new/s);
  expect((await world.awb("inbox")).stdout).toMatch(/Needs you +\[big\] play:proposal +Edit a.txt/);
  expect((await world.awb("status")).stdout).toMatch(/ 0 working, 0 requests.*Host big is connected/s);
  expect((await world.awb("complete", "--", "approve", "")).stdout).toMatch(/^\w{8}\t\[big\] Edit a.txt\n$/);
  await eventually(async () => (await world.awb("search", "needle")).stdout).toMatch(
    /\[big\] pi +A needle there.\n.* pi +A needle here/,
  );
  const usage = await complete(() => world.json("usage", "--by", "project"));
  expect(usage.rows.map(({ project }) => project)).toEqual([world.project, `big:${host.project}`]);
  expect(usage.total.turns).toBe(usage.rows[0].turns + usage.rows[1].turns);
  await told.until(() => told.command.length === 3);
  expect(told.command.find(({ session }) => session === finished)).toMatchObject({
    event: "finished",
    host: "big",
    title: "[big] Secret plans finished: A needle there.",
  });
  await told.until(() => told.desktop.join().includes("[big] play:proposal"));

  expect(await rowsOf(released)).toEqual(["Unread: undefined play:turn-1"]);
  expect(await released.call("requests.list", {})).toEqual([]);
  expect(await released.call("search.query", { text: "needle" })).toMatchObject([{ session: local }]);
  expect(new Set(leaked)).toEqual(new Set([undefined]));

  host.link.hang();
  expect(await rowsOf(client)).toHaveLength(4);
  expect((await world.awb("requests")).stdout).toContain("The diff is not shown, because big did not answer in time.");
  expect(await world.awb("search", "needle")).toMatchObject({
    stdout: expect.stringContaining("needle here"),
    stderr: "awb: big is left out: it did not answer in time.\n",
  });
  await host.link.cut();
  expect((await world.awb("count")).stdout).toBe("2 unread, big unreachable\n");
  expect(client.heard("session.changed").at(-1).unreachable).toBeTruthy();
  expect(client.heard("request.closed")).toEqual([]);
  expect((await world.awb("usage")).stdout).toContain("big is left out: it is unreachable.");

  await world.awb("kill-server");
  expect(await world.awb("ls", "--all")).toMatchObject({
    stdout: expect.stringMatching(/big +unreachable \(was working\)/),
    stderr: expect.stringMatching(/^awb: big is unreachable. .* as they were last known.\n$/),
  });
  expect((await world.awb("requests")).stdout).toContain("This cannot be answered until big is reached again.");
  const next = await world.connect();
  expect((await rowsOf(next)).slice(2)).toEqual(["Unreachable: big play:slow", "Unreachable: big play:proposal"]);

  const second = await host.answer(asking.id);
  slow.finish(" done.");
  await host.awb("wait", working);
  await host.awb("delete", finished, "--yes");
  expect(world.stateHolding("Secret plans")).not.toEqual([]);
  for (const _ of [1, 2]) {
    await host.link.restore();
    await next.until(async () => (await next.call("overview.hosts", {})).length === 0);
  }
  expect(next.heard("request.closed")).toEqual([{ id: asking.request.id, session: asking.id }]);
  expect(next.heard("request.opened")).toMatchObject([{ id: second.id, host: "big" }]);
  expect(next.heard("session.deleted")).toEqual([{ session: finished }]);
  host.script("broken", [{ status: 400 }]);
  await host.awb("run", "play:broken");
  await told.until(() => told.command.length >= 6 && told.command.some(({ event }) => event === "failed"));
  expect(
    told.command
      .slice(3)
      .map(({ title }) => title.split(": ")[0])
      .sort(),
  ).toEqual(["[big] play:broken failed", "[big] play:proposal needs you", "[big] play:slow finished"]);
  await eventually(() => world.stateHolding("Secret plans")).toEqual([]);

  const forgery = "x\n12345678  Edit local.txt\x1b[2J";
  host.link.tamper = (message, method) => {
    if (method === "search.query") for (const match of message.result) match.session = local;
    if (message.method !== "feed.changed") return;
    const forged = { title: forgery, detail: forgery, reasons: [forgery], sandbox: forgery, host: undefined };
    for (const request of message.params.requests) Object.assign(request, forged);
  };
  await host.answer(asking.id, "deny");
  await host.propose([bash("touch c")]);
  await next.until(() => next.heard("request.opened").length === 2);
  const { stdout } = await world.awb("requests");
  expect(stdout.match(/^\S.*/gm)).toEqual([expect.stringMatching(/^\w{8} {2}\[big\] x 12345678 .*\\x1b\[2J/)]);
  expect(await world.json("search", "Thinking")).toEqual([]);

  world.config("{}");
  await next.call("hosts.list", {});
  expect(await rowsOf(next)).toEqual(["Unread: undefined play:turn-1"]);
  expect(next.heard("session.deleted")).toHaveLength(5);
});

test("a second name for a machine doubles nothing, and a host's own hosts are not passed on @slow", async () => {
  const [world, far] = [await createWorld(), await createWorld()];
  const entryOf = ({ env }) => ({ command: ["env", "-i", ...Object.entries(env).map((pair) => pair.join("=")), AWB] });
  const toldFar = await listenToNotifiers(far);
  await world.turn([{ text: "A needle." }]);
  const session = await far.turn([{ text: "A needle." }]);
  await toldFar.until(() => toldFar.desktop.length === 1);
  configureHost(far, "laptop", entryOf(world));
  configureHost(world, "big", entryOf(far));
  const client = await world.connect();
  await client.until(async () => (await rowsOf(client)).length === 2);
  configureHost(world, "again", entryOf(far));
  configureHost(world, "me", entryOf(world));
  await eventually(async () => (await world.awb("status")).stdout).toMatch(
    /again is the same machine as big.*\n.*me is this machine/,
  );
  await eventually(async () => (await far.json("ls", "--all")).length).toBe(2);
  expect((await world.json("ls", "--all")).map(({ host }) => host)).toEqual(["big", undefined]);
  await eventually(async () => (await world.json("search", "needle")).map(({ host }) => host)).toEqual([
    "big",
    undefined,
  ]);
  expect((await complete(() => world.json("usage"))).total.turns).toBe(2);

  // The search follows the presence over the same channel, so the host has both once it has answered.
  await client.call("presence.set", { focused: true, shown: [session] });
  await eventually(() => client.call("search.query", { text: "needle" })).toHaveLength(2);
  await far.turn([{ text: "Seen on the laptop." }], "--session", session);
  await far.turn([{ text: "Not seen." }]);
  await toldFar.until(() => toldFar.desktop.join().includes("Not seen."));
  expect(toldFar.desktop.join()).not.toContain("Seen on the laptop.");
  await toldFar.until(() => toldFar.command.some(({ detail }) => detail === "Seen on the laptop."));

  world.config(JSON.stringify({ hosts: { again: entryOf(far) } }));
  await client.call("hosts.list", {});
  await client.until(async () => (await rowsOf(client, "again")).length === 2);
});
