import sharp from "sharp";
import { expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { held, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const SMALL = { width: 80, height: 24 };

async function attachImage(world, editor) {
  const image = sharp({ create: { width: 20, height: 10, channels: 3, background: "red" } });
  world.write("shot.png", await image.png().toBuffer());
  await editor.api('attach_image("shot.png")');
  await editor.sees(/image +shot\.png/);
}

async function queueOf(world) {
  const client = await world.connect();
  const [{ id }] = await world.json("ls");
  const items = await client.call("queue.list", { session: id });
  client.close();
  return items.map(({ kind, text, paused, attachments }) => [kind, text, paused, attachments.length]);
}

test("after an abort and a restart the queue waits whole, to be edited in place, reordered, dropped and sent @slow", async () => {
  const world = await createWorld({ pi: "scripted" });
  world.write("mine.txt", "mine");
  world.script("talk", [held("never ending").step]);
  const editor = await startEditor(world, SMALL);
  await editor.open();
  await editor.type("play:talk<CR>");
  await editor.sees("never ending");
  await editor.type("!echo ran<A-CR>rm mine.txt is what I would avoid<A-CR>unwanted<A-CR>");
  await attachImage(world, editor);
  await editor.type("look<A-CR><Esc><Esc>");
  await editor.sees(/paused !echo ran\n paused rm mine.*\n paused unwanted\n paused look +\+1 image\n/);
  await editor.sees(/<C-g>q, then s send · S all · e edit · dd drop · J K move\n.*● ready · 4 paused.*\n\n/);

  await world.killDaemon();
  await editor.type("i<Left>");
  await editor.sees(/play:talk .* 4 paused/);
  await editor.type("<Esc>");
  await editor.loses("type to filter");

  await editor.type("a draft<C-g>qGe");
  await editor.sees(/image +shot\.png[\s\S]*\nlook\n[\s\S]*<CR> save in the queue/);
  await editor.type("<C-u>!rm mine.txt<CR>");
  await editor.sees(/paused !rm mine\.txt +\+1 image\n[\s\S]*\na draft\n/);
  await editor.type("<C-g>qe");
  await editor.sees(/edit +!echo ran/);
  const other = await startEditor(world);
  await other.open("AgentWorkbenchContinue");
  await other.sees(/edit +!echo ran/);
  await other.type("<C-g>qe");
  await other.sees("being edited in another window");
  await editor.type(" wrongly<C-c>");
  await other.sees("paused !echo ran");
  await editor.sees(/paused !echo ran\n[\s\S]*\na draft\n/);
  await editor.type("<C-g>qGKKGdd");
  await editor.loses("unwanted");
  expect(await queueOf(world)).toEqual([
    ["shell", "!echo ran", true, 0],
    ["message", "!rm mine.txt", true, 1],
    ["message", "rm mine.txt is what I would avoid", true, 0],
  ]);
  expect([await editor.lua("return vim.fn.getreg('\"')"), world.modelCalls.length]).toEqual(["unwanted", 1]);

  await editor.type("s");
  await editor.sees(/❯ rm mine[\s\S]*● ready · 2 paused/);
  await editor.type("S");
  await editor.sees(/❯ !rm mine\.txt\n +\+ shot\.png[\s\S]*done in[\s\S]*● ready · ask/);
  expect(world.read("mine.txt")).toBe("mine");
});

test("a steering prompt keeps its image when the request that it waited behind is rejected", async () => {
  const world = await createWorld({ pi: "scripted" });
  const { id } = await world.propose([write("a.txt", "new\n")]);
  const editor = await startEditor(world, { options: "{ attention = { auto_open_on_prompt_focus = false } }" });
  await editor.command("AgentWorkbench");
  await editor.sees("needs you");
  await attachImage(world, editor);
  await editor.type("like this<CR>");
  await editor.sees(/steer like this +\+1 image/);
  await world.answer(id, "deny");
  await editor.sees(/paused like this +\+1 image[\s\S]*● ready/);
  await editor.type("<C-g>qs");
  await editor.sees(/❯ like this\n +\+ shot\.png/);
});

test("a long queue leaves the history in sight, and an edit that a turn's failure overtakes stays paused", async () => {
  const world = await createWorld({ pi: "scripted" });
  world.script("talk", [held("never ending").step]);
  const editor = await startEditor(world, SMALL);
  await editor.open("AgentWorkbench float");
  await editor.type(`play:talk<CR>${Array.from({ length: 22 }, (_, n) => `task ${n}<A-CR>`).join("")}`);
  await editor.sees(/never ending[\s\S]*next +task 3.*\n.*18 more · <C-g>q, then e edit[\s\S]*22 queued/);
  await editor.type("<C-g>qe");
  await editor.sees(/edit +task 0/);
  await editor.api("abort()");
  await editor.sees("● ready · 22 paused");
  await editor.type(", changed<CR>");
  await editor.sees("paused task 0, changed");
  expect((await queueOf(world)).filter(([, , paused]) => paused)).toHaveLength(22);
});

test("a rewound prompt comes back once with its image, and waits in the queue if the prompt is in use @slow", async () => {
  const world = await createWorld({ pi: "scripted" });
  const editor = await startEditor(world);
  await editor.open();
  await attachImage(world, editor);
  await editor.ask("look at this");
  async function confirm(call, question, turnIsShown) {
    await editor.api(call);
    await editor.sees(question);
    await editor.type("1<CR>");
    await editor[turnIsShown ? "sees" : "loses"]("❯ look at this");
    await editor.sees(/Done\.|waits in the queue/);
    await editor.until(() => editor.screen.mode === "insert");
  }
  const rewind = () => confirm("rewind({ turn = 1 })", "Rewind files and conversation", false);
  const undo = () => confirm("rewind({ undo = true })", "Undo it", true);
  const promptText = () => editor.lua("return vim.api.nvim_buf_get_lines(0, 0, -1, false)");

  await rewind();
  await editor.sees(/image +shot\.png[\s\S]*\nlook at this\n/);
  await undo();
  await editor.loses(/image +shot/);
  await editor.type("!ls ");
  await rewind();
  await editor.sees(/paused look at this +\+1 image/);
  await undo();
  await rewind();
  expect([await promptText(), await queueOf(world)]).toEqual([["!ls "], [["message", "look at this", true, 1]]]);
});

test("quitting in the middle of an edit keeps the edit as a message, apart from the draft that it covered", async () => {
  const world = await createWorld({ pi: "scripted" });
  world.script("talk", [held("never ending").step]);
  const first = await startEditor(world);
  await first.open();
  await first.type("play:talk<CR>queued<A-CR>!ls a draft");
  await first.sees(/next +queued/);
  await first.type("<C-g>qe");
  await first.sees(/edit +queued/);
  await first.type("<C-u>!rm is a word");
  await first.quit();

  const second = await startEditor(world);
  await second.open();
  await second.sees(/unsent !rm is a word\n paused queued\n[\s\S]*\n!ls a draft\n/);
  await second.type("<C-g>qs");
  await second.sees(/next +!rm is a word/);
  expect((await queueOf(world)).at(-1)).toEqual(["message", " !rm is a word", false, 0]);
});
