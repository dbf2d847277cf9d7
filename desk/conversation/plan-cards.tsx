// Shows a plan and a to-do list in the conversation, each as one row that opens.
import { ChevronRight, ClipboardList, ListChecks, type LucideIcon } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { PlanBlock, TodosBlock } from "../../src/protocol/blocks.ts";
import { PLAN_WORDS, planHeading, TODO_MARKS } from "../../src/protocol/wording.ts";
import { Markdown } from "../code/markdown.tsx";
import { numbered } from "../code/styled.tsx";
import { CopyButton } from "../ui/copy.tsx";

const TODO_WORDS = { completed: "Done", in_progress: "Under way", pending: "To do" };

interface Props {
  icon: LucideIcon;
  name: string;
  gist?: string;
  state: ReactNode;
  note?: string;
  /** Whether the card is open until the user opens or closes it. */
  opens: boolean;
  children: ReactNode;
}

function Card({ icon: Icon, name, gist, state, note, opens, children }: Props): ReactNode {
  const [chosen, setChosen] = useState<boolean>();
  const isOpen = chosen ?? opens;
  return (
    <section className="tool" aria-label={name}>
      <header className="bar">
        <button type="button" className="quiet toggle grow" aria-expanded={isOpen} onClick={() => setChosen(!isOpen)}>
          <ChevronRight className="chevron" />
          <Icon />
          <b>{name}</b>
          {!isOpen && <span className="clip">{gist}</span>}
        </button>
        {state}
      </header>
      {note && <p className="verbatim note">{note}</p>}
      {isOpen && children}
    </section>
  );
}

/** A plan that waits stays closed, because its request shows it. */
export function PlanCard({ plan, isTarget }: { plan: PlanBlock; isTarget: boolean }): ReactNode {
  const { text, status, review } = plan;
  return (
    <Card
      icon={ClipboardList}
      name="Plan"
      gist={planHeading(text)}
      state={<span className={`status ${status}`}>{PLAN_WORDS[status]}</span>}
      note={review}
      opens={isTarget || status === "approved"}
    >
      <div className="inside">
        <Markdown text={text} />
        <CopyButton label="Copy the plan" text={text} />
      </div>
    </Card>
  );
}

export function TodosCard({ todos: { items }, isTarget }: { todos: TodosBlock; isTarget: boolean }): ReactNode {
  const done = items.filter(({ status }) => status === "completed").length;
  return (
    <Card
      icon={ListChecks}
      name="To-do list"
      gist={items.find(({ status }) => status === "in_progress")?.text}
      state={<small>{`${done} of ${items.length} done`}</small>}
      opens={isTarget || done < items.length}
    >
      <ul className="inside todos">
        {numbered(items).map(([number, { text, status }]) => (
          <li key={number} className={status}>
            <span role="img" aria-label={TODO_WORDS[status]}>
              {TODO_MARKS[status]}
            </span>
            <span className="verbatim">{text}</span>
          </li>
        ))}
      </ul>
    </Card>
  );
}
