// Defines the commands, options and help of `awb`. Each command's code is loaded only when it runs.
import { Argument, Command, InvalidArgumentError, Option } from "commander";
import { currentBuild } from "../platform/install.ts";
import type { Capability, Preset } from "../protocol/sessions.ts";
import { remark } from "./output.ts";

const CAPABILITIES: Capability[] = ["write", "shell", "network"];
const PRESETS: Preset[] = ["read-only", "ask", "accept-edits", "auto"];
const SESSION_ID = "a session's id, or a unique start of it";
const REQUEST_ID = "a request's id, or a unique start of it";

function capabilities(list: string, earlier: Capability[] = []): Capability[] {
  const named = list.split(",").map((name) => {
    const capability = CAPABILITIES.find((known) => known === name.trim());
    if (!capability) throw new InvalidArgumentError(`Choose from ${CAPABILITIES.join(", ")}.`);
    return capability;
  });
  return [...earlier, ...named];
}

function nonBlank(text: string): string {
  if (!text.trim()) throw new InvalidArgumentError("It must not be empty.");
  return text;
}

function counting(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError("It must be a whole number from 1.");
  return Number(text);
}

function fileAndLine(text: string): { file: string; line: number } {
  const [, file, line] = /^(.+):([1-9]\d{0,8})$/s.exec(text) ?? [];
  if (!file) throw new InvalidArgumentError("Write it as FILE:LINE, such as src/main.ts:12.");
  return { file, line: Number(line) };
}

/** Runs a lazily loaded command, whose module takes its arguments and options and resolves with the exit code. */
function action<Args extends unknown[]>(load: () => Promise<{ default: (...args: Args) => Promise<number> }>) {
  return async (...args: Args) => {
    process.exitCode = await (await load()).default(...args);
  };
}

export const program: Command = new Command("awb")
  .description("Work with coding agents from Neovim. Sessions live in a daemon and outlive every window.")
  .version(currentBuild().version)
  .exitOverride()
  .configureOutput({
    outputError: (text) =>
      remark(
        `awb: ${text
          .replace(/^error: /, "")
          .trim()
          .replaceAll("\n", " ")}`,
      ),
  })
  .helpCommand(true)
  .argument("[dir]", "open Neovim there, with the workbench showing", ".")
  .option("--agents", "start in the overview of all sessions")
  .action(action(() => import("./commands/open.ts")))
  .addHelpText(
    "after",
    `
Examples:
  awb demo                                      try it with no account
  awb run "Fix the failing test" --allow shell  one turn; edits still ask
  awb requests && awb approve 3fa2              answer from another terminal

Exit codes: 0 done, 1 failed, 2 wrong usage, 3 the session waits on a request.`,
  );

function command(name: string, description: string): Command {
  return program.command(name).description(description).option("--json", "print one JSON value and nothing else");
}

command("run", "run one turn in the current directory, streamed")
  .argument("<prompt>", "what to ask, in quotes", nonBlank)
  .option("--session <id>", "continue this session instead of starting one", nonBlank)
  .option("--agent <name>", "of a new session: pi, claude, codex, gemini, opencode, or one from the config", "pi")
  .option("--model <model>", "a model that the agent knows, such as provider/id", nonBlank)
  .option("--name <name>", "name the session", nonBlank)
  .option("--allow <list>", `do not ask during this turn for: ${CAPABILITIES.join(",")}`, capabilities)
  .addOption(new Option("--preset <name>", "switch the session to this preset").choices(PRESETS))
  .option("--root <dir>", "add a secondary root; may be repeated", (dir, earlier: string[] = []) => [...earlier, dir])
  .addOption(
    new Option("--no-project", "start the session in an empty folder of its own").conflicts(["session", "worktree"]),
  )
  .addOption(new Option("--worktree", "start the session in a git worktree and branch of its own").conflicts("session"))
  .option("--stdin", "add standard input to the prompt")
  .option("--detach", "print the session's id and return at once")
  .addHelpText(
    "after",
    "\nRequests are asked on a terminal; otherwise they stay pending, with exit code 3.\nCtrl-C aborts the turn.",
  )
  .action(action(() => import("./commands/run.ts")));

command("wait", "wait until a turn ends or a request is pending")
  .argument("<id>", SESSION_ID, nonBlank)
  .action(action(() => import("./commands/wait.ts")));

command("ls", "list this directory's sessions, live and on disk")
  .option("--all", "of every directory")
  .action(action(() => import("./commands/ls.ts")));

command("show", "print a whole transcript as Markdown")
  .argument("<id>", SESSION_ID, nonBlank)
  .action(action(() => import("./commands/show.ts")));

command("abort", "end the running turn")
  .argument("<id>", SESSION_ID, nonBlank)
  .action(action(() => import("./commands/abort.ts")));

command("queue", "list a session's queued prompts, or send, change or drop them")
  .argument("<id>", SESSION_ID, nonBlank)
  .argument("[prompt]", "a queued prompt's id, or a unique start of it", nonBlank)
  .option("--send", "let that paused prompt run, or all of them")
  .option("--text <text>", "replace that prompt's text", nonBlank)
  .option("--move <n>", "move that prompt to place n, counting from 1", counting)
  .addOption(new Option("--drop", "remove that prompt").conflicts(["send", "text", "move"]))
  .addHelpText("after", "\nWhen a turn does not complete, the prompts behind it are paused until you send them.")
  .action(action(() => import("./commands/queue.ts")));

command("stop", "end a session's agent and all that it started")
  .argument("<id>", SESSION_ID, nonBlank)
  .action(action(() => import("./commands/stop.ts")));

command("requests", "list pending requests, with their diffs and commands").action(
  action(() => import("./commands/requests.ts")),
);

command("approve", "allow a pending request")
  .argument("<request>", REQUEST_ID, nonBlank)
  .option("--note <text>", "tell the agent something with it")
  .option("--for-session", "also allow the like for the rest of the session")
  .addOption(new Option("--always", "also allow the like in this project from now on").conflicts("forSession"))
  .addOption(new Option("--pattern <pattern>", "as --always, with your own command pattern").conflicts("forSession"))
  .option("--reply <text>", "the reply, when the request is a question")
  .action(action(() => import("./commands/approve.ts")));

command("deny", "refuse a pending request")
  .argument("<request>", REQUEST_ID, nonBlank)
  .option("--note <text>", "tell the agent why; the turn then goes on instead of ending")
  .action(action(() => import("./commands/deny.ts")));

command("preset", "show or switch what a session may do without asking")
  .argument("<id>", SESSION_ID, nonBlank)
  .addArgument(new Argument("[name]", "the preset to switch to").choices(PRESETS))
  .action(action(() => import("./commands/preset.ts")));

command("grants", "list what is allowed for good in this directory's project and sessions")
  .option("--session <id>", "what applies to this session", nonBlank)
  .option("--all", "of every directory")
  .action(action(() => import("./commands/grants.ts")));

command("grant", "allow a command pattern in this directory's project")
  .argument("<pattern>", "in quotes, such as 'npm test *'; a final * stands for any more arguments", nonBlank)
  .option("--session <id>", "in this session's project instead", nonBlank)
  .action(action(() => import("./commands/grant.ts")));

command("revoke", "take a grant back")
  .argument("<grant>", "a grant's id, or a unique start of it", nonBlank)
  .action(action(() => import("./commands/revoke.ts")));

command("decisions", "show what was allowed or denied here, and by which rule or client")
  .argument("[id]", "of this session alone", nonBlank)
  .option("--all", "of every directory")
  .option("--limit <n>", "the last n", counting, 200)
  .action(action(() => import("./commands/decisions.ts")));

command("roots", "list or change a session's folders; a change revokes its grants")
  .argument("<id>", SESSION_ID, nonBlank)
  .option("--add <dir>", "add a secondary root", nonBlank)
  .option("--remove <dir>", "remove a secondary root", nonBlank)
  .option("--primary <dir>", "choose the primary root, until the session has history", nonBlank)
  .option("--relocate <dir>", "tell where an unavailable root is now", nonBlank)
  .option("--from <dir>", "which root to relocate, when several are unavailable", nonBlank)
  .action(action(() => import("./commands/roots.ts")));

command("fork", "start a session with another's conversation and roots, and print its id")
  .argument("<id>", SESSION_ID, nonBlank)
  .option("--primary <dir>", "with this primary root instead", nonBlank)
  .action(action(() => import("./commands/fork.ts")));

command("diff", "print what a session changed, as a patch for git apply")
  .argument("<id>", SESSION_ID, nonBlank)
  .option("--turn <n>", "of this turn alone, counting from 1", counting)
  .option("--stat", "list the files instead")
  .option("--root <dir>", "the patch for this folder, such as a secondary root", nonBlank)
  .action(action(() => import("./commands/diff.ts")));

command("review", "review changes in Neovim, with comments that the agent can read")
  .argument("[source...]", "what to review; by default, the working tree")
  .allowUnknownOption()
  .addHelpText(
    "after",
    `
Sources:
  working, staged            what is not committed, untracked files included; what is staged
  branch [BASE]              this branch's commits since it left BASE
  pr [N]                     a GitHub pull request, through gh
  commits [N], commit REV    the last N commits; one commit
  A..B, A...B                a range
  patch FILE                 a patch file
  git ARGS...                whatever git diff ARGS... compares
  session [ID [N]], turn N   what a session, or its turn N, changed`,
  )
  .action(action(() => import("./commands/review.ts")));

command("rewind", "take files and conversation back to before a turn; your later edits stay")
  .argument("<id>", SESSION_ID, nonBlank)
  .option("--turn <n>", "the first turn to take back, counting from 1", counting)
  .addOption(
    new Option("--undo", "take the last rewind, revert or merge back").conflicts(["turn", "files", "conversation"]),
  )
  .option("--files", "only the files")
  .option("--conversation", "only the conversation")
  .option("--yes", "go ahead without a preview")
  .addHelpText("after", "\nA file that conflicts is named and left alone, and the exit code is then 1.")
  .action(action(() => import("./commands/rewind.ts")));

command("revert", "take back a session's changes to some files or folders, uncertain ones included")
  .argument("<id>", SESSION_ID, nonBlank)
  .argument("<path...>", "files or folders; after -- if one starts with a dash")
  .addHelpText(
    "after",
    "\nWith a conflict in any file, none is changed and the exit code is 1. `awb rewind ID --undo` takes it back.",
  )
  .action(action(() => import("./commands/revert.ts")));

command("blame", "tell which session, turn and prompt wrote a line")
  .argument("<file:line>", "such as src/main.ts:12", fileAndLine)
  .action(action(() => import("./commands/blame.ts")));

command("merge", "bring a worktree session's changes into the main checkout, uncommitted; on a conflict, none")
  .argument("<id>", SESSION_ID, nonBlank)
  .action(action(() => import("./commands/merge.ts")));

command("remove-worktree", "stop a session and delete its worktree; asks if work would be lost")
  .argument("<id>", SESSION_ID, nonBlank)
  .option("--force", "also with unmerged work, which is lost")
  .action(action(() => import("./commands/remove-worktree.ts")));

command("watch", "follow a Claude Code transcript as a read-only session")
  .argument("<file>", "a .jsonl file, usually under ~/.claude/projects", nonBlank)
  .action(action(() => import("./commands/watch.ts")));

command("search", "find text in the prompts, answers and tool output of all sessions")
  .argument("<text...>", "plain text, in any case; after -- if it starts with a dash")
  .option("--limit <n>", "at most n matches", counting, 100)
  .action(action(() => import("./commands/search.ts")));

command("bench", "open Neovim beside an agent's own terminal program, in tmux")
  .addArgument(new Argument("[ls]", "list the benches instead").choices(["ls"]))
  .option("-w, --workspace <dir>", "where to work; by default the session's directory, or this one")
  .option("-m, --model-harness <name>", "claude, pi, or one from the config; by default the first configured", nonBlank)
  .option("--name <name>", "by default the workspace's; a taken one gets a number", nonBlank)
  .option("-s, --session <id>", "resume this session of the harness", nonBlank)
  .option("--watch-only", "only Neovim, following the session given with -s")
  .option("--no-attach", "create or focus it, and return")
  .action(action(() => import("./commands/bench.ts")));

command("reset-nvim", "install the benches' own Neovim profile afresh; your own is never changed")
  .option("--lazy", "with LazyVim")
  .addOption(new Option("--clone", "as a copy of your own").conflicts("lazy"))
  .action(action(() => import("./commands/reset-nvim.ts")));

command("desk", "serve the desk on this machine, and open it in your browser")
  .option("--no-open", "only print the link, which signs in once")
  .option("--port <port>", "by default the last one, or any that is free", counting)
  .addOption(new Option("--stop", "stop serving it, and sign every browser out").conflicts("port"))
  .action(action(() => import("./commands/desk.ts")));

command("status", "tell whether the daemon runs; exits 1 if not").action(action(() => import("./commands/status.ts")));

command("kill-server", "end the daemon and its agents; sessions stay stored").action(
  action(() => import("./commands/kill-server.ts")),
);

command("doctor", "check the set-up")
  .option("--pi <command>", "check this pi instead of the usual one")
  .action(action(() => import("./commands/doctor.ts")));

program
  .command("mcp")
  .description("serve the editor and review tools to another agent, as MCP over standard input and output")
  .action(action(() => import("./commands/mcp.ts")));

program
  .command("login")
  .description("sign in to a model provider, through pi")
  .argument("[provider]", "such as anthropic or openai; asked for when left out")
  .option("--api-key", "enter an API key instead of signing in with an account")
  .option("--no-browser", "sign in without opening a browser, as over SSH")
  .action(action(() => import("./commands/login.ts")));

program
  .command("demo")
  .description("try it on a sample project, with a scripted model and no account")
  .action(action(() => import("./commands/demo.ts")));

program
  .command("completion")
  .description("print a script that makes your shell complete awb")
  .addArgument(new Argument("<shell>").choices(["bash", "zsh", "fish"]))
  .action(action(() => import("./commands/completion.ts")));

program
  .command("complete", { hidden: true })
  .argument("[words...]")
  .action(action(() => import("./commands/complete.ts")));
