// Runs inside opencode, and makes it ask before every tool that is not known to be harmless. It only ever tightens the
// user's own rules. opencode applies the last rule that matches, so the order of the keys matters throughout.
// It also gives opencode a stand-in for its shell, through which its commands are sandboxed.
import { realpathSync } from "node:fs";
import { basename, resolve } from "node:path";
import which from "which";
import { orNothing } from "../../../platform/disk.ts";
import { isInside } from "../../../platform/paths.ts";
import { writeStandIn } from "../shell/scripts.ts";

type Action = "allow" | "ask" | "deny";
type Rules = Record<string, Action | Record<string, Action>>;

interface Config {
  shell?: string;
  permission?: Rules | Action;
  agent?: Record<string, { permission?: Rules | Action }>;
  mcp?: Record<string, unknown>;
}

/** These are opencode's own defaults for the tools that change nothing. */
const HARMLESS: Rules = {
  read: { "*": "allow", "*.env": "ask", "*.env.*": "ask", "*.env.example": "allow" },
  ...Object.fromEntries(["grep", "glob", "list", "lsp", "skill", "todowrite"].map((tool) => [tool, "allow"])),
};

/** What a subagent or these tools ask never reaches an ACP client, so they would wait for ever. */
const UNREACHABLE: Rules = { task: "deny", question: "deny", plan_enter: "deny", plan_exit: "deny" };

/** Returns `first`, then the user's rules with every allowance of an acting tool made a question, then our denials. */
function tightened(first: Rules, permission: Rules | Action = {}): Rules {
  const asking = (action: Action): Action => (action === "allow" ? "ask" : action);
  const own = Object.entries(typeof permission === "string" ? { "*": permission } : permission).map(([tool, rule]) => {
    if (Object.hasOwn(HARMLESS, tool)) return [tool, rule] as const;
    const patterns = Object.entries(typeof rule === "string" ? { "*": rule } : rule);
    return [tool, Object.fromEntries(patterns.map(([pattern, action]) => [pattern, asking(action)]))] as const;
  });
  const entries = [...Object.entries(first), ...own, ...Object.entries(UNREACHABLE)];
  // An object keeps a key where it first appeared, so each key is kept at its last place only.
  return Object.fromEntries(
    entries.filter(([tool], index) => entries.findLastIndex(([each]) => each === tool) === index),
  );
}

/** Returns the shell that opencode would choose. It passes over those whose syntax models do not write. */
function shellOf({ shell = process.env.SHELL }: Config): string {
  const chosen = shell && !["fish", "nu"].includes(basename(shell)) ? [shell] : [];
  const candidates = [...chosen, process.platform === "darwin" ? "/bin/zsh" : "bash"];
  return candidates.map((name) => which.sync(name, { nothrow: true })).find(Boolean) ?? "/bin/sh";
}

export const AgentWorkbench = async ({ directory }: { directory: string }) => ({
  /** opencode asks about a path outside the project only by its name, so a link to such a path is resolved for it. */
  async "tool.execute.before"({ tool }: { tool: string }, { args }: { args: Record<string, unknown> }): Promise<void> {
    for (const key of Object.hasOwn(HARMLESS, tool) ? ["filePath", "path"] : []) {
      const real = orNothing(() => realpathSync(resolve(directory, args[key] as string)));
      if (real && !isInside(realpathSync(directory), real)) args[key] = real;
    }
  },

  async config(config: Config): Promise<void> {
    // The key `**` matches what `*` does, and cannot collide with a `*` of the user's.
    config.permission = tightened({ "**": "ask", ...HARMLESS }, config.permission);
    const agents = { plan: {}, ...config.agent };
    for (const [name, agent] of Object.entries<{ permission?: Rules | Action }>(agents))
      agent.permission = tightened(name === "plan" ? { edit: "deny" } : {}, agent.permission);
    config.agent = agents;
    const folder = process.env.AWB_SHELL_FOLDER;
    if (folder && !config.shell?.startsWith(folder)) config.shell = writeStandIn(folder, shellOf(config));
    const params = { servers: Object.keys(config.mcp ?? {}) };
    process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", method: "_agent-workbench/plugin", params })}\n`);
  },
});
