// Servers for the tests of the private network: one of the user's, and one for an agent to start.
import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";
import { bash } from "./steps.ts";

/** Answers with `text`, and gives its host and port. 127.0.0.2 is not the private loopback's address, so it stands for another host. */
export async function serve(text, host = "127.0.0.2") {
  const server = createServer((_, response) => response.end(text)).listen(0, host);
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `${host}:${server.address().port}`;
}

/** Returns a step whose script leaves a server on port 3000, which answers with `text` and logs each request. */
export function devServer(world, text, redirection = "") {
  world.write(
    "server.cjs",
    `require("http").createServer((request, response) => {
      console.log("served " + request.url);
      response.end(process.argv[2]);
    }).listen(3000, () => require("fs").writeFileSync("/tmp/ready", ""));`,
  );
  world.write(
    "start.sh",
    `mkfifo /tmp/ready; '${process.execPath}' server.cjs "$1" & cat /tmp/ready; rm /tmp/ready; echo started`,
  );
  return bash(`sh start.sh ${text}${redirection}`);
}
