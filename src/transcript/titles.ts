// Makes a session's title from a prompt, without asking a model.

const MAX_CHARACTERS = 60;
/** A first sentence that is shorter than this says too little, as "Urgent." does, so the next one is kept too. */
const MIN_SENTENCE_CHARACTERS = 16;
const EXAMINED_CHARACTERS = 20_000;
const GREETING = /^(?:hi|hello|hey|good (?:morning|afternoon|evening))(?: there| claude| codex| gemini)?/i.source;
const COURTESY = new RegExp(
  `${GREETING}[,.!]+ |^(?:(?:ok|okay|so|now),|please,?|kindly|(?:can|could|would|will) you|i(?: want| need| would like|['’]d like) you to) `,
  "i",
);
const SAYS_NOTHING = new RegExp(`${GREETING}[.!]*$`, "i");
const FENCED = /^ {0,3}(```|~~~)[\s\S]*?(?:^ {0,3}\1.*|(?![\s\S]))/gm;
const MARKDOWN_LEAD = /^(?:#{1,6}|[-*>]|\d+\.) (?:\[[ x]\] )?/;
const DEEP_PATH = /(?<=^|[ @`"'(])(?:https?:\/\/)?[\w.~@-]*(?:\/[\w.@-]+)+\/([\w.@-]+\/[\w.@#-]+)/g;

/** Cuts a line to the length of a title, between words where it can. */
export function shortTitle(line: string): string {
  const plain = line.replaceAll(/[\s\p{Cc}]+/gu, " ").trim();
  const characters = [...plain.slice(0, MAX_CHARACTERS * 2 + 2)];
  if (characters.length <= MAX_CHARACTERS) return plain;
  const cut = characters.slice(0, MAX_CHARACTERS).join("");
  const space = cut.lastIndexOf(" ");
  const kept = space > MAX_CHARACTERS / 2 ? cut.slice(0, space) : characters.slice(0, MAX_CHARACTERS - 1).join("");
  return `${kept.replace(/[,;:]$/, "")}…`;
}

function withoutCourtesies(line: string): string {
  let rest = line;
  while (COURTESY.test(rest)) rest = rest.replace(COURTESY, "");
  if (rest === line) return line;
  // A name such as parseDate or a.txt keeps its case.
  return rest.replace(/^\p{Ll}+(?= |$)/u, (word) => word.replace(/^./u, (first) => first.toUpperCase()));
}

/** Returns the prompt's first sentence that says something, without greetings, pasted code or the start of long paths. */
export function titleOf(prompt: string): string {
  const start = prompt.trimStart().slice(0, EXAMINED_CHARACTERS);
  const linesOf = (text: string) =>
    text.split(/[\r\n]+/).flatMap((line) => line.trim().slice(0, 400).replace(MARKDOWN_LEAD, "") || []);
  const lines = [...linesOf(start.replace(FENCED, "")), ...linesOf(start).filter((line) => !/^(```|~~~)/.test(line))];
  const line = lines.find((each) => !SAYS_NOTHING.test(each.replace(/,$/, ""))) ?? lines[0] ?? start;
  if (line.startsWith("!")) return shortTitle(line);
  const request = withoutCourtesies(line);
  const ends = [...request.matchAll(/(?<!\b(?:e\.g|i\.e|vs|etc))[.?!](?= \p{Lu})|[。？！]/gu)];
  const end = ends.find(({ index }) => index >= MIN_SENTENCE_CHARACTERS);
  let sentence = end ? request.slice(0, end.index + 1) : request;
  if (request !== line) sentence = sentence.replace(/(?:,? please)?[.?!]*$/i, "");
  sentence = sentence.replace(/(?<=[^.\s])[.:。]$/, "");
  return (
    shortTitle(sentence.length > MAX_CHARACTERS ? sentence.replace(DEEP_PATH, "…/$1") : sentence) || shortTitle(line)
  );
}

/** Returns the title that a session has after `prompt`. One that is only a greeting or a shell command gives way. */
export function titleAfter(title: string, prompt: string): string {
  const isWeak = (text: string) => text === "" || SAYS_NOTHING.test(text) || /^!|^\/compact\b/.test(text);
  if (!isWeak(title)) return title;
  const next = titleOf(prompt);
  return title && isWeak(next) ? title : next;
}
