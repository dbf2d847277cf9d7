// Completes the last word of an `awb` command line, for the shells' completion scripts. It never starts the daemon.
import type { Argument, Command, Option } from "commander";
import { connectIfRunning } from "../client/connect.ts";
import { Exit, print, shortId } from "../output.ts";

type Candidate = [word: string, meaning?: string];

async function valuesOf(wanted: Argument | Option | undefined): Promise<Candidate[]> {
  if (wanted?.argChoices) return wanted.argChoices.map((choice) => [choice]);
  const kind = wanted?.name() ?? "";
  const client = ["id", "session", "request"].includes(kind) ? await connectIfRunning() : undefined;
  if (!client) return [];
  const listing = kind === "request" ? client.call("requests.list", {}) : client.call("sessions.overview", {});
  const items = await listing.finally(() => client.close());
  return items.map(({ id, title }) => [shortId(id), title]);
}

async function candidates(program: Command, earlier: string[], typed: string): Promise<Candidate[]> {
  const command = program.commands.find((each) => each.name() === earlier[0]) ?? program;
  const help = command.createHelp();
  const valued = (word?: string) =>
    command.options.find(({ required, long, short }) => required && word && [long, short].includes(word));
  if (valued(earlier.at(-1))) return valuesOf(valued(earlier.at(-1)));
  if (typed.startsWith("-"))
    return help.visibleOptions(command).map(({ long = "", description }) => [long, description]);
  if (command === program) return help.visibleCommands(program).map((each) => [each.name(), each.description()]);
  const given = earlier.filter((word, at) => at > 0 && !word.startsWith("-") && !valued(earlier[at - 1]));
  return valuesOf(command.registeredArguments[given.length]);
}

export default async function complete(words: string[], _: object, { parent }: Command): Promise<number> {
  const typed = words.at(-1) ?? "";
  for (const [word, meaning = ""] of await candidates(parent as Command, words.slice(0, -1), typed))
    if (word.startsWith(typed)) print(`${word}\t${meaning}`.trim());
  return Exit.done;
}
