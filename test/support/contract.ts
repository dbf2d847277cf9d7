// Says how each of the five real agents spells the same steps, and drives one session of any of them.
import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { addAgents, GEMINI_SETTINGS } from "./agents.ts";
import { put } from "./scratch.ts";
import { bash, edit, read, tool } from "./steps.ts";
import { createWorld } from "./world.ts";

const OPTIONS = ["Red", "Green"].map((label) => ({ label, description: `Paint it ${label}` }));
const patch = (body) => tool("apply_patch", `*** Begin Patch\n${body}\n*** End Patch`);
const namespaced = (namespace, name, args = {}) => ({ tools: [{ name, args, namespace }] });

/** Each entry gives the steps that a model would take. One that is absent is something that the agent cannot do. */
export const DIALECTS = {
  pi: {
    edit: (file, from, to) => [read(file), edit(file, from, to)],
    run: (command) => bash(command),
    runWith: (request, command) => bash(command, request),
    read,
    login: ".pi/agent/auth.json",
    runIn: (folder, command) => bash(`cd ${folder} && ${command}`),
    mcp: (name, args) => tool("codemode", { code: `return await tools.mcp__issues__${name}(${JSON.stringify(args)})` }),
    own: (name, args) => tool(name, args),
    plan: (plan) => [tool("propose_plan", { plan })],
    limit: {
      status: 429,
      error: { message: "You exceeded your current quota. It resets in 2h.", code: "insufficient_quota" },
    },
  },
  claude: {
    edit: (file_path, old_string, new_string) => [
      tool("Read", { file_path }),
      tool("Edit", { file_path, old_string, new_string }),
    ],
    write: (file_path, content) => tool("Write", { file_path, content }),
    run: (command) => tool("Bash", { command }),
    read: (file_path) => tool("Read", { file_path }),
    login: ".claude/.credentials.json",
    runIn: (folder, command) => tool("Bash", { command: `cd ${folder} && ${command}` }),
    mcp: (name, args) => tool(`mcp__issues__${name}`, args),
    own: (name, args) => tool(`mcp__agent-workbench__${name}`, args),
    question: (question, multiSelect = false) =>
      tool("AskUserQuestion", { questions: [{ question, header: "Colour", multiSelect, options: OPTIONS }] }),
    plan: (plan) => [tool("ExitPlanMode", { plan })],
    todo: (subject) => tool("TaskCreate", { subject, description: subject }),
    model: "sonnet",
    limit: { status: 429, error: { type: "rate_limit_error" }, headers: { "x-should-retry": "false" } },
  },
  codex: {
    patch,
    edit: (file, from, to) => [patch(`*** Update File: ${file}\n@@\n-${from}\n+${to}`)],
    run: (cmd) => tool("exec_command", { cmd, sandbox_permissions: "require_escalated", justification: "It writes" }),
    runInOwnSandbox: (cmd) => tool("exec_command", { cmd }),
    // For a shell that it does not know, Codex runs /bin/sh.
    runInOtherShell: (cmd) =>
      tool("exec_command", { cmd, shell: "nu", sandbox_permissions: "require_escalated", justification: "It writes" }),
    login: ".codex/.credentials.json",
    runIn: (workdir, cmd) =>
      tool("exec_command", { cmd, workdir, sandbox_permissions: "require_escalated", justification: "It writes" }),
    mcp: (name, args) => namespaced("mcp__issues", name, args),
    own: (name, args) => namespaced("mcp__agent_workbench", name, args),
    question: (question) =>
      tool("request_user_input", { questions: [{ id: "q", header: "Colour", question, options: OPTIONS }] }),
    plan: (plan) => [{ text: `<proposed_plan>\n${plan}\n</proposed_plan>` }],
    todo: (step) => tool("update_plan", { plan: [{ step, status: "pending" }] }),
    model: "gpt-5.6-luna",
    limit: { status: 429, error: { type: "usage_limit_reached", resets_at: Math.floor(Date.now() / 1000) + 7200 } },
  },
  gemini: {
    edit: (file_path, old_string, new_string) => [
      tool("replace", { file_path, old_string, new_string, instruction: "Edit" }),
    ],
    run: (command) => tool("run_shell_command", { command }),
    read: (file_path) => tool("read_file", { file_path }),
    login: ".gemini/oauth_creds.json",
    runIn: (folder, command) => tool("run_shell_command", { command: `cd ${folder} && ${command}` }),
    mcp: (name, args) => tool(`mcp_issues_${name}`, args),
    own: (name, args) => tool(`mcp_agent-workbench_${name}`, args),
    plan: (content) => [
      tool("write_file", { file_path: "p.md", content }),
      tool("exit_plan_mode", { plan_filename: "p.md" }),
    ],
    model: "gemini-2.5-pro",
    limit: {
      status: 429,
      error: {
        code: 429,
        details: [{ "@type": "type.googleapis.com/google.rpc.QuotaFailure", violations: [{ quotaId: "PerDay" }] }],
      },
    },
  },
  opencode: {
    edit: (filePath, oldString, newString) => [
      tool("read", { filePath }),
      tool("edit", { filePath, oldString, newString }),
    ],
    write: (filePath, content) => tool("write", { filePath, content }),
    run: (command) => tool("bash", { command, description: "A command" }),
    read: (filePath) => tool("read", { filePath }),
    login: ".local/share/opencode/mcp-auth.json",
    runIn: (workdir, command) => tool("bash", { command, workdir, description: "A command" }),
    mcp: (name, args) => tool(`issues_${name}`, args),
    own: (name, args) => tool(`agent-workbench_${name}`, args),
    plan: (plan) => [tool("agent-workbench_propose_plan", { plan })],
    todo: (content) => tool("todowrite", { todos: [{ content, status: "pending", priority: "high" }] }),
    model: "scripted/two",
    limit: { status: 402, error: { message: "You exceeded your current quota. It resets in 2h." } },
  },
};

/** A world in which every agent has the user's own MCP server `issues`, set up in that agent's own settings. */
export async function createAgentWorld() {
  const world = addAgents(await createWorld({ pi: "real" }));
  const log = put(join(world.root, "issues.log"), "");
  const server = { command: process.execPath, args: [join(import.meta.dirname, "issues-server.mjs"), log] };
  const mcpServers = { issues: server };
  const claudeFile = join(world.home, ".claude.json");
  put(claudeFile, JSON.stringify({ ...JSON.parse(readFileSync(claudeFile, "utf8")), mcpServers }));
  put(join(world.home, ".pi/agent/mcp.json"), JSON.stringify({ mcpServers }));
  put(join(world.home, ".gemini/settings.json"), JSON.stringify({ ...GEMINI_SETTINGS, mcpServers }));
  const toml = `[mcp_servers.issues]\ncommand = ${JSON.stringify(server.command)}\nargs = ${JSON.stringify(server.args)}\n`;
  appendFileSync(join(world.home, ".codex/config.toml"), toml);
  const opencode = (more) => {
    const mcp = { issues: { type: "local", command: [server.command, ...server.args] } };
    put(join(world.home, ".config/opencode/opencode.json"), JSON.stringify({ mcp, ...more }));
  };
  opencode();
  await world.sh("git init -q");
  return Object.assign(world, { opencode, mcpCalls: () => readFileSync(log, "utf8") });
}

/** Drives a new session, or the one with this id. Each step resolves with the pending request, or else how the turn ended. */
export async function drive(world, agent, id) {
  const daemon = await world.connect();
  const { launch } = world;
  const session = id ?? (await daemon.call("sessions.create", { cwd: world.project, agent })).id;
  const call = (method, params) => daemon.call(method, { session, launch, ...params });
  let turns = 0;
  async function settled() {
    const info = await daemon.until(async () => {
      const now = await call("sessions.get");
      return now.status !== "working" && now;
    });
    return (await call("requests.list")).find((request) => request.session === session) ?? info.lastTurn;
  }
  function start(steps, more, words = "") {
    const name = `${session.slice(0, 4)}-${++turns}`;
    world.script(name, steps);
    return call("sessions.prompt", { text: `play:${name} ${words}`.trim(), ...more });
  }
  const blocks = async () => (await call("sessions.blocks")).blocks;
  return {
    session,
    daemon,
    call,
    start,
    settled,
    blocks,
    turn: (steps, more, words) => start(steps, more, words).then(settled),
    answer: ({ id: request }, answer) => call("requests.answer", { request, allow: true, ...answer }).then(settled),
    last: async (kind) => (await blocks()).findLast((block) => block.kind === kind),
  };
}
