import { spawn } from "node:child_process";
import { once } from "node:events";
import { autocomplete, isCancel } from "@clack/prompts";
import { findPi } from "../../agents/pi/program.ts";
import { signInProviders } from "../../agents/pi/setup.ts";
import { Refusal } from "../../protocol/errors.ts";
import { ownLaunch } from "../client/connect.ts";
import { Exit, hasTerminal } from "../output.ts";

export default async function login(
  named: string | undefined,
  options: { apiKey?: boolean; browser: boolean },
): Promise<number> {
  if (!hasTerminal()) {
    throw new Refusal("Signing in needs a terminal. Without one, set your provider's key, such as ANTHROPIC_API_KEY.");
  }
  const { command, prefix } = await findPi(ownLaunch());
  const provider =
    named ?? (await autocomplete({ message: "Sign in to", options: await signInProviders(), maxItems: 10 }));
  if (isCancel(provider)) return Exit.failed;
  const flags = [...(options.apiKey ? ["--api-key"] : []), ...(options.browser ? [] : ["--no-browser"])];
  const [code] = await once(
    spawn(command, [...prefix, "auth", "login", provider, ...flags], { stdio: "inherit" }),
    "exit",
  );
  return code === 0 ? Exit.done : Exit.failed;
}
