// The desk with the real agents: what they ask, what they print, and what they are sent.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { addAgents } from "../support/agents.ts";
import { eventually, openDesk, pasteImage } from "../support/desk.ts";
import { tool, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

test("an ACP agent's edit and command are asked for, its output shows, and it says what it cannot do", async () => {
  const world = addAgents(await createWorld());
  const file_path = world.write("a.txt", "one\n");
  world.script("work", [
    tool("Read", { file_path }),
    tool("Edit", { file_path, old_string: "one", new_string: "two" }),
    tool("Bash", { command: "touch made; seq 41 43" }),
    { text: "All **done**." },
  ]);
  const id = (await (await world.connect()).call("sessions.create", { cwd: world.project, agent: "claude" })).id;
  const { page, press, sees, send, prompt, dialog } = await openDesk(world, id);
  const card = page.locator(".request");
  await pasteImage(prompt, "red.png");
  await send("play:work");
  await world.modelCalled(2);
  await sees("two", card.locator(".diff"));
  await sees("This agent cannot take a changed proposal.", card);
  await press("Accept");
  await sees("touch made; seq 41 43", card);
  await send("Afterwards");
  await sees("1 prompt queued");
  await press("Allow once");
  await sees("Turn 2 ·");
  await sees("2 files +1 -1");
  await page.getByRole("button", { name: /run touch made/ }).click();
  await sees(/41\s+42\s+43/);
  expect([world.read("a.txt"), JSON.stringify(world.modelCalls[0])]).toEqual([
    "two\n",
    expect.stringContaining("image/png"),
  ]);

  await prompt.fill("/tree");
  await prompt.press("Enter");
  await sees(/cannot/, page.locator(".toast.error"));
  await send("/rewind 1");
  await sees("which this agent cannot rewind", dialog);
  await press("Rewind", dialog);
  await eventually(() => [world.read("a.txt"), existsSync(join(world.project, "made"))]).toEqual(["one\n", false]);
});

test("pi asks for trust, its extension's questions are answered, and a suggestion never joins the draft", async () => {
  const world = await createWorld({ pi: "real" });
  world.write(
    ".pi/extensions/ask.js",
    `export default (pi) => pi.registerTool({
      name: "ask", label: "ask", description: "ask", parameters: { type: "object", properties: {} },
      async execute(_id, _input, _signal, _update, { ui }) {
        const replies = [
          await ui.select("Which colour?", ["red", "blue"]),
          await ui.confirm("Go on?", "It takes a while."),
          await ui.input("Your name?", "such as Ada"),
          await ui.editor("The message", "Fix the parser"),
        ];
        ui.setEditorText("rm mine.txt, perhaps");
        return { content: [{ type: "text", text: replies.join("|") }] };
      },
    });`,
  );
  const { id } = await world.propose([tool("ask"), { text: "Thanks." }]);
  const { page, press, sees, send, prompt } = await openDesk(world, id);
  const card = (name) => page.getByRole("region", { name });
  await sees(".pi/extensions", card("Trust this project's agent settings?"));
  await press("Trust them");
  await press("Allow once");
  await press("blue", card("Which colour?"));
  await sees("It takes a while.");
  await press("No", card("Go on?"));
  await card("Your name?").getByPlaceholder("such as Ada").fill("Grace");
  await press("Reply");
  const message = card("The message").getByRole("textbox");
  await message.fill(`${await message.inputValue()} again`);
  await prompt.fill("!git status");
  await press("Reply");
  await sees("Thanks.");
  await sees("rm mine.txt, perhaps", card("Queue"));
  expect([world.modelSaw(), await prompt.inputValue()]).toEqual([
    expect.stringContaining("blue|false|Grace|Fix the parser again"),
    "!git status",
  ]);

  await pasteImage(prompt, "red.png");
  await send("Look");
  await sees("Turn 2 ·");
  await page.getByRole("img", { name: "red.png" }).waitFor();
  expect(JSON.stringify(world.modelCalls.at(-1))).toContain("data:image/png;base64");
});

test("a worktree session works apart, is reviewed there, and is merged once nothing conflicts", async () => {
  const world = await createWorld({ pi: "real" });
  world.write("a.txt", "one\n");
  await world.sh("git init -q; git add .; git commit -q -m one");
  world.script("apart", [write("a.txt", "from the worktree\n")]);
  const { id } = await (await world.connect()).call("sessions.create", { cwd: world.project });
  const { page, press, button, sees, send, prompt, dialog, view } = await openDesk(world, id);
  await send("/new worktree");
  await page.getByRole("region", { name: "project" }).getByLabel("in a worktree").waitFor();
  await send("play:apart");
  await press("Accept");
  await sees("Turn 1 ·");
  await send("/review");
  await sees("from the worktree", view);
  expect(world.read("a.txt")).toBe("one\n");
  await prompt.fill("/clear");
  await prompt.press("Enter");
  await sees("cannot take over this one's worktree");

  world.write("a.txt", "from the user\n");
  await send("/merge");
  await sees("Make the files that conflict agree", dialog);
  expect(await button("Merge", dialog).isEnabled()).toBe(false);
  await press("Cancel", dialog);
  world.write("a.txt", "one\n");
  await send("/merge");
  await press("Merge", dialog);
  await sees("Merged into the main checkout");
  expect(world.read("a.txt")).toBe("from the worktree\n");
});
