// The habits of the Gemini CLI. It sends no arguments, so a call is known by its id, its title and its description.
import { readFileSync } from "node:fs";
import { glob, readFile, rm } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { orNothing } from "../../../platform/disk.ts";
import { type Adapter, type CallFacts, type RawCall, textAt } from "../adapter.ts";
import { geminiShell } from "./gemini-shell.ts";

/** Matches a command's description, in which only the folder's own bracket and a last `[background]` may close one. */
const FOLDER = /^\[(?:in |current working directory )([^\]]*)\][^\]]*?( \[background\])?$/s;

export const gemini: Adapter = {
  entry: {
    command: "gemini",
    args: ["--acp"],
    mode: "default",
    settings: [".gemini"],
    install: "npm install -g @google/gemini-cli",
    login: "gemini",
  },
  shell: geminiShell,
  // `gemini --delete-session` is not used, because it reads an id that it cannot find as the number of another session.
  async deleteSaved(conversation, { env }) {
    const projects = join(env.GEMINI_CLI_HOME ?? env.HOME ?? homedir(), ".gemini/tmp");
    for await (const name of glob(`*/chats/session-*-${conversation.slice(0, 8)}.json*`, { cwd: projects })) {
      const file = join(projects, name);
      if (/"sessionId": ?"([^"]*)"/.exec(await readFile(file, "utf8"))?.[1] === conversation) await rm(file);
    }
  },
  hidesExitCodes: true,
  listsNoSessions: true,
  asksAboutPlans: true,

  readCall(call) {
    const { id, kind, title, meta, firstText } = call;
    // An id is the tool's name, two underscores, and the model's own id for the call.
    const [, name] = /^(\w+?)__/.exec(id) ?? [];
    const [server, tool] = ["server_name", "tool_name"].map((key) => textAt(meta, "gemini-cli", "mcp", key));
    const input = { call: title, description: firstText };
    if (server && tool) return { mcp: { server, tool }, input };
    if (name === "exit_plan_mode") {
      const file = title.replace(/^Requesting plan approval for: /, "");
      return { plan: () => orNothing(() => readFileSync(file, "utf8")) };
    }
    return kind === "execute" && name === "run_shell_command" ? { name, ...commandOf(call) } : { name, input };
  },

  readUpdate(update) {
    const [, mode] = /^\[MODE_UPDATE\] (\w+)$/.exec(textAt(update, "content", "text") ?? "") ?? [];
    return mode && update.sessionUpdate === "agent_message_chunk" ? { type: "mode", mode } : undefined;
  },
};

function commandOf({ title: command, firstText = "" }: RawCall): CallFacts {
  const [, cwd, background] = FOLDER.exec(firstText) ?? [];
  const doubts = cwd === undefined ? ["We cannot tell in which folder it runs."] : [];
  return { command, cwd, doubts, runsInBackground: Boolean(background), input: { command, description: firstText } };
}
