// Serves the desk on loopback: its files, the sign-in and the WebSocket.
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { extname, join } from "node:path";
import type { Duplex } from "node:stream";
import { gzipSync } from "node:zlib";
import { createWebSocketStream, WebSocketServer } from "ws";
import { installRoot } from "../../platform/install.ts";
import { log } from "../../platform/log.ts";

/** The hosts that the desk answers to. Any port is accepted, because an SSH tunnel may change it. */
const OWN_HOST = /^(127\.0\.0\.1|localhost)(:\d+)?$/;

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  // The terminal writes its own style sheets. With no way to load anything, a style can send nothing out.
  "style-src 'self' 'unsafe-inline'",
  "img-src 'self' data:",
  "connect-src 'self'",
  `frame-src ${["localhost", "*.localhost", "127.0.0.1"].map((host) => `http://${host}:* https://${host}:*`).join(" ")}`,
  "frame-ancestors 'none'",
  "base-uri 'none'",
  "form-action 'none'",
  "require-trusted-types-for 'script'",
];

const HEADERS = {
  "content-security-policy": POLICY.join("; "),
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "x-dns-prefetch-control": "off",
  "referrer-policy": "no-referrer",
  "cache-control": "no-store",
};

const TYPES: Record<string, string> = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
};

export interface DeskServer {
  port: number;
  close(): void;
}

interface Handlers {
  exchange(code: string): string | undefined;
  accept(stream: Duplex): void;
}

/** Reads all the desk's files up front, so that a running daemon never serves parts of a later build. */
function readAssets(): Map<string, { type?: string; bytes: Buffer; zipped?: Buffer }> {
  const folder = join(installRoot, "dist/desk");
  return new Map(
    readdirSync(folder).map((name) => [
      name === "index.html" ? "/" : `/${name}`,
      { type: TYPES[extname(name)], bytes: readFileSync(join(folder, name)) },
    ]),
  );
}

/** Checks a request's host and origin. `mayLackOrigin` is for page loads, for which browsers send no origin. */
function isOwn({ headers: { host = "", origin } }: IncomingMessage, mayLackOrigin: boolean): boolean {
  return OWN_HOST.test(host) && (origin === undefined ? mayLackOrigin : origin === `http://${host}`);
}

export async function listen(port: number, { exchange, accept }: Handlers): Promise<DeskServer> {
  const assets = readAssets();

  function respond(request: IncomingMessage, response: ServerResponse): void {
    const say = (status: number, text: string) =>
      response.writeHead(status, { ...HEADERS, "content-type": "text/plain" }).end(text);
    const { method, url = "", headers } = request;
    const asset = method === "GET" ? assets.get(url.replace(/\?.*/, "")) : undefined;
    if (!isOwn(request, method === "GET")) {
      say(403, "The desk answers only its own pages, at 127.0.0.1 or localhost.");
    } else if (method === "POST" && url === "/sign-in") {
      const credential = exchange(headers.authorization?.replace(/^Bearer /, "") ?? "");
      say(credential ? 200 : 401, credential ?? "This link has been used or is too old.");
    } else if (asset) {
      const isZipped = headers["accept-encoding"]?.includes("gzip");
      const encoding = isZipped ? { "content-encoding": "gzip" } : {};
      response.writeHead(200, { ...HEADERS, ...encoding, "content-type": `${asset.type}; charset=utf-8` });
      if (isZipped) asset.zipped ??= gzipSync(asset.bytes, { level: 4 });
      response.end(isZipped ? asset.zipped : asset.bytes);
    } else {
      say(404, "There is no such page.");
    }
  }

  const sockets = new WebSocketServer({ noServer: true, path: "/socket" });
  const server = createServer(respond).on("upgrade", (request, socket, head) => {
    socket.on("error", () => {});
    if (!isOwn(request, false)) socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    else
      sockets.handleUpgrade(request, socket, head, (client) => {
        const stream = createWebSocketStream(client, { decodeStrings: false });
        client.on("close", () => stream.destroy());
        accept(stream);
      });
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  server.on("error", (error) => log("the desk's server", error));
  return {
    port: (server.address() as AddressInfo).port,
    close() {
      server.close();
      server.closeAllConnections();
      for (const client of sockets.clients) client.terminate();
    },
  };
}
