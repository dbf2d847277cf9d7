// Lists the workbench's slash commands. The daemon recognises them in typed text, and each front end carries them out.
import * as z from "zod";

interface Definition {
  description: string;
  /** How the command's argument is shown in help. Without this, the command takes no argument. */
  argument?: string;
  /** A pattern that the command's argument must match. */
  pattern?: RegExp;
  /** Other names for the same command. */
  aliases?: string[];
}

const LAYOUT = "(layout=)?(buffer|side|float)";
const AGENT = "pi|claude|codex|gemini|opencode";
const TURN = "(turn=)?[1-9]\\d*";
const wordsOf = (...words: string[]) => new RegExp(`^((${words.join("|")})(\\s+|$))*$`);

/** The slash commands, by name. Each takes the same arguments as its Ex command in Neovim. */
export const COMMANDS = {
  abort: { description: "End the running turn" },
  agents: { description: "Show the sessions of all projects", aliases: ["agent-view"] },
  archive: { description: "Hide the session from lists, or bring it back" },
  check: {
    description: "Run the check, or give the session its own",
    argument: "[attempts=N] [command|off]",
  },
  btw: { description: "Ask a side question, which stays out of the conversation", argument: "question" },
  clear: { description: "Stop the idle session, and start another in its place", aliases: ["replace"] },
  compact: { description: "Replace what the model remembers with a summary", argument: "[instructions]" },
  delete: { description: "Erase the session for good, after a question" },
  diff: { description: "Show what the session changed, or one turn", argument: "[turn]", pattern: wordsOf(TURN) },
  fork: { description: "Continue in a copy of the session" },
  handoff: {
    description: "Have another agent or model take over this work",
    argument: "[agent] [model]",
    pattern: /^\S+(\s+\S+)?$/,
  },
  help: { description: "List the commands and keys" },
  isolate: {
    description: "Move the session and its changes into a new worktree",
    argument: "[branch=NAME] [withchanges]",
    pattern: wordsOf("branch=\\S+", "withchanges"),
  },
  jobs: { description: "List the background jobs and ports, with each job's output", aliases: ["ports"] },
  merge: { description: "Merge a worktree into the main checkout, or a remote session into a clone" },
  mode: { description: "Pick one of the agent's own modes, or name one", argument: "[mode]" },
  model: { description: "Pick a model, or name one", argument: "[model]" },
  name: { description: "Name the session", argument: "[name]" },
  new: {
    description: "Start another session",
    argument:
      "[agent=NAME] [worktree] [from=REF] [branch=NAME] [withchanges] [noworktree] [noproject] [host=NAME] [dir=PATH] [nohost]",
    pattern: wordsOf(
      LAYOUT,
      "(agent|from|branch|host|dir)=\\S+",
      AGENT,
      "(no)?worktree",
      "withchanges",
      "no(project|host)",
    ),
  },
  plan: { description: "Have the agent plan, and change nothing until you approve", argument: "[task]" },
  pr: {
    description: "Open a pull request, or fetch its failed checks and comments",
    argument: "[feedback]",
    pattern: wordsOf("feedback"),
  },
  preset: {
    description: "Choose what the agent may do without asking",
    argument: "[read-only|ask|accept-edits|auto]",
    pattern: wordsOf("(preset=)?(read-only|ask|accept-edits|auto)"),
  },
  race: { description: "Give one prompt to several agents, each in a worktree of its own", argument: "[prompt]" },
  races: { description: "Compare the entries of a race, and pick one" },
  resume: { description: "Pick one of this directory's sessions", argument: "[layout]", pattern: wordsOf(LAYOUT) },
  retry: {
    description: "Go on after a failed turn: now, or when its usage limit resets",
    argument: "[wait|cancel]",
    pattern: /^(wait|cancel)$/,
  },
  review: {
    description: "Review the working tree, or another source",
    argument: "[source]",
    pattern: /^(working|staged|branch|pr|commits?|range|patch|git|diff|session|turn|between)\b|^\S+$/,
  },
  rewind: {
    description: "Take the files or the conversation back to before a turn",
    argument: "[turn|undo]",
    pattern: wordsOf(TURN, "undo"),
  },
  session: { description: "Show the session's messages, tokens, cache use, cost and context use" },
  terminal: { description: "Open your own shell and run a command there, as !!command does", argument: "[command]" },
  thinking: { description: "Pick a thinking level, or name one", argument: "[level]" },
  tools: { description: "List the session's MCP servers, skills and commands" },
  tree: { description: "Continue the conversation from any turn, even a rewound one" },
  update: { description: "Bring the main checkout's work into the session's worktree" },
} satisfies Record<string, Definition>;

/** The commands that a front end carries out. `/compact` is a turn, which the daemon runs. */
export const CommandName = z.enum(
  Object.keys(COMMANDS).filter((name) => name !== "compact" && name !== "plan") as Exclude<
    keyof typeof COMMANDS,
    "compact" | "plan"
  >[],
);
export type CommandName = z.infer<typeof CommandName>;

export const SlashCommand = z.object({
  name: z.string(),
  description: z.string(),
  argument: z.string().optional(),
  aliases: z.array(z.string()),
});
export type SlashCommand = z.infer<typeof SlashCommand>;

export function listCommands(): SlashCommand[] {
  return Object.entries<Definition>(COMMANDS).map(([name, { description, argument, aliases = [] }]) => ({
    name,
    description,
    argument,
    aliases,
  }));
}

/** Finds a command by its name or an alias. */
export function findCommand(word: string): (Definition & { name: keyof typeof COMMANDS }) | undefined {
  const found = Object.entries<Definition>(COMMANDS).find(
    ([name, { aliases }]) => name === word || aliases?.includes(word),
  );
  return found && { ...found[1], name: found[0] as keyof typeof COMMANDS };
}
