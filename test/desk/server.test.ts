import { once } from "node:events";
import { readFileSync, statSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { WebSocket } from "ws";
import { createWorld } from "../support/world.ts";

test("a missing credential, a foreign origin or host, and a used link are refused before any effect", async () => {
  const world = await createWorld();
  const { url, port } = JSON.parse(await world.sh('umask 000; "$AWB" desk --no-open --json'));
  const { origin, hash } = new URL(url);
  const code = hash.replace("#code=", "");
  async function http(method, path, headers) {
    const [response] = await once(request({ host: "127.0.0.1", port, method, path, headers }).end(), "response");
    return { status: response.statusCode, headers: response.headers, body: await text(response) };
  }
  const signIn = (headers) => http("POST", "/sign-in", { authorization: `Bearer ${code}`, ...headers });
  /** Gives the replies that came before the daemon hung up. */
  async function talk(headers, ...calls) {
    const socket = new WebSocket(`ws://127.0.0.1:${port}/socket`, { headers });
    await once(socket, "open");
    const replies = [];
    socket.on("message", (line) => replies.push(JSON.parse(line)) === calls.length && socket.close());
    for (const [id, [method, params]] of calls.entries()) socket.send(`${JSON.stringify({ id, method, params })}\n`);
    await once(socket, "close");
    return replies;
  }

  const foreigners = [
    { origin: "http://127.0.0.1:1" },
    { origin: "null" },
    {},
    { host: "evil.test", origin: "http://evil.test" },
  ];
  for (const headers of foreigners) {
    expect((await signIn(headers)).status).toBe(403);
    await expect(talk(headers)).rejects.toThrow("403");
  }
  expect((await http("GET", "/", { host: `localhost.evil.test:${port}` })).status).toBe(403);
  expect((await http("GET", "/../build.json")).status).toBe(404);
  expect((await http("GET", "/", { host: "localhost:9000" })).headers["content-security-policy"]).toContain(
    "default-src 'none'; script-src 'self';",
  );

  const { body: credential, headers } = await signIn({ origin });
  expect([(await signIn({ origin })).status, headers["set-cookie"]]).toEqual([401, undefined]);
  const create = ["sessions.create", { cwd: world.project }];
  for (const greeting of [[], [["hello", { token: code }]], [["hello", { token: world.discovery().token }]]])
    expect(await talk({ origin }, ...greeting, create)).toMatchObject([{ error: { code: 2 } }]);
  const hello = ["hello", { token: credential }];
  expect((await talk({ origin }, hello, ["agents.list", {}]))[1].result[0].name).toBe("pi");

  const files = ["desk.json", "daemon.json", "daemon.log"].map((name) => join(world.state, name));
  expect(files.slice(0, 2).map((file) => statSync(file).mode & 0o777)).toEqual([0o600, 0o600]);
  expect(files.map((file) => readFileSync(file, "utf8")).join()).not.toMatch(new RegExp(`${code}|${credential}`));

  expect(await world.json("desk", "--stop")).toEqual({ stopped: true });
  await expect(http("GET", "/")).rejects.toThrow(/ECONNREFUSED|hang up|ECONNRESET/);
  await world.awb("desk", "--no-open", "--port", `${port}`);
  expect(await talk({ origin }, hello)).toMatchObject([{ error: { code: 2 } }]);
  expect((await world.awb("desk", "--no-open", "--port", new URL(world.modelUrl).port)).stderr).toContain("--port");
});

test("files are served from a session's roots alone, whatever they hold", async () => {
  const world = await createWorld();
  world.write("../secret", "secret");
  world.write("odd [x] é/dos.txt", "\uFEFFone\r\ntwo\r\n");
  await world.sh(`git init -q; git add .; git commit -qm one; ln -s ../secret link; ln -s .. up; mkfifo pipe
    printf 'a\\0b' > blob; seq 100000 > big; printf 'three\\r\\n' >> 'odd [x] é/dos.txt'`);
  const client = await world.connect();
  const { id: session } = await client.call("sessions.create", { cwd: world.project });
  const call = (method, path) =>
    client.call(`files.${method}`, { session, path, launch: world.launch, key: "k", in: "folder" });
  for (const path of ["../secret", "link", "up/secret", join(world.root, "secret"), "up"])
    for (const method of ["read", "list", "follow", "open"])
      await expect(call(method, path)).rejects.toThrow("outside");
  const slow = await client.call("code.highlight", { text: "ab12".repeat(28_000), language: "toml" });
  expect(slow.map(({ spans }) => spans)).toEqual([undefined]);
  await expect(call("read", "pipe")).rejects.toThrow("not a regular file");
  expect(await call("read", "odd [x] é/dos.txt")).toMatchObject({
    lines: [{ text: "one" }, { text: "two" }, { text: "three" }],
    changes: [{ after: { start: 3, count: 1 } }],
  });
  expect((await call("list", "odd [x] é")).entries).toMatchObject([{ badge: "M" }]);
  expect(await Promise.all(["blob", "big", "none"].map(async (name) => (await call("read", name)).kind))).toEqual([
    "binary",
    "large",
    "missing",
  ]);
});
