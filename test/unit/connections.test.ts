import { hash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer as createHttpServer, get } from "node:http";
import { connect, createServer } from "node:net";
import { buffer } from "node:stream/consumers";
import { setImmediate as pause } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { Connections, joinSockets } from "../../src/sandbox/network/connections.ts";
import { createProxy } from "../../src/sandbox/network/proxy.ts";

const bytes = randomBytes(12e6);
const digest = (data) => hash("sha1", data);

async function listen(server, host = "127.0.0.1") {
  await once(server.listen(0, host), "listening");
  onTestFinished(() => void server.close());
  return server.address().port;
}

/** Serves clients as a private network does. `inNode` gives how many bytes Node itself wrote to each. */
async function relay(serve) {
  const [connections, clients] = [new Connections(), []];
  const ready = await serve(connections);
  const server = createServer((client) => {
    clients.push(client);
    connections.add(client);
    ready(client);
  });
  onTestFinished(() => connections.closeAll());
  return { connections, port: await listen(server), inNode: () => clients.map(({ bytesWritten }) => bytesWritten) };
}

async function slowly(stream) {
  const chunks = [];
  for await (const chunk of stream) await pause(chunks.push(chunk));
  return Buffer.concat(chunks);
}

test("a large transfer leaves Node and arrives whole in both directions, until its connection is closed", async () => {
  const echo = await listen(
    createServer({ allowHalfOpen: true }, (socket) => socket.on("error", () => {}).pipe(socket)),
  );
  const { port, inNode, connections } = await relay(() => (client) => joinSockets(client, connect(echo, "127.0.0.1")));
  const echoed = [buffer, slowly].map((read) => read(connect(port, "127.0.0.1").end(bytes)));
  expect((await Promise.all(echoed)).map(digest)).toEqual([digest(bytes), digest(bytes)]);
  expect(Math.max(...inNode())).toBeLessThan(bytes.length);

  const staying = connect(port, "127.0.0.1");
  staying.resume().write(bytes);
  while (staying.bytesRead < bytes.length) await once(staying, "data");
  connections.closeAll();
  await once(staying, "close");
});

test("the proxy passes a large HTTP response whole, with or without its length, and in a tunnel", async () => {
  const origin = createHttpServer((request, response) => {
    if (request.url.endsWith("chunked")) response.flushHeaders();
    response.end(bytes);
  });
  // The name leads elsewhere, so the server is reached only if the proxy uses the address that was checked.
  const host = `localhost:${await listen(origin, "127.0.0.2")}`;
  const { port, inNode } = await relay((connections) =>
    createProxy(async () => ({ addresses: ["127.0.0.2"] }), connections),
  );
  for (const [path, read] of [
    ["sized", buffer],
    ["sized", slowly],
    ["chunked", buffer],
  ]) {
    const [response] = await once(
      get({ host: "127.0.0.1", port, path: `http://${host}/${path}`, agent: false }),
      "response",
    );
    expect(digest(await read(response))).toBe(digest(bytes));
  }
  const tunnel = connect(port, "127.0.0.1");
  tunnel.write(`CONNECT ${host} HTTP/1.0\r\n\r\nGET / HTTP/1.0\r\n\r\n`);
  expect(digest((await buffer(tunnel)).subarray(-bytes.length))).toBe(digest(bytes));
  expect(inNode().map((count) => count < bytes.length)).toEqual([true, true, false, true]);
});
