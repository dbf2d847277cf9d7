// Puts an agent's questions to the user, and checks that the replies fit them.
import type { Question } from "../agents/agent.ts";
import { Refusal } from "../protocol/errors.ts";
import type { QuestionField, Reply } from "../protocol/requests.ts";
import type { Requests } from "../sessions/requests.ts";
import type { Session } from "../sessions/session.ts";

/** Asks one question in a simple dialog. Resolves with undefined if the user declines. */
export function askQuestion(
  requests: Requests,
  session: string,
  question: Question,
  signal?: AbortSignal,
): Promise<string | undefined> {
  return requests.ask({
    request: { session, kind: "question", ...question },
    signal,
    carryOut({ allow, reply = "" }) {
      if (allow && question.options && !question.options.includes(reply)) {
        throw new Refusal(`The reply must be one of: ${question.options.join(", ")}.`);
      }
      return allow ? reply : undefined;
    },
  });
}

/** Asks several questions in one request. Resolves with a reply to each, or with undefined if the user declines. */
export function askQuestions(
  requests: Requests,
  session: Session,
  title: string,
  questions: QuestionField[],
  signal?: AbortSignal,
): Promise<Reply[] | undefined> {
  // A client that knows only simple dialogs chooses an option of a lone question, and answers several in one text.
  const options = questions.length === 1 ? (questions[0]?.options.map(({ label }) => label) ?? []) : [];
  const simple = options.length > 0 ? { form: "select" as const, options } : { form: "input" as const };
  return requests.ask({
    request: {
      session: session.id,
      kind: "question",
      title,
      detail: inPlainText(title, questions),
      questions,
      ...simple,
    },
    signal,
    carryOut({ allow, reply, replies = splitReply(reply, questions.length) }) {
      if (!allow) return undefined;
      if (replies.length !== questions.length)
        throw new Refusal(
          `Give one reply for each question: there are ${questions.length}, and you gave ${replies.length}.`,
        );
      const answers = questions.map((question, index) => checked(question, replies[index] ?? ""));
      // The agent's own call may not repeat the answers, and is folded away when it does.
      const rows = answers.map(({ choices, text }, index) => {
        return `${questions[index]?.text} → ${[...choices, ...(text ? [text] : [])].join(", ") || "no answer"}`;
      });
      session.addNotice("info", `You answered: ${rows.join("\n")}`);
      return answers;
    },
  });
}

function inPlainText(title: string, questions: QuestionField[]): string {
  if (questions.length === 1) return questions[0]?.text === title ? "" : (questions[0]?.text ?? "");
  const rows = questions.map(({ text, options }, index) => {
    const labels = options.length > 0 ? ` (${options.map(({ label }) => label).join(", ")})` : "";
    return `${index + 1}. ${text}${labels}`;
  });
  return [...rows, "Answer them in order, with a semicolon between the answers."].join("\n");
}

function splitReply(reply: string | undefined, count: number): string[] {
  if (reply === undefined) return [];
  return count > 1 ? reply.split(";").map((part) => part.trim()) : [reply];
}

function checked(
  { text: asked, options, multiple, freeText, required, numeric }: QuestionField,
  given: Reply | string,
): Reply {
  const labels = options.map(({ label }) => label);
  const { choices, text: written } = typeof given === "string" ? parseReply(given, labels) : given;
  const text = written?.trim() ? written : undefined;
  const problem =
    choices.some((choice) => !labels.includes(choice)) || (text && !freeText)
      ? `choose from: ${labels.join(", ")}`
      : choices.length > 1 && !multiple
        ? "choose only one"
        : required && choices.length === 0 && !text
          ? "it needs an answer"
          : numeric && text && !Number.isFinite(Number(text))
            ? "give a number"
            : undefined;
  if (problem) throw new Refusal(`For "${asked}", ${problem}.`);
  return { choices, text };
}

function parseReply(typed: string, labels: string[]): Reply {
  const parts = labels.includes(typed) ? [typed] : typed.split(",").map((part) => part.trim());
  return parts.every((part) => labels.includes(part)) ? { choices: parts } : { choices: [], text: typed };
}
