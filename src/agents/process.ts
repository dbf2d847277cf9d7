// Describes an agent's operating-system process, whether the daemon started it or an observer did.
import { spawn } from "node:child_process";
import type { Readable, Writable } from "node:stream";

export interface ProcessOptions {
  cwd: string;
  env: NodeJS.ProcessEnv;
}

export interface LaunchOptions extends ProcessOptions {
  /** Returns the standby that could become this process, given the environment that it is to have in the end. */
  standby?(env: NodeJS.ProcessEnv): Standby | undefined;
}

/** A way to start an agent's program before a session needs it. The program loads, does nothing else, and waits. */
export interface Standby {
  words: [string, ...string[]];
  env: NodeJS.ProcessEnv;
  /** Turns a process that was started with these words and variables into the agent. Returns false if it could not. */
  assign(waiting: AgentProcess): boolean;
}

export interface AgentProcess {
  pid: number | undefined;
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  /** Sends a signal, unless the process has already ended. */
  kill(signal: NodeJS.Signals): void;
  /** Resolves with words that follow the agent's name, such as `exited with code 1`. */
  ended: Promise<string>;
}

export function describeExit(code: number | null, signal: string | null): string {
  return signal ? `was killed by ${signal}` : `exited with code ${code}`;
}

/** Starts a program as a child of the daemon, with no observer. */
export function spawnDirectly([command, ...args]: [string, ...string[]], options: ProcessOptions): AgentProcess {
  const child = spawn(command, args, options);
  const ended = new Promise<string>((resolve) => {
    child.on("error", ({ message }) => resolve(`could not be started (${message})`));
    child.on("exit", (code, signal) => resolve(describeExit(code, signal)));
  });
  const { pid, stdin, stdout, stderr } = child;
  return { pid, stdin, stdout, stderr, ended, kill: (signal) => void child.kill(signal) };
}
