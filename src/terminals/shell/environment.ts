// Prepares the environment of the shells that we start.
/** These variables are dropped, because they describe the editor or its terminal. */
const NOT_INHERITED = /^(VIM|VIMRUNTIME|MYVIMRC|COLUMNS|LINES|TERMCAP|TERM_PROGRAM(_VERSION)?)$/;

/** Adapts a client's environment for a shell on one of our PTYs. */
export function shellEnvironment(env: Record<string, string>): Record<string, string> {
  const inherited = Object.entries(env).filter(([name]) => !NOT_INHERITED.test(name));
  return { ...Object.fromEntries(inherited), TERM: "xterm-256color", COLORTERM: "truecolor" };
}
