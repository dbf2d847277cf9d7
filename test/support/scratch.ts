// A throw-away HOME and project, with pi pointed at a scripted model. Children get nothing of ours but PATH.
import { execFile } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { stopDaemon } from "../../src/cli/client/connect.ts";
import { type ChatMessage, type Step, startScriptedModel, textOf } from "../../src/cli/demo/scripted-model.ts";
import { removeFolder } from "../../src/platform/disk.ts";

export const ROOT = resolve(import.meta.dirname, "../..");
export const AWB = join(ROOT, "bin/awb");

/** The oldest Node and Neovim that we support. */
export const OLDEST = join(ROOT, ".tools/oldest/bin");

export interface Ran {
  code: number;
  stdout: string;
  stderr: string;
}

/** A function chooses the steps anew for each request, given the model that was asked and the number of the step. */
type Script = Step[] | ((model: string, step: number) => Step[]);

export type Scratch = Awaited<ReturnType<typeof createScratch>>;

export function put(path: string, content: string | Buffer): string {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

/** `runAwb` runs the commands of `awb` and `json` in place of a new process for each. */
export async function createScratch(runAwb?: (args: string[], cwd: string, env: object) => Promise<Ran>) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "awb-test-")));
  const [home, project] = [join(root, "home"), join(root, "project")];
  mkdirSync(project);
  const state = join(home, ".local/state/agent-workbench");
  const env: Record<string, string> = {
    PATH: [
      join(ROOT, "test/support/bin"),
      join(ROOT, ".tools/bin"),
      join(ROOT, "node_modules/.bin"),
      process.env.PATH,
    ].join(":"),
    HOME: home,
    LANG: "C.UTF-8",
    TERM: "xterm-256color",
    PI_OFFLINE: "1",
    GH_TELEMETRY: "false",
    GH_NO_UPDATE_NOTIFIER: "1",
    ...JSON.parse(process.env.AWB_TEST_NODE_SETTINGS ?? '{ "NODE_OPTIONS": "" }'),
  };

  // A prompt that is NAME, or has `play:NAME`, gets that script's steps, one for each request of the turn. Any other gets "ok".
  const scripts = new Map<string, Script>();
  const modelCalls: ChatMessage[][] = [];
  const calls = new EventEmitter();
  const model = await startScriptedModel((messages, hasTools, modelName = "") => {
    const stepOf = (name: string, index: number) => {
      const script = scripts.get(name);
      return (typeof script === "function" ? script(modelName, index) : script)?.[index];
    };
    if (!hasTools && env.ANTHROPIC_BASE_URL) return stepOf("side request", 0) ?? { text: "A title" };
    modelCalls.push(messages);
    calls.emit("call");
    // A briefing follows its prompt as a second message of the user's.
    const ownWords = (message: ChatMessage) =>
      textOf(message).replace(/\s*<(handover|unfinished_turn|earlier_turns)>.*<\/\1>/s, "");
    const isPrompt = (message: ChatMessage) =>
      message.role === "user" &&
      (/play:/.test(ownWords(message)) ||
        !/Read them again|run it again if|wants a plan|"tool_result"|"<handover>/.test(JSON.stringify(message)));
    const turn = messages.slice(messages.findLastIndex(isPrompt));
    const prompt = turn[0] ? ownWords(turn[0]) : "";
    const name = /^.*play:([\w-]+)/s.exec(prompt)?.[1] ?? prompt;
    return stepOf(name, turn.filter(({ role }) => role === "assistant").length) ?? { text: "ok" };
  });
  model.configurePi(join(home, ".pi/agent"));

  function exec(command: string, args: string[], options: { cwd?: string; env?: object } = {}): Promise<Ran> {
    return new Promise((done) => {
      const settings = { cwd: options.cwd ?? project, env: { ...env, ...options.env }, maxBuffer: 2 ** 28 };
      execFile(command, args, settings, (error, stdout, stderr) =>
        done({ code: Number(error?.code ?? 0), stdout, stderr }),
      );
    });
  }
  const awb = (...args: string[]) => runAwb?.(args, project, env) ?? exec(AWB, args);

  return {
    root,
    home,
    project,
    state,
    env,
    modelCalls,
    modelUrl: model.url,
    exec,
    awb,
    json: async (...args: string[]) => JSON.parse((await awb(...args, "--json")).stdout),
    script: (name: string, steps: Script) => void scripts.set(name, steps),
    write: (name: string, content: string | Buffer) => put(resolve(project, name), content),
    read: (name: string, encoding: BufferEncoding = "utf8") => readFileSync(resolve(project, name), encoding),
    config: (content: string) => put(join(home, ".config/agent-workbench/config.json"), content),
    /** Everything that the model was sent in its latest request. */
    modelSaw: () => (modelCalls.at(-1) ?? []).map(textOf).join("\n"),
    async modelCalled(times: number) {
      while (modelCalls.length < times) await once(calls, "call");
    },
    async remove() {
      await stopDaemon(join(state, "daemon.json")).catch(() => {});
      model.close();
      removeFolder(root);
    },
  };
}
