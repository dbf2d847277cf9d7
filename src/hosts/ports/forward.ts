// Listens on this machine's loopback for one port of a host. Nothing goes to the host until a client connects.
import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { Transform } from "node:stream";
import { messageOf } from "../../protocol/errors.ts";
import type { Upstream } from "./tunnel.ts";

const MAX_CONNECTIONS = 100;
const HTTP_REQUEST = /^[!-~]+ \//;

function answer(client: Socket, status: string, text: string): void {
  const headers = "content-type: text/plain; charset=utf-8\r\nx-content-type-options: nosniff\r\nconnection: close";
  if (client.writable) client.end(`HTTP/1.1 ${status}\r\n${headers}\r\n\r\n${text}\n`);
  client.unpipe().resume();
}

export class Forward {
  /** The origin at which the user reaches the port. */
  readonly url: Promise<string>;
  readonly #server = createServer({ allowHalfOpen: true, noDelay: true });
  readonly #clients = new Set<Socket>();
  readonly #what: string;
  readonly #connect: () => Promise<Upstream>;

  constructor(host: string, port: number, connect: () => Promise<Upstream>) {
    this.#what = `Port ${port} of ${host}`;
    this.#connect = connect;
    this.#server.maxConnections = MAX_CONNECTIONS;
    // Cookies ignore ports. Under the name 127.0.0.1, a host would get those of every server of the user's.
    const name = `awb-${host.toLowerCase().replaceAll(/[^a-z\d]/g, "-")}.localhost`;
    // The system chooses the port. With the host's own number, it could stand in for a server of the user's.
    this.url = once(this.#server.listen(0, "127.0.0.1").unref(), "listening").then(() => {
      const authority = `${name}:${(this.#server.address() as AddressInfo).port}`;
      this.#server.on("error", () => {}).on("connection", (client) => void this.#carry(client, authority));
      return `http://${authority}`;
    });
  }

  get isInUse(): boolean {
    return this.#clients.size > 0;
  }

  close(): void {
    this.#server.close();
    for (const client of this.#clients) client.destroy();
  }

  async #carry(client: Socket, authority: string): Promise<void> {
    this.#clients.add(client);
    client.on("error", () => {}).on("close", () => this.#clients.delete(client));
    let isHttp: boolean | undefined;
    let hasAnswered = false;
    // A browser uses a connection for one name only, so its first request stands for all.
    const checked = new Transform({
      transform(chunk: Buffer, _, pass) {
        if (isHttp !== undefined) return pass(null, chunk);
        const start = chunk.toString("latin1");
        isHttp = HTTP_REQUEST.test(start);
        if (!isHttp || /\r\nhost: *(.*)\r\n/i.exec(start)?.[1]?.toLowerCase() === authority) return pass(null, chunk);
        answer(client, "421 Misdirected Request", `This server is at http://${authority}/.`);
      },
    });
    client.pipe(checked);
    let cause: string;
    try {
      const { input, output, ended, close } = await this.#connect();
      if (!client.writable) return close();
      client.on("close", close);
      checked.pipe(input).on("error", () => {});
      output.once("data", () => {
        hasAnswered = true;
      });
      output.pipe(client, { end: false });
      cause = await ended;
    } catch (error) {
      cause = messageOf(error);
    }
    if (hasAnswered || isHttp === false) client.unpipe().resume().end();
    else answer(client, "502 Bad Gateway", `${this.#what} did not answer. ${cause}`.trim());
  }
}
