// Reads a request to any of the model providers' APIs as one list of chat messages, so that a script serves every agent.

export interface ChatMessage {
  role: string;
  content: string | { type?: string; text?: string; content?: ChatMessage["content"] }[] | null;
}

/** An item of OpenAI's Responses API, in which a tool's call and its result are items of their own. */
interface Item extends Partial<ChatMessage> {
  type?: string;
  output?: ChatMessage["content"];
}

interface GeminiContent {
  role: string;
  parts: { text?: string; functionResponse?: object }[];
}

export interface ModelRequest {
  model?: string;
  messages?: ChatMessage[];
  input?: Item[];
  contents?: GeminiContent[];
  tools?: unknown[];
  text?: { format?: object };
}

export function textOf({ content }: ChatMessage): string {
  if (typeof content === "string") return content;
  return (content ?? []).map((part) => part.text ?? textOf({ role: "tool", content: part.content ?? null })).join("\n");
}

/** One reply of the model is always one message, and the results of tools have the role `tool` unless the API is Anthropic's. */
export function messagesOf({ messages, input, contents }: ModelRequest): ChatMessage[] {
  if (messages) return messages;
  const joined: ChatMessage[] = [];
  for (const message of input?.map(fromItem) ?? contents?.map(fromContent) ?? []) {
    const last = joined.at(-1);
    if (last?.role === "assistant" && message.role === "assistant") last.content = textOf(last) + textOf(message);
    else joined.push(message);
  }
  return joined;
}

/** Whether the agent makes this request for its own ends, such as a title, and not as a step of a turn. */
export function isSideRequest({ tools, input, text }: ModelRequest): boolean {
  const hasTools = tools?.length || input?.some(({ type }) => type === "additional_tools");
  return !hasTools || text?.format !== undefined;
}

function fromItem({ role, content = null, output }: Item): ChatMessage {
  return output === undefined ? { role: role ?? "assistant", content } : { role: "tool", content: output };
}

function fromContent({ role, parts }: GeminiContent): ChatMessage {
  const content = parts.map(({ text, functionResponse }) => text ?? JSON.stringify(functionResponse) ?? "").join("");
  const isResult = parts.some(({ functionResponse }) => functionResponse);
  return { role: role === "model" ? "assistant" : isResult ? "tool" : "user", content };
}
