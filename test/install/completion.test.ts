import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { program } from "../../src/cli/arguments.ts";
import { valuesOf } from "../../src/cli/completion/values.ts";
import { startEditor } from "../support/editor.ts";
import { AWB } from "../support/scratch.ts";
import { edit, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

test("completion knows what every argument and option value of every command can be", () => {
  const commands = [
    program,
    ...program.commands.flatMap((command) => (command.name() === "complete" ? [] : [command, ...command.commands])),
  ];
  const unknown = commands.flatMap((command) =>
    [...command.registeredArguments, ...command.options.filter(({ required }) => required)]
      .filter((wanted) => !valuesOf(command, wanted))
      .map((wanted) => `${command.name()} ${wanted.name()}`),
  );
  expect(unknown, "Add these to src/cli/completion/values.ts").toEqual([]);
});

test("ids, turns, roots, agents, models and review sources are completed, and no daemon is started for it @slow", async () => {
  const world = await createWorld();
  const library = join(world.root, "library");
  async function complete(line) {
    const { stdout, stderr, code } = await world.awb("complete", "--", ...line.split(" "));
    const paths = { 0: [], 10: ["FILES"], 11: ["FOLDERS"] }[code];
    return [line, [...(stdout.match(/^[^\t\n]+/gm) ?? []), ...paths].join(" ") + stderr];
  }
  const completes = async (expected) =>
    expect(Object.fromEntries(await Promise.all(Object.keys(expected).map(complete)))).toEqual(expected);

  world.config(JSON.stringify({ agents: { mine: { command: "mine" } }, harnesses: { own: { command: "own" } } }));
  for (const name of ["a.txt", `${library}/b.txt`]) world.write(name, "old\n");
  await world.sh("git init -q -b main; git add .; git commit -qm one; git branch topic");
  await completes({
    "show ": "",
    "help que": "queue",
    "host ": "add list remove help",
    "host add big --a": "--awb",
    "./": "FOLDERS",
    "run --agent ": "pi claude codex gemini opencode mine",
    "run --model=": "--model=scripted/scripted",
    "run --allow write,": "write,shell write,network",
    "run --name ": "",
    "run -- --": "",
    "bench -m ": "own claude pi",
    "bench -w ": "FOLDERS",
    "login anthrop": "anthropic",
    "review s": "staged session",
    "review branch ": "HEAD main topic",
    "review main...t": "main...topic",
    "review patch ": "FILES",
  });
  expect((await world.awb("status")).code).toBe(1);

  const session = await world.turn([edit("a.txt", "old", "new")], "--root", library);
  await world.awb("grant", "npm test *");
  const { request } = await world.propose([write("c.txt", "")], "--session", session);
  for (const text of ["first", "second"]) await world.awb("run", text, "--session", session, "--detach");
  const [id, queued, [grant]] = [session.slice(0, 8), await world.json("queue", session), await world.json("grants")];
  await completes({
    "run --session ": id,
    [`show ${session.slice(0, 10)}`]: session,
    "merge ": "",
    [`diff --stat ${id} --turn `]: "1 2",
    "diff nobody --turn ": "",
    [`roots ${id} --remove `]: `${world.project} ${library}`,
    [`revert ${id} `]: "a.txt",
    [`revert ${id} a.txt `]: "FILES",
    [`queue ${id} `]: queued.map((item) => item.id.slice(0, 8)).join(" "),
    [`queue ${id} x --move `]: "1 2",
    "approve --note x ": request.id.slice(0, 8),
    "revoke ": grant.id,
    [`review session ${id} `]: "1 2",
    "review turn ": "1 2",
  });
});

test("Tab completes words, values after =, odd names, files and folders in bash, zsh and fish @slow", async () => {
  const world = await createWorld();
  world.env.PATH = `${dirname(AWB)}:${world.env.PATH}`;
  for (const name of ["transcript.jsonl", "trees/x"]) world.write(name, "");
  const id = (await world.turn([write("odd: $name.txt", "x")])).slice(0, 8);
  await world.sh("rm odd*");
  const shells = {
    "bash --norc": 'eval "$(awb completion bash)"',
    "zsh -f": 'autoload compinit; compinit -u; eval "$(awb completion zsh)"',
    "fish --no-config --features no-query-term": "awb completion fish | source",
  };
  const lines = [
    ["awb rew", "awb rewind"],
    ["awb run --work", "--worktree"],
    ["awb run 'two words' --preset=acc", "--preset=accept-edits"],
    ["awb queue ", `queue ${id}`],
    [`awb revert ${id} od`, /odd\\?:\\ \\\$name\.txt/],
    [`awb revert ${id} odd:\\ `, /odd\\?:\\ \\\$name\.txt/],
    ["awb watch tra", "transcript.jsonl"],
    ["awb run --root=tr", "--root=trees/"],
    ["awb run --name tra<Tab>!", "--name tra!"],
  ];
  for (const [shell, load] of Object.entries(shells)) {
    const editor = await startEditor(world, { width: 160 });
    await editor.command(`terminal ${shell}`);
    await editor.type(`i${load}; echo loa''ded<CR>`);
    await editor.sees("loaded");
    for (const [typed, completed] of lines) {
      await editor.type(typed.includes("<Tab>") ? typed : `${typed}<Tab>`);
      await editor.sees(completed);
      await editor.type("<C-u>");
      await editor.loses(completed);
    }
    await editor.kill();
  }
});
