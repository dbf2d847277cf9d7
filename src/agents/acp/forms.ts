// Turns the form of an ACP elicitation into our questions, and the user's replies back into the form's content.
import type * as acp from "@agentclientprotocol/sdk";
import type { QuestionField, Reply } from "../../protocol/requests.ts";
import { at, listAt, textAt } from "./adapter.ts";

/** Codex adds this option to a question, and expects it to be chosen whenever the user writes an answer instead. */
const OTHER = "None of the above";

type Content = Record<string, acp.ElicitationContentValue>;

interface Choice {
  label: string;
  description?: string;
  value: string | boolean;
}

export interface Form {
  title: string;
  questions: QuestionField[];
  contentOf(replies: Reply[]): Content;
}

export function readForm(message: string, schema: unknown): Form {
  const properties = new Map(Object.entries(Object(at(schema, "properties"))));
  // Agents send the user's own answer to `key` as a second field, which is shown as part of the first.
  const companionOf = (key: string) => [`${key}_custom`, `${key}_note`].find((other) => properties.has(other));
  const companions = [...properties.keys()].map(companionOf);
  const fields = [...properties]
    .filter(([key]) => !companions.includes(key))
    .map(([key, property]) => ({ key, property, companion: companionOf(key), choices: choicesOf(property) }));

  const questions = fields.map(({ key, property, companion, choices }): QuestionField => {
    const type = textAt(property, "type");
    // Agents differ in which of the two holds the question and which its heading, but the question is the longer.
    const words = [textAt(property, "title"), textAt(property, "description")].filter((each) => each !== undefined);
    if (fields.length === 1 && words.length < 2) words.push(message);
    const [text = key, header] = words.sort((a, b) => b.length - a.length);
    return {
      text,
      header,
      options: choices
        .filter(({ label }) => !companion || label !== OTHER)
        .map(({ label, description }) => ({ label, description })),
      multiple: type === "array",
      freeText: choices.length === 0 || companion !== undefined,
      required: listAt(schema, "required").includes(key),
      numeric: type === "number" || type === "integer" || undefined,
    };
  });

  function contentOf(replies: Reply[]): Content {
    const content: Content = {};
    for (const [index, { key, companion, choices }] of fields.entries()) {
      const [{ multiple, numeric }, { choices: labels, text }] = [
        questions[index] as QuestionField,
        replies[index] as Reply,
      ];
      const chosen = choices.filter(({ label }) =>
        labels.length > 0 ? labels.includes(label) : text && label === OTHER,
      );
      if (chosen[0]) content[key] = multiple ? chosen.map(({ value }) => String(value)) : chosen[0].value;
      if (text) content[companion ?? key] = numeric ? Number(text) : text;
    }
    return content;
  }
  return {
    title: questions.length === 1 && message.length < 200 ? (questions[0]?.text ?? message) : message,
    questions,
    contentOf,
  };
}

function choicesOf(property: unknown): Choice[] {
  if (at(property, "type") === "boolean")
    return [
      { label: "Yes", value: true },
      { label: "No", value: false },
    ];
  const holder = at(property, "items") ?? property;
  const titled = [...listAt(holder, "oneOf"), ...listAt(holder, "anyOf")].map((option) => {
    const value = String(at(option, "const"));
    return { value, label: textAt(option, "title") ?? value, description: textAt(option, "description") };
  });
  return [...titled, ...listAt(holder, "enum").map((value) => ({ value: String(value), label: String(value) }))];
}
