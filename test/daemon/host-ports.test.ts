import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createServer, get } from "node:http";
import { connect } from "node:net";
import { dirname } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { WebSocket, WebSocketServer } from "ws";
import { addHost, configureHost, hostIs } from "../support/hosts.ts";
import { devServer, serve } from "../support/servers.ts";
import { startSshd } from "../support/sshd.ts";
import { createWorld } from "../support/world.ts";

const LARGE = "0123456789".repeat(300_000);

/** Node does not resolve the names under `localhost` as a browser does. */
async function load(url, host = new URL(url).host) {
  const { port, pathname: path } = new URL(url);
  const [response] = await once(get({ host: "127.0.0.1", port, path, headers: { host }, agent: false }), "response");
  return `${response.statusCode} ${await text(response)}`;
}

/** Starts a server that is not the session's, and checks that large replies and WebSockets pass through its forward. */
async function expectOtherServerToPass(client, session) {
  // Only the end of the connection tells that this reply is whole.
  const server = createServer(({ socket }) => socket.end(`HTTP/1.0 200 OK\r\n\r\n${LARGE}`));
  new WebSocketServer({ server }).on("connection", (peer) => peer.on("message", (data) => peer.send(`echo ${data}`)));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const forward = () => client.call("ports.forward", { session, url: `http://localhost:${port}/a?b` });
  const { port } = server.address();
  const { url, listening } = await forward();
  expect([listening, url]).toEqual([true, expect.stringMatching(/^http:\/\/awb-big\.localhost:\d+\/a\?b$/)]);
  expect((await load(url)) === `200 ${LARGE}`).toBe(true);
  const socket = new WebSocket(`ws://127.0.0.1:${new URL(url).port}`, { headers: { host: new URL(url).host } });
  await once(socket, "open");
  socket.send("hello");
  expect(String((await once(socket, "message"))[0])).toBe("echo hello");
  server.close();
  expect(await forward()).toEqual({ url, port, listening: false });
  expect(await load(url)).toMatch(new RegExp(`^502 Port ${port} of big did not answer`));
  return { closed: once(socket, "close") };
}

test("ssh forwards a remote server on demand, with one login, and at the same address after a cut @slow", async () => {
  const [world, far] = [await createWorld(), await createWorld()];
  const sshd = await startSshd(world, far);
  onTestFinished(sshd.close);
  const id = await far.turn([devServer(far, "its-page")], "--preset", "auto");
  configureHost(world, "big", { ssh: "far", timeout_seconds: 60 });
  const client = await world.connect();
  await client.until(async () => (await client.call("sessions.overview", {}))[0]?.ports.length);
  const logins = () => sshd.log().match(/Accepted publickey/g).length;

  const [{ port, url }] = await world.json("ports", id);
  expect([port, url, logins()]).toEqual([3000, expect.stringMatching(/^http:\/\/awb-big\.localhost:\d+$/), 1]);
  expect(await load(url)).toBe("200 its-page");
  expect(await load(url, `127.0.0.1:${new URL(url).port}`)).toBe(`421 This server is at ${url}/.\n`);
  expect(await client.call("ports.forward", { session: id, url })).toEqual({ url: `${url}/`, port, listening: true });
  const { closed } = await expectOtherServerToPass(client, id);
  expect(logins()).toBe(2);

  sshd.configure("HostKeyAlias stranger");
  sshd.wire.cut();
  await Promise.all([closed, hostIs(world, "big", "down")]);
  expect(await load(url)).toContain("big cannot be reached");
  sshd.configure();
  while ((await client.call("hosts.connect", { host: "big" })).state !== "up");
  expect(await load(url)).toBe("200 its-page");

  const folder = dirname(world.discovery().socket);
  const shared = () => readdirSync(folder).filter((name) => name.startsWith("ssh-"));
  expect(shared()).toHaveLength(1);
  await world.awb("host", "remove", "big");
  await expect.poll(shared).toEqual([]);
  await expect(load(url)).rejects.toThrow("ECONNREFUSED");
});

test("a command's link carries ports too, and an address that the host names is never used here", async () => {
  const world = await createWorld();
  const host = await addHost(world, { intercepted: true });
  const session = await host.turn([{ text: "Hello." }]);
  const client = await world.connect();
  await client.until(async () => (await client.call("sessions.overview", {})).length);
  const { closed } = await expectOtherServerToPass(client, session);
  await host.link.restore();
  await closed;
  await expect(client.call("ports.forward", { session, url: "http://example.invalid/" })).rejects.toThrow("loopback");

  const own = await serve("the host's own", "127.0.0.1");
  const port = Number(own.split(":")[1]);
  host.link.tamper = (message, method) => {
    if (method !== "jobs.list" && method !== "sessions.get") return undefined;
    const ports = [{ port, url: "file:///named/by/the/host", command: "serve" }];
    return { ...message, result: { ...message.result, ports } };
  };
  const [{ url }] = await world.json("ports", session);
  expect(url).toMatch(/^http:\/\/awb-big\.localhost:\d+$/);
  expect((await client.call("sessions.get", { session })).ports[0].url).toBe("");
  expect(await load(url)).toBe("200 the host's own");

  host.link.tamper = undefined;
  const idle = connect(new URL(url).port, "127.0.0.1").on("error", () => {});
  const ended = once(idle.resume(), "close").catch(() => {});
  await host.json("delete", session, "--yes");
  await ended;
  await expect(load(url)).rejects.toThrow("ECONNREFUSED");
});
