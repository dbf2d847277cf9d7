// Times `awb run` with Claude until the first word shows, against the barest client of the same ACP agent.
//
//   scripts/bench first-word [RUNS]
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { addAgents } from "../test/support/agents.ts";
import { AWB, createScratch } from "../test/support/scratch.ts";
import { median, printHeader, printRow } from "./figures.ts";

const BARE_CLIENT = `
const agent = require("node:child_process").spawn("claude-agent-acp");
const send = (id, method, params) => agent.stdin.write(JSON.stringify({ jsonrpc: "2.0", id, method, params }) + "\\n");
send(1, "initialize", { protocolVersion: 1 });
require("node:readline").createInterface({ input: agent.stdout }).on("line", (line) => {
  const { id, result, params } = JSON.parse(line);
  if (id === 1) send(2, "session/new", { cwd: process.cwd(), mcpServers: [] });
  if (id === 2) send(3, "session/prompt", { sessionId: result.sessionId, prompt: [{ type: "text", text: "hello" }] });
  if (id === 3) agent.stdin.end();
  if (params?.update?.sessionUpdate === "agent_message_chunk") console.log(params.update.content.text);
});`;

const runs = Number(process.argv[2] ?? 9);
const scratch = addAgents(await createScratch());
const options = { cwd: scratch.project, env: scratch.env };

/** Resolves with the time until the model's word was printed, once the program has ended. */
async function untilFirstWord(start: () => ChildProcessWithoutNullStreams): Promise<number> {
  const began = performance.now();
  const child = start();
  let time = Number.NaN;
  child.stdout.on("data", (text) => {
    if (Number.isNaN(time) && /^ok/m.test(String(text))) time = performance.now() - began;
  });
  await once(child, "exit");
  return time;
}

const [bare, ours]: [number[], number[]] = [[], []];
await scratch.awb("ls");
for (let run = 0; run < runs; run++) {
  bare.push(await untilFirstWord(() => spawn(process.execPath, ["-e", BARE_CLIENT], options)));
  ours.push(await untilFirstWord(() => spawn(AWB, ["run", "hello", "--agent", "claude"], options)));
  for (const { id, live } of await scratch.json("ls")) if (live) await scratch.awb("stop", id);
}
printHeader();
printRow(
  "From `awb run` to Claude's first word, with the daemon running (ms); a bare ACP client",
  median(bare),
  median(ours),
);
await scratch.remove();
