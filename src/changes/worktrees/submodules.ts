// Fills a new worktree's submodules, from the main checkout's copies where those have the commit.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { git, gitLine, nulSeparated } from "../../platform/git.ts";
import { messageOf } from "../../protocol/errors.ts";
import { nonInteractive } from "../../sandbox/non-interactive.ts";

const LIMIT_MINUTES = 5;

/**
 * Fills the submodules of `checkout` and theirs, and returns a warning for each that stays empty. `twin` is the same
 * repository in the main checkout. Settings are passed to each command, as the config file is shared with that checkout.
 */
export async function fillSubmodules(checkout: string, twin: string, env: NodeJS.ProcessEnv): Promise<string[]> {
  if (!existsSync(join(checkout, ".gitmodules"))) return [];
  const options = { cwd: checkout, env: nonInteractive(env) };
  const listing = ["config", "-z", "--file", ".gitmodules", "--get-regexp", "^submodule\\..*\\.path$"];
  const warnings: string[] = [];
  for (const entry of await git(listing, options).then(nulSeparated, () => [])) {
    const [, name = "", path = ""] = /^submodule\.(.*)\.path\n(.*)$/s.exec(entry) ?? [];
    const commit = await gitLine(["rev-parse", "--verify", "--quiet", `:0:${path}`], options);
    if (!commit) continue;
    const [target, copy] = [join(checkout, path), join(twin, path)];
    const inCopy = (...args: string[]) => gitLine(args, { ...options, cwd: copy });
    const isAtHand = existsSync(join(copy, ".git")) && (await inCopy("cat-file", "-t", commit)) === "commit";
    const settings = Object.entries({
      [`submodule.${name}.active`]: "true",
      ...(isAtHand && { [`submodule.${name}.url`]: copy, "protocol.file.allow": "always" }),
    }).flatMap(([key, value], index) => [
      [`GIT_CONFIG_KEY_${index}`, key],
      [`GIT_CONFIG_VALUE_${index}`, value],
    ]);
    const signal = AbortSignal.timeout(LIMIT_MINUTES * 60_000);
    try {
      await git(["submodule", "update", "--no-recommend-shallow", "--", `:(literal)${path}`], {
        cwd: checkout,
        env: { ...options.env, ...Object.fromEntries(settings), GIT_CONFIG_COUNT: `${settings.length / 2}` },
        signal,
      });
      // git passes over a submodule that is set to `update = none`.
      if (!existsSync(join(target, ".git"))) continue;
      const url = isAtHand && (await inCopy("remote", "get-url", "origin"));
      if (url) await gitLine(["remote", "set-url", "origin", "--", url], { ...options, cwd: target });
      warnings.push(...(await fillSubmodules(target, copy, env)));
    } catch (error) {
      const cause = signal.aborted ? `it took over ${LIMIT_MINUTES} minutes` : messageOf(error);
      warnings.push(`The submodule ${target} could not be filled: ${cause}`);
    }
  }
  return warnings;
}
