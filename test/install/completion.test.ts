import { dirname } from "node:path";
import { test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { AWB } from "../support/scratch.ts";
import { createWorld } from "../support/world.ts";

test("Tab completes commands, flags, choices, ids and files in bash, zsh and fish", async () => {
  const world = await createWorld();
  world.env.PATH = `${dirname(AWB)}:${world.env.PATH}`;
  world.write("transcript.jsonl", "");
  const { id } = await world.json("watch", "transcript.jsonl");
  await (await world.connect()).call("sessions.rename", { session: id, name: "Named" });
  const shells = {
    "bash --norc": 'eval "$(awb completion bash)"',
    "zsh -f": 'autoload compinit; compinit -u; eval "$(awb completion zsh)"',
    "fish --no-config --features no-query-term": "awb completion fish | source",
  };
  const lines = [
    ["awb rew", "awb rewind"],
    ["awb run --work", "--worktree"],
    ["awb run --preset acc", "accept-edits"],
    ["awb show ", id.slice(0, 8)],
    ["awb watch tr", "transcript.jsonl"],
  ];
  for (const [shell, load] of Object.entries(shells)) {
    const editor = await startEditor(world);
    await editor.command(`terminal ${shell}`);
    await editor.type(`i${load}; echo loa''ded<CR>`);
    await editor.sees("loaded");
    for (const [typed, completed] of lines) {
      await editor.type(`<C-u>${typed}<Tab>`);
      await editor.sees(completed);
    }
    await editor.kill();
  }
});
