// Runs as a process that holds one PTY and relays it: output on stdout, all else as messages. node-pty lets every later
// child inherit the PTY, so from inside the daemon a sandboxed command could type into it.
import { spawnSync } from "node:child_process";
import { closeSync, constants, openSync } from "node:fs";
import { type IPty, spawn } from "@lydell/node-pty";
import type { HostMessage, Modes, Program } from "./pty.ts";

const HANG_UP_GRACE_MS = 2000;

let pty: (IPty & { ptsName?: string }) | undefined;

function start({ file, args, cwd, env, size }: Program): void {
  pty = spawn(file, args, { name: env.TERM, cwd, env, cols: size.columns, rows: size.rows });
  pty.onData((data) => process.stdout.write(data) || pty?.pause());
  process.stdout.on("drain", () => pty?.resume());
  pty.onExit(({ exitCode, signal }) => process.stdout.write("", () => process.exit(signal ? 128 + signal : exitCode)));
}

function modes(): Modes {
  const device = openSync(pty?.ptsName ?? "", constants.O_RDONLY | constants.O_NOCTTY | constants.O_NONBLOCK);
  const flags = spawnSync("/bin/stty", ["-a"], { stdio: [device, "pipe", "ignore"], encoding: "utf8" }).stdout;
  closeSync(device);
  return { echo: !/\s-echo\s/.test(flags), canonical: !/\s-icanon\s/.test(flags) };
}

function hangUp(): void {
  if (!pty) process.exit(0);
  pty.kill("SIGHUP");
  setTimeout(() => pty?.kill("SIGKILL"), HANG_UP_GRACE_MS);
}

process.on("message", (message: HostMessage) => {
  try {
    if (message.kind === "start") start(message.program);
    else if (message.kind === "write") pty?.write(message.data);
    else if (message.kind === "resize") pty?.resize(message.size.columns, message.size.rows);
    else if (message.kind === "modes") process.send?.(modes(), undefined, {}, () => {});
    else hangUp();
  } catch (error) {
    // An error from a PTY that has just closed is ignored, because its exit follows.
    if (!pty) throw error;
  }
});
process.on("disconnect", hangUp);
process.stdout.on("error", () => pty?.resume());
