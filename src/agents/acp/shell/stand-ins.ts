// Answers the scripts that stand in for an agent's shell. `scripts.ts` describes how they ask.
import { execFileSync } from "node:child_process";
import {
  accessSync,
  closeSync,
  constants,
  mkdirSync,
  mkdtempSync,
  openSync,
  readFileSync,
  rmSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { Socket } from "node:net";
import { join } from "node:path";
import { orNothing } from "../../../platform/disk.ts";
import { splitLines } from "../../../platform/json-lines.ts";
import { log } from "../../../platform/log.ts";
import { scratchDir } from "../../../platform/paths.ts";
import { shellQuoted } from "../../../platform/quoting.ts";
import { messageOf } from "../../../protocol/errors.ts";
import type { Adapter, ShellPlace, ShellSetup } from "../adapter.ts";
import { callsOf, writeAskingScripts, writeScript } from "./scripts.ts";

/** A program that the agent is about to run. */
export interface Invocation {
  pid: number;
  cwd: string;
  words: string[];
}

/** Resolves with the words to run in place of the invocation's. If it rejects, nothing runs and the cause is printed. */
export type Answer = (invocation: Invocation) => Promise<string[]>;

/** Writes an agent's stand-ins. Returns what makes the agent use them, or else the reason why it cannot. */
export function installShell(name: string, { shell }: Adapter, place: ShellPlace): ShellSetup | string {
  if (!shell) return `the workbench does not know how to wrap the commands of ${name}`;
  try {
    // The state folder may be on a file system that runs no programs.
    accessSync(writeScript(join(place.folder, "trial")), constants.X_OK);
    return shell.install(place);
  } catch (error) {
    return messageOf(error);
  }
}

export class StandIns {
  readonly folder: string;
  #calls: Socket | undefined;

  constructor() {
    mkdirSync(scratchDir(), { recursive: true });
    this.folder = mkdtempSync(join(scratchDir(), "shell-"));
  }

  /** Makes every stand-in wait for `answer` from now on. A second call changes nothing. */
  listen(answer: Answer): void {
    if (this.#calls) return;
    writeAskingScripts(this.folder);
    execFileSync("mkfifo", [callsOf(this.folder)], { env: { PATH: `/usr/bin:/bin:${process.env.PATH}` } });
    // The FIFO is opened for writing too, so that it does not end whenever a stand-in closes it.
    const fd = openSync(callsOf(this.folder), constants.O_RDWR | constants.O_NONBLOCK);
    const line = (pid: string) =>
      void this.#serve(Number(pid), answer).catch((error) => log("could not answer an agent's shell", error));
    this.#calls = new Socket({ fd, writable: false }).on("data", splitLines(100, { line, overflow() {} }));
  }

  close(): void {
    this.#calls?.destroy();
    rmSync(this.folder, { recursive: true, force: true });
  }

  async #serve(pid: number, answer: Answer): Promise<void> {
    const file = (ending: string) => join(this.folder, `${pid}.${ending}`);
    try {
      const words = readFileSync(file("words"), "utf8").split("\0").slice(0, -1);
      const script = await answer({ pid, words, cwd: readFileSync(file("cwd"), "utf8") }).then(
        (run) => `exec ${shellQuoted(run)}`,
        (error) => `printf '%s\\n' ${shellQuoted([messageOf(error)])} >&2; exit 126`,
      );
      writeFileSync(file("sh"), script);
    } catch (error) {
      // The stand-in must not run a script that is cut short, or that was left for an earlier process with its pid.
      rmSync(file("sh"), { force: true });
      throw error;
    } finally {
      // This fails if the agent has killed the stand-in meanwhile.
      const waiting = orNothing(() => openSync(file("wait"), constants.O_WRONLY | constants.O_NONBLOCK));
      if (waiting !== undefined) {
        orNothing(() => writeSync(waiting, "\n"));
        closeSync(waiting);
      }
      for (const ending of ["words", "cwd", "wait"]) rmSync(file(ending), { force: true });
    }
  }
}
