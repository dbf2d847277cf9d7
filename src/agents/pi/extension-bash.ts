// Runs inside pi, and replaces its bash tool with one that runs each command in the sandbox that the daemon gives it.
import { randomUUID } from "node:crypto";
import { StringDecoder } from "node:string_decoder";
import {
  type BashOperations,
  createBashToolDefinition,
  createLocalBashOperations,
  type ExtensionAPI,
  ExtensionRunner,
  getShellConfig,
} from "@earendil-works/pi-coding-agent";
import { endProcessesOf } from "../../platform/end-processes.ts";
import { shellQuoted } from "../../platform/quoting.ts";
import { MAX_OUTPUT_CHARACTERS } from "../../protocol/limits.ts";
import { hintFor, sandboxDescription } from "../../sandbox/hints.ts";
import { askDaemon, expand, resourcesOf } from "./extension-channel.ts";

const SANDBOX_PARAMETERS = {
  network: {
    type: "boolean",
    description: "Ask for the user's whole network, with their loopback and all their credentials",
  },
  writable: {
    type: "array",
    items: { type: "string" },
    description: "Ask to write in these paths too, such as .git",
  },
  credentials: {
    type: "array",
    items: { type: "string" },
    description:
      "Ask for hidden credentials: ssh-agent, ssh, gpg, git, npm, cargo, python, aws and so on, or a variable",
  },
  unsandboxed: { type: "boolean", description: "Ask to run outside the sandbox. A last resort, as for docker" },
};

const CALL_VARIABLE = "AWB_CALL";

function shellPathOf(pi: ExtensionAPI, cwd: string): string | undefined {
  const { shellPath } = pi.getSettings();
  return shellPath?.startsWith("~") ? expand(cwd, shellPath) : shellPath;
}

/**
 * Runs the user's own `!command` outside the observer's filter, so it keeps its rights and its changes stay the user's.
 * A `user_bash` handler of ours would come first and hide every other extension's, so this wraps pi's dispatch instead.
 */
export function runUserCommandsUnobserved(pi: ExtensionAPI, cwd: string): void {
  const unobserved = process.env.AWB_UNOBSERVED;
  if (!unobserved) return;
  const shellPath = shellPathOf(pi, cwd);
  const local = createLocalBashOperations({ shellPath });
  const exec: typeof local.exec = (command, ...rest) => {
    const { shell, args } = getShellConfig(shellPath);
    return local.exec(`exec ${shellQuoted([unobserved, shell, ...args, command])}`, ...rest);
  };
  const { emitUserBash } = ExtensionRunner.prototype;
  ExtensionRunner.prototype.emitUserBash = async function (event) {
    return (await emitUserBash.call(this, event)) ?? { operations: { exec } };
  };
}

/** Returns operations that also collect a command's output, and a function that takes what has come since it was last called. */
function collecting({ exec }: BashOperations): [operations: BashOperations, takePrinted: () => string] {
  const decoder = new StringDecoder();
  let [untaken, total] = ["", 0];
  function collect(data: Buffer): void {
    const text = total > MAX_OUTPUT_CHARACTERS ? "" : decoder.write(data);
    untaken += text;
    total += text.length;
  }
  const operations: BashOperations = {
    exec: (command, cwd, options) =>
      exec(command, cwd, {
        ...options,
        onData(data) {
          collect(data);
          options.onData(data);
        },
      }),
  };
  function takePrinted(): string {
    const taken = untaken;
    untaken = "";
    return taken;
  }
  return [operations, takePrinted];
}

/**
 * Replaces pi's `bash`, unless another extension already has. Commands run one at a time, so that each change can be
 * attributed to one of them.
 */
export function registerSandboxedBash(pi: ExtensionAPI, cwd: string, remarks: Map<string, string>): void {
  if (pi.getAllTools().find(({ name }) => name === "bash")?.sourceInfo.source !== "builtin") return;
  const [commandPrefix, shellPath] = [pi.getSettings().shellCommandPrefix, shellPathOf(pi, cwd)];
  const plain = createBashToolDefinition(cwd, { commandPrefix, shellPath });

  pi.registerTool({
    ...plain,
    description: `${plain.description} ${sandboxDescription(process.platform)}`,
    parameters: { ...plain.parameters, properties: { ...plain.parameters.properties, ...SANDBOX_PARAMETERS } },
    executionMode: "sequential",
    async execute(call, input, signal, onUpdate, ctx) {
      // Consent is asked here because other extensions may still change the command after `tool_call`.
      const question = { ask: "permit", call, name: "bash", input, isOwn: true, resources: resourcesOf(pi) } as const;
      const { wrapper, limits, message } = await askDaemon(ctx, question);
      const { shell, args } = getShellConfig(shellPath);
      const mark = randomUUID();
      const [operations, takePrinted] = collecting(createLocalBashOperations({ shellPath }));
      const report: typeof onUpdate = (update) =>
        onUpdate?.({ ...update, details: Object.assign({ printed: takePrinted() }, update.details) });
      const tool = createBashToolDefinition(cwd, {
        operations,
        commandPrefix,
        shellPath,
        spawnHook: (spawn) => ({
          ...spawn,
          env: { ...spawn.env, [CALL_VARIABLE]: mark },
          command: wrapper ? `exec ${shellQuoted([...wrapper, shell, ...args, spawn.command])}` : spawn.command,
        }),
      });
      if (message) remarks.set(call, message);
      // On an abort we end the command ourselves. pi would kill it outright, and leave git's lock file behind.
      const killing = new AbortController();
      let ending: Promise<void> | undefined;
      const end = () => {
        ending = endProcessesOf(mark, CALL_VARIABLE).then(() => killing.abort());
      };
      signal?.throwIfAborted();
      signal?.addEventListener("abort", end);
      const result = await tool.execute(call, input, killing.signal, report, ctx).finally(async () => {
        signal?.removeEventListener("abort", end);
        await ending;
        // A proxy's refusal of an HTTPS connection shows only as a status code, so the reason is fetched from the daemon.
        const news = await askDaemon(ctx, { ask: "networkNews" }).catch(() => undefined);
        if (news?.message) remarks.set(call, [message, news.message].filter(Boolean).join("\n"));
      });
      const output = result.content.map((part) => (part.type === "text" ? part.text : "")).join("\n");
      const hint = limits && hintFor({ output, failed: Boolean(result.isError) }, limits);
      if (!hint) return result;
      ctx.ui.notify(hint.forUser, "warning");
      return { ...result, content: [...result.content, { type: "text", text: hint.forModel }] };
    },
  });
}
