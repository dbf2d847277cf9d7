// Starts desktop programs, such as a browser, which go on without us.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { Refusal } from "../protocol/errors.ts";

export const OPENER: string = process.platform === "darwin" ? "open" : "xdg-open";

export async function startDetached([command = "", ...args]: string[], env: NodeJS.ProcessEnv): Promise<void> {
  const child = spawn(command, args, { env, detached: true, stdio: "ignore" });
  child.unref();
  await once(child, "spawn").catch(({ code }) => {
    throw new Refusal(`Could not run ${command}: ${code === "ENOENT" ? "it is not on PATH" : code}.`);
  });
}
