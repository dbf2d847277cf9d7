// The form of a request that asks several questions, or offers options with descriptions.
import { type ReactNode, useId } from "react";
import type { QuestionField, Reply, Request } from "../../src/protocol/requests.ts";
import { withMarks } from "../code/invisible.ts";
import { numbered } from "../code/styled.tsx";
import { answersOf, replies, replyKey, updateReply } from "../state/replies.ts";
import { useStored } from "../state/stored.ts";

interface Props {
  question: QuestionField;
  /** The card's heading already asks this question. */
  isHeading: boolean;
  given: Reply;
  change(fields: Partial<Reply>): void;
}

function Question({ question, isHeading, given: { choices, text = "" }, change }: Props): ReactNode {
  const { header, options, multiple, freeText, required, numeric } = question;
  const name = useId();
  const hint = [multiple && "Choose any that apply", required && "Required"].filter(Boolean).join(" · ");
  const label = options.length > 0 ? "Your own answer" : numeric ? "A number" : "Your answer";
  function toggle(option: string): void {
    if (choices.includes(option)) change({ choices: choices.filter((other) => other !== option) });
    else change({ choices: multiple ? [...choices, option] : [option] });
  }
  return (
    <fieldset className="question" aria-label={question.text}>
      <p className="verbatim">
        {header && <span className="chip">{header}</span>} {!isHeading && <b>{withMarks(question.text)}</b>}{" "}
        <small>{hint}</small>
      </p>
      {numbered(options).map(([number, option]) => (
        <label key={number} className="option">
          {/* A click is used in place of a change, so that a second click can take back a single choice. */}
          <input
            type={multiple ? "checkbox" : "radio"}
            name={name}
            checked={choices.includes(option.label)}
            readOnly
            onClick={() => toggle(option.label)}
          />
          <span className="verbatim">
            {withMarks(option.label)}
            {option.description && <small>{withMarks(option.description)}</small>}
          </span>
        </label>
      ))}
      {freeText && (
        <textarea
          aria-label={label}
          placeholder={label}
          value={text}
          onChange={({ target }) => change({ text: target.value })}
        />
      )}
    </fieldset>
  );
}

export function Questions({ request }: { request: Request }): ReactNode {
  const answers = answersOf(request, useStored(replies, replyKey(request)));
  return numbered(request.questions ?? []).map(([number, question]) => {
    const given = answers[number - 1] ?? { question: question.text, choices: [] };
    return (
      <Question
        key={number}
        question={question}
        isHeading={question.text === request.title}
        given={given}
        change={(fields) => updateReply(request, { answers: answers.with(number - 1, { ...given, ...fields }) })}
      />
    );
  });
}
