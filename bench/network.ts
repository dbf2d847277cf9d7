// Times downloads through the session's proxy against direct ones, and the command that has to start the private network.
//
//   scripts/bench network [RUNS]
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type RequestListener, type Server } from "node:http";
import { createServer as createTlsServer } from "node:https";
import type { AddressInfo } from "node:net";
import { Readable } from "node:stream";
import { createScratch } from "../test/support/scratch.ts";
import { median, printHeader, printRow, timed } from "./figures.ts";

const MEGABYTES = 200;
const runs = Number(process.argv[2] ?? 7);
const scratch = await createScratch();

const megabyte = randomBytes(1e6);
const download: RequestListener = (_, response) => {
  response.setHeader("content-length", MEGABYTES * 1e6);
  Readable.from(Array(MEGABYTES).fill(megabyte)).pipe(response);
};
const servers: Server[] = [];
async function listen(server: Server, host: string): Promise<string> {
  servers.push(server.listen(0, host));
  await once(server, "listening");
  return `${host}:${(server.address() as AddressInfo).port}`;
}

let scripts = 0;
/** Runs the commands in one turn, and resolves with the session's id. */
async function turn(commands: string[], ...args: string[]): Promise<string> {
  const steps = commands.map((command) => ({ tools: [{ name: "bash", args: { command } }] }));
  scratch.script(`s${++scripts}`, steps);
  const { code, stdout, stderr } = await scratch.awb("run", `play:s${scripts}`, "--preset", "auto", "--json", ...args);
  if (code !== 0) throw new Error(stderr);
  return JSON.parse(stdout).id;
}

/** Resolves with the time that curl itself reports for one download. */
async function downloadTime(curl: string, ...args: string[]): Promise<number> {
  await turn([`curl -fsS ${curl} -w '%{size_download} %{time_total}' > took`], ...args);
  const [bytes, seconds = 0] = scratch.read("took").split(" ").map(Number);
  if (bytes !== MEGABYTES * 1e6) throw new Error(`curl ${curl} got ${bytes} bytes`);
  return seconds * 1000;
}

async function compare(name: string, baseline: () => Promise<number>, own: () => Promise<number>): Promise<void> {
  const times: [number[], number[]] = [[], []];
  for (let run = 0; run < runs; run++) {
    times[0].push(await baseline());
    times[1].push(await own());
  }
  printRow(name, median(times[0]), median(times[1]));
}

try {
  const subject = ["-subj", "/CN=bench", "-addext", "subjectAltName=IP:127.0.0.2"];
  const request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", "key.pem", "-out", "cert.pem"];
  execFileSync("openssl", [...request, ...subject], { cwd: scratch.project, stdio: "ignore" });
  const identity = { key: scratch.read("key.pem"), cert: scratch.read("cert.pem") };
  // 127.0.0.2 is not the private loopback's address, so it is reached through the proxy as any other host is.
  const secure = await listen(createTlsServer(identity, download), "127.0.0.2");
  const plain = await listen(createServer(download), "127.0.0.2");
  const local = await listen(createServer(download), "127.0.0.1");
  const session = ["--session", await turn([])];

  printHeader(`${MEGABYTES} MB with curl; the same with the whole network`);
  const ways = {
    HTTPS: `--cacert cert.pem https://${secure}`,
    HTTP: plain,
    "A tunnel with no TLS": `-p ${plain}`,
    "A granted port of localhost": local,
  };
  for (const [target, words] of Object.entries({ "to a file": "-o /tmp/download", discarded: "-o /dev/null" })) {
    for (const [name, curl] of Object.entries(ways)) {
      await compare(
        `${name}, ${target} (ms)`,
        () => downloadTime(`${words} ${curl}`, ...session, "--allow", "network"),
        () => downloadTime(`${words} ${curl}`, ...session, "--allow-host", `${secure},${plain},${local}`),
      );
    }
  }

  console.log();
  printHeader("Starting the private network; the same with the sandbox off");
  const withSandbox = (enabled: boolean, work: () => Promise<number>) => () => {
    scratch.config(JSON.stringify({ sandbox: { enabled } }));
    return work();
  };
  async function first(): Promise<number> {
    const id = await turn([]);
    const time = await timed(() => turn(["sh -c :"], "--allow", "shell", "--session", id));
    await scratch.awb("stop", id);
    return time;
  }
  await compare("A turn with a session's first command (ms)", withSandbox(false, first), withSandbox(true, first));
} finally {
  for (const server of servers) server.close();
  await scratch.remove();
}
