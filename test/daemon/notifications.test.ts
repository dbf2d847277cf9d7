import { chmodSync, existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { listenToNotifiers } from "../support/notifiers.ts";
import { put } from "../support/scratch.ts";
import { bash, held } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

test("each piece of news is told once, in one place, and never to a user who is looking @slow", async () => {
  const world = await createWorld();
  const { desktop, command, until } = await listenToNotifiers(world);
  expect([await world.awb("count"), existsSync(world.state)]).toEqual([{ code: 0, stdout: "\n", stderr: "" }, false]);
  const client = await world.connect();
  const banners = [];
  client.on("presence.notify", (banner) => banners.push(banner));
  async function start(name, steps, presenceFor?) {
    const { id } = await client.call("sessions.create", { cwd: world.project });
    if (presenceFor) await client.call("presence.set", presenceFor(id));
    world.script(name, steps);
    await client.call("sessions.prompt", { session: id, text: name, launch: world.launch });
    return id;
  }

  const watched = await start("watched", [{ text: "Seen." }], (id) => ({ focused: true, shown: [id] }));
  await world.awb("wait", watched);
  expect((await world.awb("ask", watched, "A background session answers this.")).stdout).toContain("ok");
  const aborted = await start("aborted", [held("Begun").step]);
  await world.awb("abort", aborted);
  const asking = await start("--help", [bash("touch '<b>$(id)\\n&'")]);
  await until(() => desktop.length > 0 && command.length > 0);
  const [request] = await client.call("requests.list", {});
  expect(desktop).toEqual([["--help", "Needs you: Run touch '&lt;b&gt;$(id)\\\\n&amp;'"]]);
  expect(command).toMatchObject([
    { event: "request", session: asking, title: `--help needs you: ${request.title}`, requests: [request.id] },
  ]);

  // A turn that a queued prompt follows is no news yet.
  const first = held("One");
  const queued = await start("queued", [first.step], () => ({ focused: false, channel: "browser" }));
  await client.call("sessions.prompt", { session: queued, text: "more", launch: world.launch });
  await start("broken", [{ status: 400 }]);
  first.finish("");
  await until(() => command.length === 3);
  expect(
    command
      .slice(1)
      .map(({ event, name }) => `${name} ${event}`)
      .sort(),
  ).toEqual(["broken failed", "queued finished"]);
  await expect.poll(() => JSON.stringify(banners)).toMatch(/^(?=.*broken)(?=.*queued)/);
  expect(desktop).toHaveLength(1);

  expect((await world.awb("count")).stdout).toBe("1 waiting, 1 failed, 3 unread\n");
  expect((await world.awb("inbox")).stdout).toMatch(/Needs you +--help +Run touch.*\n.*Failed +broken +Failed: /);
});

test("a notifier that hangs or fails delays nothing, and a terminal then stands in for the desktop", async () => {
  const world = await createWorld();
  const broken = put(join(world.root, "bin/notify-send"), "#!/bin/sh\necho no desktop >&2; exit 1\n");
  chmodSync(broken, 0o755);
  world.env.PATH = `${join(broken, "..")}:${world.env.PATH}`;
  const hang = 'echo >> "$HOME/calls"; while [ -d "$HOME" ]; do sleep 0.2; done';
  world.config(JSON.stringify({ notify: { command: ["sh", "-c", hang] } }));
  const client = await world.connect();
  const raised = new Promise((resolve) => client.on("presence.notify", resolve));
  await client.call("presence.set", { focused: false, channel: "osc777" });
  const { id } = await world.propose([bash("touch a")]);
  expect((await raised).sequence).toBe(
    "\x1b]777;notify;Agent Workbench;play:proposal · Needs you: Run touch a\x1b\\\x07",
  );
  await world.answer(id);
  await expect.poll(() => world.read(join(world.home, "calls"))).toBe("\n\n");
  expect(world.read(join(world.state, "daemon.log"))).toContain("the notifier notify-send failed: exit code 1");
});
