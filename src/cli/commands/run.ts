import { existsSync, fstatSync, realpathSync } from "node:fs";
import { Refusal } from "../../protocol/errors.ts";
import { MAX_PROMPT_CHARACTERS } from "../../protocol/limits.ts";
import type { Capability, Preset, WorktreeStart } from "../../protocol/sessions.ts";
import { fenced, NO_CHECK } from "../../protocol/wording.ts";
import { withDaemon } from "../daemon.ts";
import { abortOnInterrupt, followTurn, lastTurnOf } from "../follow.ts";
import { createInWorktree, followSetup } from "../new-worktree.ts";
import { Exit, hasTerminal, type JsonOption, printResult, remark, shortId } from "../output.ts";
import { type PlaceOptions, pathFor, placeOf, withHomeHint } from "../session-paths.ts";

/** The options that `run` and `race` share. */
export interface TurnOptions extends JsonOption, WorktreeStart, PlaceOptions {
  model?: string;
  name?: string;
  allow?: Capability[];
  allowHost?: string[];
  plan?: boolean;
  check?: string;
  attempts?: number;
  stdin?: boolean;
  detach?: boolean;
  branch?: string;
  preset?: Preset;
  root?: string[];
}

interface RunOptions extends TurnOptions {
  session?: string;
  agent: string;
  worktree?: boolean;
  project: boolean;
}

/** Returns the prompt with standard input after it, in a fence, so that an `@name` in the input attaches no file. */
async function withInput(prompt: string): Promise<string> {
  let input = "";
  for await (const chunk of process.stdin.setEncoding("utf8")) {
    input += chunk;
    if (prompt.length + input.length > MAX_PROMPT_CHARACTERS)
      throw new Refusal(`Standard input is too long: a prompt holds at most ${MAX_PROMPT_CHARACTERS} characters.`);
  }
  if (input.includes("\0")) throw new Refusal("Standard input is not text.");
  if (!input.trim()) remark("awb: standard input was empty.");
  return input.trim() ? `${prompt}\n\n${fenced(input.replace(/^\uFEFF/, "").replace(/\r?\n$/, ""))}` : prompt;
}

/** Standard input is never read unasked, because it may belong to a shell loop around this command. */
function warnOfUnreadInput(): void {
  const input = fstatSync(0);
  if (input.isFIFO() || (input.isFile() && input.size > 0))
    remark("awb: standard input was not read. Add --stdin to send it with the prompt.");
}

export async function promptOf(prompt: string, { stdin }: TurnOptions): Promise<string> {
  if (!stdin) warnOfUnreadInput();
  return stdin ? withInput(prompt) : prompt;
}

export default async function run(prompt: string, options: RunOptions): Promise<number> {
  const { agent, model, name, allow, allowHost: allowHosts, plan, json, from, withChanges, branch } = options;
  const { check, attempts } = options;
  const text = await promptOf(prompt, options);
  return withDaemon(async (client) => {
    const place = placeOf(options);
    const found = options.session ? await client.call("sessions.find", { session: options.session }) : undefined;
    if (found && options.host && found.host !== options.host)
      throw new Refusal(`That session is on ${found.host ?? "this machine"}, not on ${options.host}.`);
    if (attempts && !check && !(await client.call("checks.command", { ...place, session: found?.id })).command)
      throw new Refusal(NO_CHECK);
    const create = () =>
      options.worktree
        ? createInWorktree(client, { ...place, agent, from, withChanges, branch })
        : client.call("sessions.create", { ...place, cwd: options.project ? place.cwd : undefined, agent });
    const { id, host, cwd, roots, worktree } = found ?? (await create().catch(withHomeHint(options)));
    const folder = { host, cwd: worktree?.origin ?? cwd };
    for (const path of new Set(await Promise.all((options.root ?? []).map((root) => pathFor(client, folder, root))))) {
      const real = !host && existsSync(path) ? realpathSync(path) : path;
      if (!roots.some((root) => root.available && root.path === real))
        await client.call("roots.add", { session: id, path });
    }
    if (options.preset) await client.call("consent.preset", { session: id, preset: options.preset });
    const session = await client.call("sessions.prompt", {
      session: id,
      text,
      allow,
      allowHosts,
      model,
      name,
      plan,
      check,
      attempts,
    });
    if (options.detach) {
      printResult(options, session, id);
      return Exit.done;
    }
    abortOnInterrupt(client, id);
    const fromTurn = lastTurnOf(session);
    const interactive = hasTerminal() && !json;
    if (options.worktree) await followSetup(client, id, interactive);
    const code = await followTurn(client, id, { json, fromTurn, throughTurn: fromTurn, interactive });
    if (options.worktree && interactive && !host)
      remark(`awb: the work is in ${cwd}. \`awb merge ${shortId(id)}\` brings it into your checkout.`);
    return code;
  });
}
