// Runs gh, the GitHub CLI, as the user, and never lets it ask a question.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { Refusal } from "../protocol/errors.ts";
import { MAX_EDIT_BYTES } from "../protocol/limits.ts";
import type { Launch } from "../protocol/sessions.ts";
import { asUser } from "./git.ts";

const LIMIT_MS = 60_000;
const PLAIN_OUTPUT = { GH_FORCE_TTY: "", CLICOLOR_FORCE: "", GH_PROMPT_DISABLED: "1", GH_NO_UPDATE_NOTIFIER: "1" };

/** Resolves with what gh printed. A failure rejects with gh's own reason. */
export async function gh(
  args: string[],
  { cwd, launch, input }: { cwd: string; launch: Launch; input?: string },
): Promise<Buffer> {
  const env = { ...asUser(launch.env), ...PLAIN_OUTPUT };
  const running = promisify(execFile)("gh", args, {
    cwd,
    env,
    encoding: "buffer",
    maxBuffer: MAX_EDIT_BYTES,
    timeout: LIMIT_MS,
  });
  running.child.stdin?.on("error", () => {}).end(input);
  try {
    return (await running).stdout;
  } catch (error) {
    const { code, killed, stderr, message } = error as {
      code?: string;
      killed?: boolean;
      stderr?: Buffer;
      message: string;
    };
    if (code === "ENOENT")
      throw new Refusal(
        "Pull requests need gh, the GitHub CLI, which is not on PATH. Install it, and run `gh auth login`.",
      );
    const cause = killed ? `it gave no answer in ${LIMIT_MS / 1000} seconds` : stderr?.toString().trim() || message;
    throw new Refusal(`gh ${args.slice(0, 2).join(" ")} failed: ${cause.replaceAll("\n", " ")}`);
  }
}
