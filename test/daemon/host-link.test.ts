// Drives the channels of a host directly, against the real `awb stdio` and daemon of another world.
import { once } from "node:events";
import { expect, onTestFinished, test, vi } from "vitest";
import { Host } from "../../src/hosts/host.ts";
import { HostEntry } from "../../src/platform/config.ts";
import { ErrorCode } from "../../src/protocol/errors.ts";
import { serveAsHost } from "../support/hosts.ts";
import { AWB } from "../support/scratch.ts";
import { createWorld } from "../support/world.ts";

test("a call takes effect once through cuts, hangs and restarts, or says that it cannot be known", async () => {
  const far = await createWorld();
  const link = await serveAsHost(far, true);
  vi.stubEnv("AWB_HOME", far.root);
  onTestFinished(() => void vi.unstubAllEnvs());
  const entry = HostEntry.parse({ command: link.command, timeout_seconds: 60 });
  const host = new Host("big", entry, () => far.env);
  onTestFinished(() => host.close("The test is over."));
  const channel = host.open("a test");
  const events = [];
  channel.on("reopened", ({ replaced }) => events.push(`reopened ${replaced}`));
  channel.on("notification", (method) => events.push(method));
  const session = await far.turn([]);
  const prompt = (text) => channel.call("sessions.prompt", { session, text, launch: { env: { KEY: "hunter2" } } });
  const there = await far.connect();
  const ran = (count) =>
    there.until(() =>
      there.call("sessions.get", { session }).then(({ turns, status }) => turns === count && status === "idle"),
    );

  link.tamper = (message) => [message, { method: "after" }, { id: 1, method: "editor.call" }];
  await channel.call("daemon.status", {}).then(() => events.push("result"));
  await expect.poll(() => events).toEqual(["result", "after"]);
  link.tamper = undefined;
  await expect(channel.call("from.the.future", {})).rejects.toThrow(
    /big has awb [\d.]+, which lacks "from.the.future", and this machine has \d/,
  );

  link.loseReplies();
  const first = prompt("first");
  await ran(2);
  await link.drop();
  await first;
  expect(await there.call("sessions.get", { session })).toMatchObject({ turns: 2, status: "idle", queue: [] });
  expect(link.sent.filter(({ method }) => method === "sessions.prompt")).toHaveLength(2);
  expect(JSON.stringify(link.sent)).not.toContain("hunter2");
  expect(events.at(-1)).toBe("reopened false");

  link.loseReplies();
  const [second, status] = [
    prompt("second").catch((error) => error),
    channel.call("daemon.status", {}, { repeatable: true }),
  ];
  await ran(3);
  await far.killDaemon();
  await link.drop();
  expect((await second).message).toMatch(/restarted. It is not known whether this took effect/);
  expect((await status).pid).toBe(far.discovery().pid);
  expect(events.at(-1)).toBe("reopened true");

  link.mode = "down";
  await Promise.all([link.drop(), once(host, "changed")]);
  const patient = channel.call("daemon.status", {}, { repeatable: true, patient: true });
  const refused = await prompt("third").catch((error) => error);
  expect([refused.code, refused.message]).toEqual([ErrorCode.unreachable, expect.not.stringContaining("not known")]);
  link.mode = "up";
  await host.connect();
  await patient;

  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "setInterval", "clearInterval"] });
  onTestFinished(() => void vi.useRealTimers());
  host.reconfigure({ ...entry, timeout_seconds: 100 });
  await once(host, "changed");
  await host.connect();
  link.hang();
  const fourth = prompt("fourth").catch((error) => error);
  await vi.advanceTimersByTimeAsync(230_000);
  expect((await fourth).message).toMatch(/big cannot be reached. It did not answer.* not known whether/);
  vi.useRealTimers();

  // The host's end notices a silent link too, although its input stays open.
  expect(await far.exec(AWB, ["stdio", "--timeout", "0.05"])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("instance"),
  });
});
