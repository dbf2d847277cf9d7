// Times what confinement adds to a command: the daemon's decision, and the start of the sandbox.
//
//   scripts/bench sandbox [RUNS]
import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { addAgents } from "../test/support/agents.ts";
import { createScratch, put } from "../test/support/scratch.ts";
import { mediansOf, printHeader, printRow } from "./figures.ts";

const COMMANDS = 20;
const CLAUDE = ["--agent", "claude"];
const runs = Number(process.argv[2] ?? 5);
const [plain, confined] = [addAgents(await createScratch()), addAgents(await createScratch())];
type Scratch = typeof plain;

/** A home folder as a developer has it: credentials to hide, caches to layer and other programs' sockets to mask. */
async function furnish({ home, exec }: Scratch) {
  for (const name of [
    ".ssh/id",
    ".ssh/id.pub",
    ".ssh/config",
    ".aws/credentials",
    ".gnupg/key",
    ".netrc",
    ".mozilla/a",
  ])
    put(join(home, name), "# made up\n");
  for (const name of [".cache", ".npm", ".cargo", "go/pkg"]) put(join(home, name, "entry"), "");
  put(join(home, ".npmrc"), "//registry.invalid/:_authToken=made-up\n");
  await exec("git", ["init", "-q"]);
  const servers = Array.from({ length: 10 }, (_, n) =>
    createServer()
      .listen(join(home, `${n}.sock`))
      .unref(),
  );
  await Promise.all(servers.map((server) => once(server, "listening")));
}

/** Returns a function that runs one turn of these commands in a session whose agent is already running. */
async function turnOf(scratch: Scratch, command: string, ...args: string[]): Promise<() => Promise<void>> {
  const name = args.includes("claude") ? "Bash" : "bash";
  scratch.script("commands", Array(COMMANDS).fill({ tools: [{ name, args: { command } }] }));
  const { id } = await scratch.json("run", "play:commands", ...args);
  return async () => {
    const { code, stderr } = await scratch.awb("run", "play:commands", "--session", id, ...args);
    if (code !== 0) throw new Error(stderr);
  };
}

try {
  plain.config('{ "sandbox": { "enabled": false } }');
  await Promise.all([plain, confined].map(furnish));
  printHeader("One command in the sandbox; with the sandbox off");
  for (const [name, command, ...args] of [
    ["A command that reads", "ls"],
    ["One that is held to reading the project", "ls | xargs wc -l"],
    ["One that writes, with caches and the private network", "sh -c 'touch made'", "--preset", "auto"],
    ["A git command that writes", "git add -A", "--preset", "auto"],
    ["One of Claude's that writes, through its stand-in shell", "sh -c 'touch made'", "--preset", "auto", ...CLAUDE],
  ] as [string, string, ...string[]][]) {
    const unconfined = ["--allow", "shell", ...(args.includes("claude") ? CLAUDE : [])];
    const turns = [await turnOf(plain, command, ...unconfined), await turnOf(confined, command, ...args)] as const;
    const [without, within] = await mediansOf(runs, ...turns);
    printRow(`${name} (ms)`, without / COMMANDS, within / COMMANDS);
  }
} finally {
  await Promise.all([plain.remove(), confined.remove()]);
}
