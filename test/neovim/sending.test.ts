import { once } from "node:events";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { expect, onTestFinished, test } from "vitest";
import { CommandName } from "../../src/protocol/commands.ts";
import { ErrorCode } from "../../src/protocol/errors.ts";
import { startEditor } from "../support/editor.ts";
import { put } from "../support/scratch.ts";
import { write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

/**
 * Starts a Neovim that reaches the daemon through a relay, which records its calls. `onCall` may change a call, or
 * return an error to answer it with. `onReply` may change a reply, or return "drop" to cut the connection instead.
 */
async function editorBehindRelay(world, { onCall = () => {}, onReply = () => {} }) {
  await world.connect();
  const calls = [];
  let notify = () => {};
  const relay = createServer((near) => {
    const far = connect(world.discovery().socket);
    const asked = new Map();
    const send = (socket, message) => socket.write(`${JSON.stringify(message)}\n`);
    for (const [one, other] of [
      [near, far],
      [far, near],
    ])
      one.on("close", () => other.destroy());
    const onLine = (input, listener) =>
      createInterface({ input })
        .on("error", () => {})
        .on("line", (line) => listener(JSON.parse(line)));
    onLine(near, (call) => {
      calls.push(structuredClone(call));
      asked.set(call.id, call);
      // Neovim also makes short connections, such as for its count at start-up, and those hear no news.
      if (call.method === "daemon.watch") notify = (method, params) => send(near, { method, params });
      const error = onCall(call);
      send(error ? near : far, error ? { id: call.id, error } : call);
    });
    onLine(far, (reply) => {
      if (asked.has(reply.id) && onReply(asked.get(reply.id), reply) === "drop") near.destroy();
      else send(near, reply);
    });
  });
  const socket = join(world.root, "relay.sock");
  await once(relay.listen(socket), "listening");
  onTestFinished(() => void relay.close());
  put(join(world.root, "relay/daemon.json"), JSON.stringify({ ...world.discovery(), socket }));
  const editor = await startEditor(world, { env: { AWB_HOME: join(world.root, "relay") } });
  return {
    editor,
    calls,
    notify: (...message) => notify(...message),
    paramsOf: (name) => calls.filter(({ method }) => method === name).map(({ params }) => params),
  };
}

test("a prompt whose reply is lost runs once and leaves the draft, and the launch is sent only when it is new", async () => {
  const world = await createWorld({ pi: "scripted" });
  let drops = 1;
  const { editor, calls, paramsOf } = await editorBehindRelay(world, {
    onReply: ({ method }) => /^(prompts\.send|sessions\.prompt)$/.test(method) && drops-- > 0 && "drop",
  });
  await editor.open();
  await editor.type("only once<CR>");
  await editor.sees(/❯ only once[\s\S]*done in[\s\S]*● ready.*\n\n[\s\S]*<CR> send/);
  const [first, second, ...more] = paramsOf("prompts.send");
  expect([second.id, more, world.modelCalls.length]).toEqual([first.id, [], 1]);

  await editor.lua('vim.env.ADDED_LATER = "yes"');
  await editor.ask("again");
  const withLaunch = calls.filter(({ params }) => params?.launch);
  expect(withLaunch.map(({ method, params }) => [method, params.launch.env.ADDED_LATER])).toEqual([
    ["hello", undefined],
    ["hello", undefined],
    ["hello", "yes"],
  ]);

  await editor.type("<Left>");
  await editor.sees(/Sessions[\s\S]*only once/);
  await editor.type("zz");
  await editor.sees("starts a session named “zz”");
  const discovers = paramsOf("sessions.overview").map(({ discover }) => discover);
  expect([discovers[0], discovers.at(-1)]).toEqual([true, false]);
});

test("a daemon of the first release gets plain messages with the launch, and nothing that could be a command", async () => {
  const world = await createWorld({ pi: "scripted" });
  const { editor, paramsOf } = await editorBehindRelay(world, {
    onCall({ method, params }) {
      if (method === "hello") delete params.launch;
      if (method === "prompts.send") return { code: ErrorCode.unknownMethod, message: "No such method." };
    },
    onReply: ({ method }, { result }) => method === "hello" && delete result.keepsLaunch,
  });
  await editor.open();
  await editor.ask("plain words");
  await editor.type("!touch made<CR>");
  await editor.sees(/too old for this[\s\S]*\n!touch made\n/);
  await editor.api('invoke("/session")');
  await editor.sees(/unsent \/session[\s\S]*\n!touch made\n/);
  expect(paramsOf("sessions.prompt").map(({ text }) => text)).toEqual(["plain words"]);
});

test("a refused, suggested or moved prompt is never joined to what is being typed", async () => {
  const world = await createWorld({ pi: "scripted" });
  const { editor, notify, paramsOf } = await editorBehindRelay(world, {
    onCall: ({ method, params }) =>
      method === "prompts.send" && !params.paused && { code: ErrorCode.refused, message: "Not now." },
  });
  await editor.open();
  await editor.type("rm is only a word<CR>!ls ");
  await editor.sees(/Not now\.[\s\S]*paused rm is only a word\n[\s\S]*\n!ls\n/);
  const [{ session }] = paramsOf("prompts.send");
  notify("prompt.suggested", { session, text: "!echo suggested" });
  await editor.sees(/paused !echo suggested\n[\s\S]*\n!ls\n/);
  const client = await world.connect();
  const kindsIn = async (id) => (await client.call("queue.list", { session: id })).map(({ kind }) => kind);
  expect(await kindsIn(session)).toEqual(["message", "shell"]);

  // A closed chat leaves its draft to the next one, which here also gets the draft of the chat that it replaces.
  await editor.command("AgentWorkbenchNewSession");
  await editor.type("left behind");
  await editor.sees(/● ready.*\nleft behind/);
  await editor.command("AgentWorkbenchStop");
  await editor.loses("left behind");
  await editor.api("show()");
  await editor.sees(/\n!ls\n/);
  await editor.command("AgentWorkbenchReplaceSession");
  await editor.sees(/paused !ls *\n[\s\S]*\nleft behind\n/);
});

test("every slash command is carried out with the arguments of its Ex command, and an unknown one warns first @slow", async () => {
  const world = await createWorld({ pi: "scripted" });
  world.write("a.txt", "one\n");
  await world.sh("git init -q; git add .; git commit -qm one");
  world.script("add", [write("b.txt", "two\n")]);
  // The screen is tall enough for the whole of the help.
  const editor = await startEditor(world, { height: 80 });
  const withAction = await editor.lua(`local names = {}
    for name, action in vim.spairs(require("agent-workbench.prompt.commands").ACTIONS) do
      names[#names + 1] = type(require("agent-workbench")[action]) == "function" and name or nil
    end
    return names`);
  expect(withAction).toEqual(CommandName.options.toSorted());

  /** Types a command, waits for what it shows, and closes that with `q`. */
  async function peek(typed, shown) {
    await editor.type(`${typed}<CR>`);
    await editor.sees(shown);
    await editor.until(() => editor.screen.mode === "normal");
    await editor.type("q");
    await editor.loses(shown);
    await editor.until(() => editor.screen.mode === "insert");
  }
  await editor.open();
  await editor.type("/rew");
  await editor.sees(/\/rewind +\w+ \w+/);
  await peek("<C-u>/help", /\/abort +\w+[\s\S]*\/merge +\w+/);
  await editor.command("AgentWorkbenchHelp");
  await editor.until(() => editor.screen.mode === "normal" && editor.screen.text.includes("/abort"));
  await editor.type("G");
  await editor.sees(/\/\/name[\s\S]*Keys of the prompt[\s\S]*<A-CR>/);
  await editor.type("qi/new worktree<CR>");
  await editor.sees(/● ready.*worktree/);
  await editor.type("/preset accept-edits<CR>");
  await editor.sees("· accept-edits");
  await editor.ask("play:add");
  await peek("/diff 1", "A b.txt +1 -0");
  await peek("/review commits 1", "A a.txt +1 -0");
  await peek("/rewind 1", "Rewind files and conversation");
  await peek("/merge", "Merge, as uncommitted changes");
  const callsBefore = world.modelCalls.length;

  await editor.type("/review nonsense<CR>");
  await editor.until(
    () => !/\n\/review nonsense\n/.test(editor.screen.text) && editor.screen.text.includes("nonsense"),
  );
  await editor.type("<C-p>");
  await editor.sees(/\n\/review nonsense\n/);
  await editor.type("<C-n>/diff all of it<CR>");
  await editor.sees(/\/diff takes \[turn\][\s\S]*\n\/diff all of it\n/);
  await editor.type("<C-u>/nonsense here<CR>");
  await editor.sees(/has a command \/nonsense[\s\S]*\n\/nonsense here\n/);
  expect(world.modelCalls).toHaveLength(callsBefore);
  await editor.ask("");
  expect(world.modelSaw()).toContain("/nonsense here");

  await editor.type("/terminal echo $((6 * 7))<CR>");
  await editor.sees(/\n *42\n/);
  await editor.api("focus_chat_prompt()");
  await editor.sees("<CR> send");
  await editor.type("!!echo $((6 * 8))<CR>");
  await editor.sees(/\n *48\n/);
});
