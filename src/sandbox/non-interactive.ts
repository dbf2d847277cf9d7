// Keeps an agent's commands from waiting for an editor, a pager or a password, which nobody could see or answer.

/** Returns the environment in which to start an agent, whether or not it is sandboxed. */
export function nonInteractive(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const { GIT_EDITOR, GIT_SEQUENCE_EDITOR, GPG_TTY, SSH_ASKPASS, ...rest } = env;
  return {
    ...rest,
    // git takes its prepared message or list as it stands. Unlike GIT_EDITOR, these give way to a command's own `-c`.
    GIT_CONFIG_PARAMETERS: `${env.GIT_CONFIG_PARAMETERS ?? ""} 'core.editor=true' 'sequence.editor=true'`.trim(),
    EDITOR: "false",
    VISUAL: "false",
    PAGER: "cat",
    GIT_PAGER: "cat",
    MANPAGER: "cat",
    GIT_TERMINAL_PROMPT: "0",
    GCM_INTERACTIVE: "never",
    GH_PROMPT_DISABLED: "1",
    PIP_NO_INPUT: "1",
    // A forced helper is how a script supplies a password with no person there.
    ...(env.SSH_ASKPASS_REQUIRE === "force" ? { SSH_ASKPASS } : { SSH_ASKPASS_REQUIRE: "never" }),
  };
}
