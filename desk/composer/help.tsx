// Lists the slash commands and the keys.
import type { ReactNode } from "react";
import { useCall } from "../daemon/use-call.ts";
import { showDialog } from "../ui/dialog.tsx";
import { Facts } from "../ui/facts.tsx";

const KEYS: [string, string][] = [
  ["Enter", "Send the prompt, or steer the running turn"],
  ["Alt Enter", "Queue the prompt for after the turn"],
  ["Shift Enter", "Start a new line"],
  ["Up", "Recall the last prompt into an empty box"],
  ["Esc Esc", "Abort the turn"],
  ["Ctrl K", "Open the palette, which lists all other commands and keys"],
];

function Help(): ReactNode {
  const { data = [] } = useCall("prompts.commands", {});
  const commands = data.map(({ name, argument = "", description }): [string, string] => [
    `/${name} ${argument.replaceAll("|", "|\u200b")}`,
    description,
  ]);
  return (
    <Facts rows={[...KEYS, ["!command", "Run a command outside the sandbox, for the model to see"], ...commands]} />
  );
}

export function showHelp(): void {
  showDialog("Commands and keys", <Help />);
}
