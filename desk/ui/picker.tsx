// Shows a list to filter and choose from. The command palette and every menu use it.
import { Command } from "cmdk";
import type { ReactNode } from "react";
import { closeDialog, showDialog } from "./dialog.tsx";

export interface Choice {
  label: string;
  hint?: string;
  /** This tells choices with the same label apart. */
  id?: string;
  /** The list opens on this choice. */
  isCurrent?: boolean;
  run(): unknown;
}

function score(_: string, typed: string, [label = ""]: string[] = []): number {
  const [text, wanted] = [label.toLowerCase(), typed.toLowerCase()];
  return text.startsWith(wanted) ? 1 : wanted.split(/\s+/).every((word) => text.includes(word)) ? 0.5 : 0;
}

function Picker({ title, choices }: { title: string; choices: Choice[] }): ReactNode {
  const current = choices.find(({ isCurrent }) => isCurrent);
  return (
    <Command defaultValue={current?.id ?? current?.label} label={title} filter={score} loop vimBindings={false}>
      <Command.Input placeholder="Type to filter" />
      <Command.List>
        <Command.Empty>Nothing fits.</Command.Empty>
        {choices.map(({ label, hint, id = label, isCurrent, run }) => (
          <Command.Item
            key={id}
            value={id}
            keywords={[label]}
            onSelect={() => {
              closeDialog();
              run();
            }}
          >
            <span className="clip">{label}</span>
            <small>{isCurrent ? "current" : hint}</small>
          </Command.Item>
        ))}
      </Command.List>
    </Command>
  );
}

export function pick(title: string, choices: Choice[]): void {
  showDialog(title, <Picker title={title} choices={choices} />);
}
