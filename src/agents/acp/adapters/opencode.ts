// The habits of opencode. It asks about nothing by default, so it is started with our plugin, which makes it ask.
import { execFile } from "node:child_process";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { runtimeFile } from "../../../platform/install.ts";
import { shellQuoted } from "../../../platform/quoting.ts";
import { Todo } from "../../../protocol/blocks.ts";
import { TOOL_SERVER_NAME } from "../../../protocol/tools.ts";
import { type Adapter, at, listAt, textAt } from "../adapter.ts";

const DELETE_LIMIT_MS = 60_000;

export const opencode: Adapter = {
  entry: {
    command: "opencode",
    args: ["acp"],
    settings: ["opencode.json", "opencode.jsonc", ".opencode"],
    install: "npm install -g opencode-ai",
    login: "opencode auth login",
  },
  env(env) {
    const config = JSON.parse(env.OPENCODE_CONFIG_CONTENT || "{}");
    const plugin = [...(config.plugin ?? []), pathToFileURL(runtimeFile("opencode-plugin.js")).href];
    return { OPENCODE_CONFIG_CONTENT: JSON.stringify({ ...config, plugin }) };
  },
  shell: {
    // The plugin writes the stand-in, since only it knows which shell opencode's settings name.
    install: ({ folder }) => ({ env: { AWB_SHELL_FOLDER: folder } }),
    read: (words) => ({ command: words[1] === "-c" ? (words[2] ?? "") : shellQuoted(words), words }),
  },
  async deleteSaved(conversation, { program, cwd, env }) {
    await promisify(execFile)(program, ["session", "delete", conversation], { cwd, env, timeout: DELETE_LIMIT_MS });
  },
  needsPlugin: true,
  asksBeforeArguments: true,
  asksTwice: true,
  harmlessArguments: ["directories", "patterns", "parentDir", "diff", "patchText", "files", "include"],

  readCall({ name, kind, input, output, diffs }, servers) {
    const [path, oldText, newText] = ["filePath", "oldString", "newString"].map((key) => textAt(input, key));
    // opencode sends no diff for a file whose line ends are mixed.
    if (kind === "edit" && diffs.length === 0 && path && oldText && newText !== undefined)
      return { edits: [{ path, oldText, newText, everywhere: input.replaceAll === true }] };
    if (kind === "execute") {
      const exitCode = at(output, "metadata", "exit");
      return { cwd: textAt(input, "workdir") ?? null, exitCode: typeof exitCode === "number" ? exitCode : undefined };
    }
    if (name === "apply_patch") {
      // A patch's `filepath` is only a label, which joins the names of its files with commas.
      const paths = listAt(input, "files").flatMap((file) =>
        ["filePath", "movePath"].flatMap((key) => textAt(file, key) ?? []),
      );
      return paths.length > 0 ? { paths } : {};
    }
    if (name === "todowrite") {
      const items = listAt(input, "todos").map((todo) => ({ text: at(todo, "content"), status: at(todo, "status") }));
      return { todos: items.flatMap((item) => Todo.safeParse(item).data ?? []) };
    }
    // An MCP tool is named after its server, with an underscore between them.
    const [server] = [...servers, TOOL_SERVER_NAME]
      .filter((each) => name.startsWith(`${each}_`))
      .sort((a, b) => b.length - a.length);
    return server ? { mcp: { server, tool: name.slice(server.length + 1) } } : {};
  },

  // For a file outside the project, opencode first asks about the folder, and then about the edit with its diff.
  isPreliminary: (call, kind) => kind === "edit" && call.kind === "other",

  readNotification(method, params) {
    const servers = listAt(params, "servers").map((name) => ({ name: String(name) }));
    return method === "_agent-workbench/plugin" ? { type: "inventory", servers } : undefined;
  },

  readError: ({ errorName }) => (errorName === "ProviderAuthError" ? "sign-in" : undefined),
};
