import { expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { addHost } from "../support/hosts.ts";
import { put } from "../support/scratch.ts";
import { bash, edit, numbered, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const SIZE = { width: 160, height: 30 };
const RECORD_EVENTS = `vim.g.paths = {}
vim.api.nvim_create_autocmd("User", { pattern = "AgentWorkbench*", callback = function(event)
  local data = type(event.data) == "table" and event.data or {}
  vim.g.paths = vim.list_extend(vim.g.paths, data.paths or { data.path or data.cwd })
end })`;

// Both machines share one disk, so each of the host's paths also exists here, as it often does in real use.
test("a session on a host is started, answered and reviewed, and its paths are never used on this machine", async () => {
  const world = await createWorld();
  const host = await addHost(world, { intercepted: true });
  const file = `${host.project}/a.js`;
  host.write("a.js", `${numbered(30)}// vim: set tabstop=3:\n`);
  await host.sh("git init -q; git add .; git commit -qm one");
  put(`${world.project}/private.txt`, "chosen line\nSECRET line\n");
  const editor = await startEditor(world, { ...SIZE, init: RECORD_EVENTS, args: [file] });
  const buffer = () => editor.lua("return { vim.fn.bufname(), vim.fn.line('.') }");
  const isAt = (line) => editor.until(async () => `${await buffer()}` === `awb://big${file},${line}`);
  async function editLocalFile() {
    await editor.command("edit private.txt");
    await editor.until(() => editor.screen.text.includes("SECRET line") && !editor.screen.text.includes("● ready"));
  }

  // Completion gives up rather than keep the editor waiting, so on a busy machine it has to be asked again.
  await expect
    .poll(() => editor.lua("return vim.fn.getcompletion('AgentWorkbenchNewSession host=', 'cmdline')"))
    .toEqual(["host=big"]);
  await editor.command("AgentWorkbenchNewSession host=big");
  await editor.sees("Folder on big: ~/");
  await editor.type(`<C-u>${host.project}<CR>`);
  await editor.sees(/It runs on big[\s\S]*● ready · on big/);

  host.script("fix", [edit("a.js", "line 2;", "early"), bash("grep -Hn 'line 2[05]' a.js"), { text: "See a.js:7" }]);
  await editor.type("play:fix @a.j");
  await editor.sees("@a.js");
  await editor.type("s <CR>");
  await editor.sees(/a\.js · on big[\s\S]*da accept/);
  await editor.type("<Esc>A too<Esc>\\da");
  await editor.sees(/See a\.js:7[\s\S]*● ready/);
  expect(host.read("a.js")).toContain("early too");
  expect(await editor.lua("return vim.fn.getbufline(1, 2)")).toEqual(["line 2;"]);
  expect(await editor.api("changed_files()")).toEqual([`awb://big${file}`]);

  await editor.type("<Esc><C-w>k?grep -Hn<CR>Q");
  await editor.sees("2 in the quickfix list");
  await editor.command("cc 2");
  await isAt(25);
  await editor.loses("● ready");
  await editor.command("copen");
  await editor.sees("big:a.js|20");
  await editor.command("cclose");
  await editor.command("cprevious");
  await isAt(20);
  const options = "return { vim.bo.filetype, vim.bo.modifiable, vim.bo.swapfile, vim.bo.tabstop == 3 }";
  expect(await editor.lua(options)).toEqual(["javascript", false, false, false]);
  host.write("a.js", host.read("a.js").replace("line 20;", "rewritten"));
  await editor.command("edit");
  await editor.sees("rewritten");
  await isAt(20);
  for (const [command, refusal] of [
    ["write", "E382"],
    ["AgentWorkbenchBlame", "Blame works only on this machine"],
    ["AgentWorkbenchEdit shorter", "Lines can be edited only on this machine"],
    ["AgentWorkbenchKeepHunk", "Hunks show in files only on this machine"],
  ]) {
    await editor.command(command);
    await editor.sees(refusal);
  }

  await editor.open();
  await editor.type("<Esc><C-w>k?a.js:7<CR>gf");
  await isAt(7);
  await editor.open();
  await editor.command("AgentWorkbenchRewind 1");
  await editor.sees(/\[big\] [\s\S]*<CR> choose/);
  expect(editor.screen.text).not.toContain("[big] [big]");
  await editor.type("q");
  await editor.loses("<CR> choose");
  await editor.command("AgentWorkbenchReview");
  await editor.sees(/\[big\] Working tree[\s\S]*early too/);
  await editor.type("<CR>");
  await isAt(2);

  await editLocalFile();
  await editor.command("AgentWorkbenchSendMention");
  await editor.sees("The session runs on big, and cannot read that file");
  await editor.type("@quickfix <CR>");
  await editor.sees("@quickfix comes from this editor, so it is not sent to big");
  await editor.type("<C-u>");
  await editLocalFile();
  await editor.command("1AgentWorkbenchSendMention");
  await editor.sees("Line 1 of private.txt");
  await editor.ask("");
  expect(host.modelSaw()).toContain("chosen line");
  await editLocalFile();
  await editor.command("2AgentWorkbenchEdit shorter");
  await editor.sees("Nothing was changed");

  await editor.open();
  await editor.type("!!echo from-$((6*7))<CR>");
  await editor.sees(/worksheet · .*big:\/[\s\S]*from-42/);
  await editor.type("<Esc><Tab>");
  await editor.sees(/from-42[\s\S]*q close/);

  expect(JSON.stringify(host.link.sent)).not.toMatch(new RegExp(`SECRET|${world.root}`));
  const paths = await editor.lua("return vim.g.paths");
  expect(paths).toContain(`awb://big${file}`);
  expect(paths.filter((path) => path.startsWith(host.root))).toEqual([]);
});

test("the overview starts a task on a host, and nothing that is typed is lost while the host is down @slow", async () => {
  const world = await createWorld();
  const host = await addHost(world);
  await host.sh("git init -q; git commit -qm one --allow-empty");
  await host.turn([{ text: "An old answer." }], "--name", "Old work");
  const editor = await startEditor(world, SIZE);

  await editor.command("AgentWorkbenchSessions");
  await editor.sees(/\[big\] Old work[\s\S]*An old answer/);
  await editor.type("tidy up<C-s>");
  await editor.sees("On big…");
  await editor.type("Gk<CR>");
  await editor.sees(/Folder on big[\s\S]*1: \/.*project/);
  await editor.type("<CR>");
  await editor.sees("2: pi, in a new worktree of big:");
  await editor.type("2<CR>");
  await editor.sees(/Unread[\s\S]*\[big\] tidy up/);
  expect((await host.json("ls", "--all")).find(({ title }) => title === "tidy up").worktree).toBeDefined();

  await host.link.cut();
  await editor.sees("big is unreachable");
  await editor.type("Old work<C-a>");
  await editor.sees("Reply to “[big] Old work”");
  await editor.type("a reply<CR>");
  await editor.sees("big cannot be reached");
  await editor.type("<C-a>");
  await editor.sees("Old work”: a reply");
  await editor.type("<Esc>");
  await editor.loses("Reply to");
  await editor.type("<CR>");
  await editor.sees(/The history appears when big is back[\s\S]*✗ big is unreachable/);
  expect(await editor.lua("return { vim.fn.getcwd(), vim.fn.tabpagenr('$') }")).toEqual([world.project, 1]);
  await editor.type("while down<CR>");
  await editor.sees(/big[\s\S]*✗ big is unreachable.*\nwhile down\n/);
  await host.link.restore();
  await editor.sees(/An old answer[\s\S]*● ready · on big/);

  host.link.hang();
  await editor.type("<CR>/sess<CR>typed on");
  await editor.sees(/waits while down[\s\S]*\ntyped on/);
  await host.link.restore();
  await editor.sees(/❯ while down[\s\S]*ok/);
  expect((await host.json("ls", "--all")).find(({ name }) => name === "Old work").turns).toBe(2);

  await editor.type("<C-u>meant for big");
  await editor.sees("\nmeant for big");
  await editor.command("lua require('agent-workbench.chat').of_buffer(0):close()");
  await editor.loses("meant for big");
  await editor.open("AgentWorkbenchNewSession nohost");
  expect(editor.screen.text).not.toContain("meant for big");
  await editor.command("AgentWorkbenchNewSession host=big dir=/no/such/folder");
  await editor.sees(/no\/such\/folder[\s\S]*✗ no session/);
  await editor.command(`AgentWorkbenchNewSession host=big dir=${host.project}`);
  await editor.sees(/It runs on big[\s\S]*\nmeant for big/);

  host.script("new", [write("new.txt", "theirs\n")]);
  await editor.type("<C-u>play:new<CR>");
  await editor.sees(/new\.txt · on big[\s\S]*da accept/);
  await host.link.cut();
  await editor.type("<Esc>A and mine<Esc>\\dR");
  await editor.sees("Note for the agent:");
  await editor.type("a long note<CR>");
  await editor.sees("big cannot be reached");
  await editor.type("\\dR");
  await editor.sees("Note for the agent: a long note");
  await editor.type("<Esc>");
  await host.awb("deny", (await host.json("requests"))[0].id);
  await host.link.restore();
  await editor.sees(/Your unsaved version[\s\S]*theirs and mine/);

  await editor.command("tabclose!");
  await editor.loses("Your unsaved version");
  await editor.open("lua require('agent-workbench').show()");
  await editor.type("!!printf '\\e[?1049hfull-%s' screen; cat<CR>");
  await editor.sees(/Terminal on big[\s\S]*full-screen/);
  await host.link.cut();
  await editor.sees("big is unreachable, so keys are ignored");
  await host.link.restore();
  await editor.sees("Terminal on big");

  host.write("one.txt", "first file\n");
  host.write("two.txt", "second file\n");
  await editor.command("AgentWorkbenchReview");
  await editor.sees("first file");
  host.link.hang();
  await editor.type("a");
  await editor.sees("[big] Comment on one.txt:1");
  await editor.type("on its way<CR>");
  await editor.loses("Comment on");
  await editor.type("]f");
  await editor.sees("Asking big…");
  expect(editor.screen.text).not.toContain("first file");
  await editor.quit();
  expect(await world.sh("cat ~/.local/state/nvim/agent-workbench/drafts/*")).toContain("on its way");
});
