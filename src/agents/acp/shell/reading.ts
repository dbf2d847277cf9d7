// Finds a command again in the shell script that an agent has built around it.
import { type Command, parse, type Word } from "unbash";

/** Returns the words of the last command of this name at the top level of a script, without their quotes. */
export function lastCallOf(name: string, script: string): string[] | undefined {
  const found = parse(script)
    .commands.flatMap(({ command }) => (command.type === "AndOr" ? command.commands : [command]))
    .findLast((command): command is Command => command.type === "Command" && command.name?.value === name);
  return found?.args.filter((word): word is Word => word.type === "Word").map(({ value }) => value);
}

/** Returns the value of a text that is one quoted word, and otherwise undefined. */
export function unquoted(text: string): string | undefined {
  const [statement, ...more] = parse(text).commands;
  const word = more.length === 0 && statement?.command.type === "Command" ? statement.command.name : undefined;
  return word?.text === text ? word.value : undefined;
}
