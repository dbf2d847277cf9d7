// Defines the commands, options and help of `awb`. Each command's code is loaded only when it runs.
import { Argument, Command, Option } from "commander";
import { currentBuild } from "../platform/install.ts";
import { MAX_ATTEMPTS, MAX_RACE_ENTRIES } from "../protocol/limits.ts";
import { HOST_GROUP_NAMES } from "../protocol/network-hosts.ts";
import type { Capability, Preset } from "../protocol/sessions.ts";
import type { UsageGroup } from "../protocol/usage.ts";
import { remark } from "./output.ts";
import { attempts, counting, day, entries, fileAndLine, host, hosts, nonBlank, someOf } from "./value-parsers.ts";

const CAPABILITIES: Capability[] = ["write", "shell", "network"];
const PRESETS: Preset[] = ["read-only", "ask", "accept-edits", "auto"];
const USAGE_GROUPS: UsageGroup[] = ["day", "project", "agent"];
const SESSION_ID = "a session's id, or a unique start of it";
const REQUEST_ID = "a request's id, or a unique start of it";

const capabilities = someOf(CAPABILITIES);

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
  // Otherwise the `--agents` below would take the one that follows `race`. Other commands still take `--version`.
  .enablePositionalOptions(process.argv[2] === "race")
  .argument("[dir]", "the directory in which to open Neovim with the chat showing", ".")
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

function command(name: string, description: string, parent: Command = program): Command {
  return parent.command(name).description(description).option("--json", "print one JSON value and nothing else");
}

const worktreeOptions = {
  from: () => new Option("--from <ref>", "start the worktree from this branch, tag or commit").argParser(nonBlank),
  withChanges: () => new Option("--with-changes", "copy your uncommitted work into the worktree"),
  branch: () => new Option("--branch <name>", "the name of the worktree's new branch").argParser(nonBlank),
};

const attemptsOption = () =>
  new Option(
    "--attempts <n>",
    `send a failed check back to the agent, until it passes or n turns are used; at most ${MAX_ATTEMPTS}`,
  ).argParser(attempts);

/** Adds a command that takes a prompt, with the options that `run` and `race` share. */
function promptCommand(name: string, description: string): Command {
  return command(name, description)
    .argument("<prompt>", "what to ask, in quotes", nonBlank)
    .option("--model <model>", "a model that the agent knows, such as provider/id", nonBlank)
    .option("--name <name>", `name the ${name === "run" ? "session" : name}`, nonBlank)
    .option("--allow <list>", `allow these without asking during this turn: ${CAPABILITIES.join(",")}`, capabilities)
    .option(
      "--allow-host <host>",
      "let commands connect to this host or group during this turn; may be repeated",
      hosts,
    )
    .addOption(new Option("--preset <name>", "switch the session to this preset").choices(PRESETS))
    .option(
      "--root <dir>",
      "let the agent also work in this folder; may be repeated",
      (dir, earlier: string[] = []) => [...earlier, dir],
    )
    .option(
      "--check <command>",
      "run this command in the sandbox after every turn, in place of the project's check",
      nonBlank,
    )
    .addOption(attemptsOption())
    .option("--host <name>", "start on this other machine, in the folder that --dir names there", nonBlank)
    .option("--dir <dir>", "start in this folder; on a host, a relative one starts from the home there", nonBlank)
    .hook("preAction", (start) => {
      const { host, dir, session, project } = start.opts();
      if (host && !dir && !session && project !== false) start.error("--host needs --dir, which names a folder there");
    })
    .option("--plan", "have the agent propose a plan, and change nothing until you approve it")
    .option("--stdin", "add standard input to the prompt")
    .option("--detach", `print the ${name === "run" ? "session" : name}'s id and return at once`);
}

promptCommand("run", "send a prompt to an agent in the current directory, and print its answer")
  .option("--session <id>", "continue this session instead of starting one", nonBlank)
  .option(
    "--agent <name>",
    "the agent for a new session: pi, claude, codex, gemini, opencode, or one from the config",
    "pi",
  )
  .addOption(
    new Option("--no-project", "start the session in an empty folder of its own").conflicts([
      "session",
      "worktree",
      "dir",
    ]),
  )
  .addOption(new Option("--worktree", "start the session in a git worktree and branch of its own").conflicts("session"))
  .addOption(worktreeOptions.from().implies({ worktree: true }))
  .addOption(worktreeOptions.withChanges().implies({ worktree: true }))
  .addOption(worktreeOptions.branch().implies({ worktree: true }))
  .addHelpText(
    "after",
    "\nOn a terminal, you are asked about each request. Without a terminal, the request\nstays pending and the exit code is 3. Ctrl-C aborts the turn.\nIf the check does not pass, the exit code is 1.",
  )
  .action(action(() => import("./commands/run.ts")));

command("check", "run a session's check now, or after its running turn; exits 1 unless it passes")
  .argument("<id>", SESSION_ID, nonBlank)
  .argument("[command]", "a command in quotes, which checks this session's turns from now on", nonBlank)
  .addOption(attemptsOption())
  .addOption(new Option("--forget", "drop the session's own check, and run nothing").conflicts("attempts"))
  .hook("preAction", (check) => {
    if (check.opts().forget && check.args.length > 1) check.error("--forget takes no command");
  })
  .action(action(() => import("./commands/check.ts")));

promptCommand("race", "give one prompt to several agents or models, each in a worktree of its own, and compare them")
  .requiredOption(
    "--agents <list>",
    `2 to ${MAX_RACE_ENTRIES} entries, each AGENT or AGENT:MODEL, with commas between them`,
    entries,
  )
  .addOption(worktreeOptions.from())
  .addOption(worktreeOptions.withChanges())
  .option("--branch <name>", "name the entries' branches NAME-1, NAME-2 and so on", nonBlank)
  .addOption(new Option("--worktree", "every entry has one anyway").hideHelp())
  .addHelpText(
    "after",
    "\nThe exit code is 3 if an entry waits on a request, and 1 if no entry finished with its check passing.\nCtrl-C aborts every entry.",
  )
  .action(action(() => import("./commands/race.ts")));

command("races", "list this repository's races, or compare the entries of one")
  .argument("[race]", "a race's id or one of its entries', or a unique start of it", nonBlank)
  .option("--all", "list the races of every repository")
  .option("--wait", "first wait until no entry works")
  .addOption(
    new Option("--resume", "go on with the entries that were cut short, and wait").conflicts(["abort", "remove"]),
  )
  .addOption(new Option("--abort", "abort every entry").conflicts(["wait", "remove"]))
  .addOption(new Option("--remove", "delete the race's worktrees; asks if work would be lost").conflicts("wait"))
  .option("--force", "with --remove, delete them even if work is lost")
  .hook("preAction", (races) => {
    const flag = ["wait", "resume", "abort", "remove"].find((name) => races.opts()[name]);
    if (flag && races.args.length === 0) races.error(`--${flag} needs a race's id`);
  })
  .action(action(() => import("./commands/races.ts")));

command("pick", "merge one entry of a race into the main checkout; awb rewind ID --undo takes it back")
  .argument("<id>", SESSION_ID, nonBlank)
  .action(action(() => import("./commands/pick.ts")));

command("wait", "wait until a turn ends or a request is pending")
  .argument("<id>", SESSION_ID, nonBlank)
  .action(action(() => import("./commands/wait.ts")));

command("ls", "list this directory's sessions, whether or not they are running")
  .option("--all", "include every directory, not only this one")
  .addOption(new Option("--archived", "list the archived sessions instead").conflicts("agent"))
  .addOption(
    new Option(
      "--agent <name>",
      "list only this agent's, and ask it for those that began in its own terminal",
    ).conflicts("all"),
  )
  .action(action(() => import("./commands/ls.ts")));

command("tools", "list a session's MCP servers, skills and commands, as far as its agent reports them")
  .argument("<id>", SESSION_ID, nonBlank)
  .action(action(() => import("./commands/tools.ts")));

command("show", "print a session's whole conversation as Markdown")
  .argument("<id>", SESSION_ID, nonBlank)
  .action(action(() => import("./commands/show.ts")));

command("abort", "end the running turn")
  .argument("<id>", SESSION_ID, nonBlank)
  .action(action(() => import("./commands/abort.ts")));

command("ask", "ask a side question about a session, also while it works, and print the answer")
  .argument("<id>", SESSION_ID, nonBlank)
  .argument("<question...>", "what to ask; put -- first if it starts with a dash")
  .addHelpText(
    "after",
    "\nThe agent can only read, and neither the question nor the answer enters the\nconversation. Ctrl-C cancels the question.",
  )
  .action(action(() => import("./commands/ask.ts")));

command("retry", "go on after a failed or interrupted turn, and print the answer")
  .argument("<id>", SESSION_ID, nonBlank)
  .option("--wait", "return at once, and have the session go on by itself when its usage limit resets")
  .addOption(new Option("--cancel", "have the session wait no longer").conflicts("wait"))
  .option("--detach", "print the session's id and return at once")
  .action(action(() => import("./commands/retry.ts")));

command("handoff", "start a session in which another agent or model takes over, and print its id")
  .argument("<id>", SESSION_ID, nonBlank)
  .option("--agent <name>", "the agent that takes over; by default the same one", nonBlank)
  .option("--model <model>", "a model that this agent knows, such as provider/id", nonBlank)
  .hook("preAction", (handoff) => {
    if (!handoff.opts().agent && !handoff.opts().model) handoff.error("give --agent, --model or both");
  })
  .addHelpText(
    "after",
    "\nThe new session runs no turn yet. Its first prompt brings the agent the task, the\nconversation, the open to-dos and the changes so far.",
  )
  .action(action(() => import("./commands/handoff.ts")));

command("queue", "list a session's queued prompts, or send, change or drop them")
  .argument("<id>", SESSION_ID, nonBlank)
  .argument("[prompt]", "a queued prompt's id, or a unique start of it", nonBlank)
  .option("--send", "run the named prompt, or all paused prompts if none is named")
  .option("--text <text>", "replace the named prompt's text", nonBlank)
  .option("--move <n>", "move the named prompt to place n, counting from 1", counting)
  .addOption(new Option("--drop", "remove the named prompt").conflicts(["send", "text", "move"]))
  .addHelpText("after", "\nWhen a turn does not complete, the prompts behind it are paused until you send them.")
  .action(action(() => import("./commands/queue.ts")));

command("stop", "end a session's agent and every process that it started")
  .argument("<id>", SESSION_ID, nonBlank)
  .action(action(() => import("./commands/stop.ts")));

command(
  "inbox",
  "list the sessions that wait, failed, work or are unread; on a terminal, also answer each request",
).action(action(() => import("./commands/inbox.ts")));

command(
  "count",
  "print how many sessions wait, failed, work or are unread, for a status line; it starts no daemon",
).action(action(() => import("./commands/count.ts")));

command("archive", "hide sessions from lists; search still finds them")
  .argument("<id...>", SESSION_ID)
  .option("--undo", "bring them back")
  .addHelpText("after", "\n`awb ls --archived` lists them. One that asks or has an unread answer is listed anyway.")
  .action(action(() => import("./commands/archive.ts")));

command("delete", "stop sessions, and erase their history and their copies of files for good")
  .argument("<id...>", SESSION_ID)
  .option("--yes", "do not ask first")
  .action(action(() => import("./commands/delete.ts")));

command("usage", "show tokens and cost by day, project and agent")
  .option("--by <list>", `group by some of these: ${USAGE_GROUPS.join(",")}`, someOf(USAGE_GROUPS))
  .addOption(new Option("--days <n>", "cover this many days").argParser(counting).default(30))
  .addOption(new Option("--since <day>", "start on this day, written as YYYY-MM-DD").conflicts("days").argParser(day))
  .option("--until <day>", "end on this day instead of today", day)
  .addOption(new Option("--all", "cover every day").conflicts(["days", "since"]))
  .action(action(() => import("./commands/usage.ts")));

command("requests", "list pending requests, with their diffs and commands").action(
  action(() => import("./commands/requests.ts")),
);

command("approve", "allow a pending request")
  .argument("<request>", REQUEST_ID, nonBlank)
  .option("--note <text>", "send the agent this note with your answer")
  .option("--for-session", "also allow similar requests for the rest of the session")
  .addOption(new Option("--always", "also allow similar requests in this project from now on").conflicts("forSession"))
  .addOption(
    new Option("--pattern <pattern>", "like --always, but for commands that match your own pattern").conflicts(
      "forSession",
    ),
  )
  .option(
    "--reply <text>",
    "the reply to a question: an option, several with commas between them, or your own words; repeat it for each question",
    (reply, earlier: string[] = []) => [...earlier, reply],
  )
  .option("--file <file>", "approve this file's text in place of the proposed edit or plan", nonBlank)
  .addOption(new Option("--preset <name>", "carry an approved plan out under this preset").choices(PRESETS))
  .action(action(() => import("./commands/approve.ts")));

command("deny", "reject a pending request")
  .argument("<request>", REQUEST_ID, nonBlank)
  .option("--note <text>", "tell the agent why; the turn then goes on instead of ending")
  .action(action(() => import("./commands/deny.ts")));

command("preset", "show or switch what a session may do without asking")
  .argument("<id>", SESSION_ID, nonBlank)
  .addArgument(new Argument("[name]", "the preset to switch to").choices(PRESETS))
  .action(action(() => import("./commands/preset.ts")));

command("jobs", "list what a session's commands left running, or print or stop one such job")
  .argument("<id>", SESSION_ID, nonBlank)
  .argument("[job]", "a job's number, to print the end of its output", counting)
  .option("--stop", "end that job's processes")
  .hook("preAction", (jobs) => {
    if (jobs.opts().stop && jobs.args.length < 2) jobs.error("--stop needs a job's number");
  })
  .action(action(() => import("./commands/jobs.ts")));

command("ports", "list the ports on which a session's commands listen, and where you can open each")
  .argument("<id>", SESSION_ID, nonBlank)
  .action(action(() => import("./commands/ports.ts")));

command("grants", "list the permissions granted to this directory's project and sessions")
  .option("--session <id>", "list only the grants that apply to this session", nonBlank)
  .option("--all", "include every directory, not only this one")
  .action(action(() => import("./commands/grants.ts")));

command("grant", "always allow commands that match a pattern, or a host, in this directory's project")
  .argument(
    "[pattern]",
    "a command in quotes, such as 'npm test *'; a final * stands for any further arguments",
    nonBlank,
  )
  .option(
    "--host <host>",
    `a host such as example.com, *.example.com or localhost:5432, or a group: ${HOST_GROUP_NAMES.join(", ")}`,
    host,
  )
  .option(
    "--credential <name>",
    "a credential that the sandbox hides, such as ssh-agent, gpg, npm or a variable",
    nonBlank,
  )
  .option("--session <id>", "grant it in this session's project instead of this directory's", nonBlank)
  .hook("preAction", (grant) => {
    const { host, credential } = grant.opts();
    if ([grant.args[0], host, credential].filter(Boolean).length !== 1)
      grant.error("give one of a pattern, --host and --credential");
  })
  .action(action(() => import("./commands/grant.ts")));

command("revoke", "take a grant back")
  .argument("<grant>", "a grant's id, or a unique start of it", nonBlank)
  .action(action(() => import("./commands/revoke.ts")));

command("decisions", "show what was allowed or denied here, and by which rule or client")
  .argument("[id]", "show only this session's decisions", nonBlank)
  .option("--all", "include every directory, not only this one")
  .option("--limit <n>", "show only the last n decisions", counting, 200)
  .action(action(() => import("./commands/decisions.ts")));

command("roots", "list or change a session's folders; a change revokes its grants")
  .argument("<id>", SESSION_ID, nonBlank)
  .option("--add <dir>", "let the agent also work in this folder", nonBlank)
  .option("--remove <dir>", "remove a folder that was added", nonBlank)
  .option("--primary <dir>", "choose the session's main folder; possible only before its first turn", nonBlank)
  .option("--relocate <dir>", "give the new path of a folder that has moved", nonBlank)
  .option("--from <dir>", "the old path of the folder to relocate, if several have moved", nonBlank)
  .action(action(() => import("./commands/roots.ts")));

command("fork", "copy a session's conversation and folders into a new session, and print its id")
  .argument("<id>", SESSION_ID, nonBlank)
  .option("--primary <dir>", "give the new session this main folder instead", nonBlank)
  .action(action(() => import("./commands/fork.ts")));

command("diff", "print what a session changed, as a patch for git apply")
  .argument("<id>", SESSION_ID, nonBlank)
  .option("--turn <n>", "print only what this turn changed, counting from 1", counting)
  .option("--own", "leave out the changes of the sessions that this one took over from")
  .addOption(
    new Option("--against <id>", "print how this session's worktree differs from that session's").conflicts("turn"),
  )
  .option("--stat", "list the changed files instead of printing a patch")
  .option("--root <dir>", "print the patch for this one of the session's folders", nonBlank)
  .action(action(() => import("./commands/diff.ts")));

command("review", "review changes in Neovim, with comments that the agent can read")
  .argument("[source...]", "what to review; by default, the working tree")
  .allowUnknownOption()
  .addHelpText(
    "after",
    `
Sources:
  working                    everything that is not committed, including untracked files
  staged                     the staged changes
  unreviewed                 what agents changed that you have not kept, reverted or committed
  branch [BASE]              this branch's commits since it left BASE
  pr [N]                     a GitHub pull request, through gh
  commits [N]                the last N commits
  commit REV                 one commit
  A..B, A...B                a range of commits
  patch FILE                 a patch file
  git ARGS...                whatever git diff ARGS... compares
  session [ID [N]], turn N   what a session, or its turn N, changed
  between ID ID              how two sessions' worktrees differ, as in a race`,
  )
  .action(action(() => import("./commands/review.ts")));

command("hunks", "list, keep or revert what agents changed without your seeing it")
  .argument("[place...]", "a folder, a file, FILE:LINE for one hunk, or FILE:FIRST-LAST for some lines")
  .addOption(new Option("--keep", "mark these hunks as reviewed").conflicts(["revert", "comment", "undo"]))
  .addOption(new Option("--revert", "take these hunks back, and tell the agent").conflicts(["comment", "undo"]))
  .option("--force", "revert a hunk even if it is uncertain who wrote it")
  .addOption(new Option("--comment <text>", "send this to the session that wrote the hunk").argParser(nonBlank))
  .addOption(new Option("--undo", "undo the last keep or revert in this project").conflicts("comment"))
  .addHelpText("after", "\nTo see the hunks as a diff, run `awb review unreviewed`.")
  .action(action(() => import("./commands/hunks.ts")));

command("rewind", "take files and conversation back to before a turn; your later edits stay")
  .argument("<id>", SESSION_ID, nonBlank)
  .option("--turn <n>", "the first turn to take back, counting from 1", counting)
  .addOption(
    new Option("--undo", "undo the last rewind, revert, merge or update").conflicts(["turn", "files", "conversation"]),
  )
  .addOption(
    new Option("--here", "with --undo, take back a remote session's merge into a local clone").conflicts("turn"),
  )
  .option("--files", "rewind only the files")
  .option("--conversation", "rewind only the conversation")
  .option("--yes", "go ahead without a preview")
  .addHelpText("after", "\nA file that conflicts is named and left alone, and the exit code is then 1.")
  .action(action(() => import("./commands/rewind.ts")));

command("revert", "take back a session's changes to some files or folders, even changes marked as uncertain")
  .argument("<id>", SESSION_ID, nonBlank)
  .argument("<path...>", "the files or folders; put -- first if one starts with a dash")
  .addHelpText(
    "after",
    "\nIf any file has a conflict, no file is changed and the exit code is 1.\nTo undo a revert, run `awb rewind ID --undo`.",
  )
  .action(action(() => import("./commands/revert.ts")));

command("blame", "tell which session, turn and prompt wrote each line of a file, or one line")
  .argument("<file:line>", "a file, or a file and a line, such as src/main.ts:12", fileAndLine)
  .action(action(() => import("./commands/blame.ts")));

command("commit", "commit one session's lines and nothing else; the working tree and other staged changes stay")
  .argument("<id>", SESSION_ID, nonBlank)
  .option("-m, --message <text>", "the commit message; by default the agent drafts one for you to edit", nonBlank)
  .option("--no-edit", "take the agent's draft as it is")
  .option("--uncertain", "also commit changes that are marked as uncertain")
  .addHelpText(
    "after",
    "\nIf some lines cannot be separated from others' work, they are named, nothing is committed,\nand the exit code is 1.",
  )
  .action(action(() => import("./commands/commit.ts")));

command("isolate", "move a session and its own changes out of this checkout into a new worktree")
  .argument("<id>", SESSION_ID, nonBlank)
  .addOption(worktreeOptions.branch())
  .addOption(worktreeOptions.withChanges())
  .action(action(() => import("./commands/isolate.ts")));

command("merge", "bring a worktree's or a remote session's changes here, uncommitted; a conflict changes nothing")
  .argument("<id>", SESSION_ID, nonBlank)
  .option("--commits", "keep the worktree's commits and their messages, on the main checkout's branch")
  .option("--into <dir>", "for a remote session, the local clone to merge into, if not this one", nonBlank)
  .option("--markers", "for a remote session, leave conflict markers in the clone instead of refusing")
  .addOption(
    new Option("--on-host", "merge a remote worktree into its host's own checkout").conflicts(["into", "markers"]),
  )
  .option("--yes", "for a remote session, write even ignored files and tools' settings without asking")
  .action(action(() => import("./commands/merge.ts")));

command("update", "bring the main checkout's commits and uncommitted work into a worktree")
  .argument("<id>", SESSION_ID, nonBlank)
  .option("--resolve", "have the agent resolve the conflicts")
  .addHelpText(
    "after",
    "\nConflicts stay in the worktree as markers, and the exit code is then 1.\nTo undo an update, run `awb rewind ID --undo`.",
  )
  .action(action(() => import("./commands/update.ts")));

command("worktrees", "list this repository's worktrees, and whether each is behind, merged or going to conflict")
  .option("--all", "list those of every repository")
  .option("--remove-merged", "remove the worktrees whose work is merged")
  .action(action(() => import("./commands/worktrees.ts")));

command("pr", "commit a session's work, push its branch and open a pull request, with gh")
  .argument("<id>", SESSION_ID, nonBlank)
  .option("--title <text>", "the title; by default the agent drafts a title and a body for you to edit", nonBlank)
  .option("--body <text>", "the body")
  .option("--base <branch>", "the branch to merge into; by default the one that the worktree began on", nonBlank)
  .option("--draft", "open it as a draft")
  .option("--yes", "take the agent's draft as it is")
  .addOption(
    new Option("--feedback", "send its failed checks and open comments to the agent instead").conflicts([
      "title",
      "body",
      "base",
      "draft",
    ]),
  )
  .addHelpText("after", "\nIf the branch has an open pull request, new work is committed and pushed to it.")
  .action(action(() => import("./commands/pr.ts")));

command("remove-worktree", "stop a session and delete its worktree; asks if work would be lost")
  .argument("<id>", SESSION_ID, nonBlank)
  .option("--force", "delete the worktree even if it has unmerged work, which is then lost")
  .action(action(() => import("./commands/remove-worktree.ts")));

command("watch", "follow a Claude Code transcript as a read-only session")
  .argument("<file>", "a .jsonl file, usually under ~/.claude/projects", nonBlank)
  .action(action(() => import("./commands/watch.ts")));

command("search", "find text in the prompts, answers and tool output of all sessions")
  .argument("<text...>", "the text to find, ignoring case; put -- first if it starts with a dash")
  .option("--limit <n>", "print at most n matches", counting, 100)
  .action(action(() => import("./commands/search.ts")));

command("bench", "open Neovim beside an agent's own terminal program, in tmux")
  .addArgument(new Argument("[ls]", "list the benches instead").choices(["ls"]))
  .option("-w, --workspace <dir>", "where to work; by default the session's directory, or this one")
  .option(
    "-m, --model-harness <name>",
    "the agent to run: claude, pi, or a harness from the config; by default the first configured",
    nonBlank,
  )
  .option("--name <name>", "the bench's name, by default its directory's; a name that is taken gets a number", nonBlank)
  .option("-s, --session <id>", "resume this session in the agent", nonBlank)
  .option("--watch-only", "open only Neovim, following the session given with -s")
  .option("--no-attach", "create or select the bench without attaching to tmux")
  .action(action(() => import("./commands/bench.ts")));

command("reset-nvim", "replace the Neovim configuration that benches use; your own is never changed")
  .option("--lazy", "base the new configuration on LazyVim")
  .addOption(new Option("--clone", "make the new configuration a copy of your own").conflicts("lazy"))
  .action(action(() => import("./commands/reset-nvim.ts")));

command("desk", "open your sessions in a browser, served from this machine")
  .option("--no-open", "only print the link, which can sign in one browser")
  .option("--port <port>", "the port to listen on; by default the one used last time, or any free port", counting)
  .addOption(new Option("--stop", "stop serving the desk, and sign every browser out").conflicts("port"))
  .action(action(() => import("./commands/desk.ts")));

const hostCommands = program.command("host").description("add, list or remove the other machines on which agents run");

command("add", "check that a machine can be reached and what it lacks, and add it to the config", hostCommands)
  .usage("[options] <name> [destination | -- command...]")
  .argument("<name>", "what to call the machine")
  .argument("[destination...]", "its ssh destination, by default the name; or after --, a command that runs awb there")
  .option("--awb <path>", "where awb is on that machine, if it is not on the PATH", nonBlank)
  .addHelpText(
    "after",
    "\nExamples:\n  awb host add big me@big.example.com\n  awb host add box -- docker exec -i box awb",
  )
  .action(action(() => import("./commands/host-add.ts")));

command("list", "list the hosts, and say why any of them is down", hostCommands)
  .alias("ls")
  .action(action(() => import("./commands/host-list.ts")));

command("remove", "take a host out of the config; its sessions stay there", hostCommands)
  .argument("<name>", "the host's name")
  .action(action(() => import("./commands/host-remove.ts")));

command("status", "tell whether the daemon runs; exits 1 if not").action(action(() => import("./commands/status.ts")));

command("kill-server", "end the daemon and its agents; sessions stay stored").action(
  action(() => import("./commands/kill-server.ts")),
);

command("doctor", "check the required programs, config, models, sandbox, hosts and daemon")
  .option("--pi <command>", "check this pi instead of the usual one")
  .option("--no-connect", "report hosts as they were last seen, without waiting for them")
  .action(action(() => import("./commands/doctor.ts")));

program
  .command("mcp")
  .description("serve the editor and review tools to another agent, as MCP over standard input and output")
  .action(action(() => import("./commands/mcp.ts")));

program
  .command("stdio")
  .description("serve this machine's sessions to another's daemon, which runs this command through ssh")
  .option("--timeout <seconds>", "the time after which that daemon gives up on a silent link", "10")
  .option("--no-start", "end at once if no daemon runs here")
  // A later version may pass more.
  .allowUnknownOption()
  .allowExcessArguments()
  .action(action(() => import("./commands/stdio.ts")));

program
  .command("login")
  .description("sign in to a model provider, through pi")
  .argument("[provider]", "such as anthropic or openai; asked for when left out")
  .option("--api-key", "enter an API key instead of signing in with an account")
  .option("--no-browser", "sign in without opening a browser, as over SSH")
  .action(action(() => import("./commands/login.ts")));

program
  .command("demo")
  .description("try the workbench on a sample project, with a scripted model and no account")
  .action(action(() => import("./commands/demo.ts")));

program
  .command("completion")
  .description("print a script that makes your shell complete awb")
  .addArgument(new Argument("<shell>").choices(["bash", "zsh", "fish"]))
  .action(action(() => import("./commands/completion.ts")));

program
  .command("complete", { hidden: true })
  .argument("[words...]")
  .option("--bash")
  .action(action(() => import("./commands/complete.ts")));
