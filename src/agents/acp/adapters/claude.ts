// The habits of Claude, as claude-agent-acp presents it.
import { type Adapter, at, forkAtMessage, listAt, textAt } from "../adapter.ts";
import { claudeShell } from "./claude-shell.ts";

const MCP_TOOL = /^mcp__(.+?)__(.+)$/;

export const claude: Adapter = {
  entry: {
    command: "claude-agent-acp",
    mode: "default",
    settings: [".claude/settings.json", ".claude/settings.local.json", ".claude/agents", ".mcp.json"],
    install: "npm install -g @agentclientprotocol/claude-agent-acp",
    login: "claude /login",
  },
  env: (env) => ({
    // Otherwise a `cd` would last, and no request says in which folder the next command runs.
    CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR: "1",
    CLAUDE_CODE_ENABLE_TODO_TOOLS: env.CLAUDE_CODE_ENABLE_TODO_TOOLS ?? "1",
  }),
  shell: claudeShell,
  sessionMeta: ({ settings }, ephemeral) => ({
    claudeCode: {
      emitRawSDKMessages: [
        ...["init", "api_retry", "session_state_changed"].map((subtype) => ({ type: "system", subtype })),
        { type: "rate_limit_event" },
      ],
      options: {
        ...(ephemeral && { persistSession: false }),
        // Each suggestion would cost a request to the model, and we do not show them.
        promptSuggestions: false,
        // Otherwise Claude's own classifier would approve commands while it plans, and they would never reach us.
        settings: { useAutoModeDuringPlan: false, ...settings },
      },
    },
  }),
  steers: true,
  goesOnAfterRefusal: true,
  deletesLineEnd: true,
  asksAboutPlans: true,
  resumesElsewhere: true,
  forkMeta: forkAtMessage,
  harmlessArguments: [
    "run_in_background",
    "pages",
    "glob",
    "type",
    "output_mode",
    "head_limit",
    "-n",
    "-i",
    "-A",
    "-B",
    "-C",
  ],

  readCall({ name, input }) {
    if (name === "ExitPlanMode") return { plan: () => textAt(input, "plan") };
    const [, server, tool] = MCP_TOOL.exec(name) ?? [];
    if (server && tool) return { mcp: { server, tool } };
    const [runsInBackground, unsandboxed] = [input.run_in_background, input.dangerouslyDisableSandbox].map(Boolean);
    return { cwd: null, runsInBackground, unsandboxed };
  },

  readNotification(method, { message }) {
    if (textAt(message, "type") === "rate_limit_event") {
      const { status, resetsAt } = Object(at(message, "rate_limit_info"));
      return { type: "limit", resetsAt: (status === "rejected" && Number(resetsAt) * 1000) || undefined };
    }
    const subtype = method === "_claude/sdkMessage" && textAt(message, "subtype");
    if (subtype === "session_state_changed") return { type: "busy", isBusy: at(message, "state") !== "idle" };
    if (subtype === "api_retry") {
      const cause = at(message, "error_status") ?? "no connection";
      const text = `The model's request failed (${cause}). Retry ${at(message, "attempt")} of ${at(message, "max_retries")}.`;
      return { type: "warning", text };
    }
    if (subtype !== "init") return undefined;
    const tools = listAt(message, "tools").map((tool) => MCP_TOOL.exec(String(tool)) ?? []);
    const servers = listAt(message, "mcp_servers").map((server) => {
      const name = String(at(server, "name"));
      const own = tools.filter(([, of]) => of === name).map(([, , tool]) => String(tool));
      return { name, status: textAt(server, "status"), tools: own };
    });
    return { type: "inventory", servers, skills: listAt(message, "skills").map(String) };
  },

  readError({ errorKind }) {
    if (errorKind === "rate_limit" || errorKind === "billing_error") return "usage-limit";
    return errorKind === "authentication_failed" ? "sign-in" : undefined;
  },
};
