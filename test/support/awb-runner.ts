// Runs `awb` commands in processes that stay, since starting Node costs many times more than a command does.
import { type ChildProcess, fork } from "node:child_process";
import { join } from "node:path";
import type { Ran } from "./scratch.ts";

const PROGRAM = join(import.meta.dirname, "awb-runner-process.mjs");
const idle: ChildProcess[] = [];

function startRunner() {
  const env = JSON.parse(process.env.AWB_TEST_NODE_SETTINGS);
  const runner = fork(PROGRAM, { env, execArgv: [], stdio: ["ignore", "ignore", "inherit", "ipc"] });
  runner.unref();
  runner.channel.unref();
  return runner;
}

/** Each process runs one command at a time, with that command's real environment and directory. */
export function runAwb(args: string[], cwd: string, env: object): Promise<Ran> {
  const runner = idle.pop() ?? startRunner();
  return new Promise((resolve, reject) => {
    const died = () => reject(new Error(`The process that ran "awb ${args.join(" ")}" ended.`));
    runner.once("exit", died).once("message", (ran) => {
      idle.push(runner.off("exit", died));
      resolve(ran);
    });
    runner.send({ args, cwd, env });
  });
}
