// Steps for the scripted model.

export const edit = (path, oldText, newText) => ({
  tools: [{ name: "edit", args: { path, edits: [{ oldText, newText }] } }],
});
export const write = (path, content) => ({ tools: [{ name: "write", args: { path, content } }] });
export const bash = (command, wishes) => ({ tools: [{ name: "bash", args: { command, ...wishes } }] });
export const read = (path) => ({ tools: [{ name: "read", args: { path } }] });

/** A step that streams `text` and then holds until it is given the rest. */
export function held(text) {
  const { promise, resolve } = Promise.withResolvers();
  return { step: { text, rest: promise }, finish: resolve };
}

export const numbered = (count) => Array.from({ length: count }, (_, n) => `line ${n + 1};\n`).join("");

export const tool = (name, args = {}) => ({ tools: [{ name, args }] });
