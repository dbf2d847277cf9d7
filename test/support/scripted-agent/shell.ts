// The scripted agent's only process: a shell that the host launches, so that its commands are observed or inferred.
import { randomUUID } from "node:crypto";
import type { AgentHost } from "../../../src/agents/agent.ts";
import type { AgentProcess, ProcessOptions } from "../../../src/agents/process.ts";
import { endProcessesOf } from "../../../src/platform/end-processes.ts";
import { shellQuoted } from "../../../src/platform/quoting.ts";

const CALL_VARIABLE = "AWB_CALL";

export interface Ran {
  output: string;
  exitCode: number;
}

interface RunOptions {
  signal: AbortSignal;
  /** Receives all the output so far, each time it grows. */
  onOutput(text: string): void;
}

export class Shell {
  readonly ready: Promise<AgentProcess>;
  #isClosing = false;

  constructor(host: AgentHost, options: ProcessOptions) {
    this.ready = host.launch(["/bin/sh"], options).then((child) => {
      child.stdin.on("error", () => {});
      child.stdout.setEncoding("utf8").resume();
      child.stderr.resume();
      void child.ended.then((how) => this.#isClosing || host.died(`pi ${how}`));
      return child;
    });
  }

  /** `wrapper` holds the words that start the command's sandbox. */
  run(wrapper: string[], command: string, options: RunOptions): Promise<Ran> {
    return this.#run(shellQuoted([...wrapper, "bash", "-c", command]), options);
  }

  /** Runs a command outside the observer's filter, so that its changes stay the user's. */
  runAsUser(command: string, options: RunOptions): Promise<Ran> {
    return this.#run(`\${AWB_UNOBSERVED:+"$AWB_UNOBSERVED"} ${shellQuoted(["bash", "-c", command])}`, options);
  }

  async close(): Promise<void> {
    this.#isClosing = true;
    const child = await this.ready.catch(() => undefined);
    child?.stdin.end();
    child?.kill("SIGTERM");
    await child?.ended;
  }

  async #run(line: string, { signal, onOutput }: RunOptions): Promise<Ran> {
    const child = await this.ready;
    const mark = randomUUID();
    const lastLine = new RegExp(`${mark} (\\d+)\n`);
    const done = Promise.withResolvers<Ran>();
    let output = "";
    function hear(text: string): void {
      output += text;
      const last = lastLine.exec(output);
      if (last) done.resolve({ output: output.slice(0, last.index), exitCode: Number(last[1]) });
      else onOutput(output);
    }
    const end = () => void endProcessesOf(mark, CALL_VARIABLE);
    child.stdout.on("data", hear);
    signal.addEventListener("abort", end);
    child.stdin.write(`(${CALL_VARIABLE}=${mark} exec ${line} </dev/null 2>&1); echo "${mark} $?"\n`);
    const ran = await Promise.race([done.promise, child.ended.then(() => ({ output, exitCode: 1 }))]);
    child.stdout.off("data", hear);
    signal.removeEventListener("abort", end);
    return ran;
  }
}
