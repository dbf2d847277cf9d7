import { Exit, print } from "../output.ts";

/** Each shell's script calls `awb complete`, which prints a word and its meaning a line, and falls back on files. */
const SCRIPTS = {
  bash: `_awb() {
  local IFS=$'\\n'
  COMPREPLY=($(awb complete -- "\${COMP_WORDS[@]:1:COMP_CWORD}" | cut -f1))
}
complete -o default -F _awb awb`,
  zsh: `_awb() {
  local -a found=(\${(f)"$(awb complete -- "\${(@)words[2,CURRENT]}")"})
  found=(\${found/$'\\t'/:})
  _describe awb found || _files
}
compdef _awb awb`,
  fish: `function __awb_words
  set -l typed (commandline -ct)
  set -l found (awb complete -- (commandline -opc)[2..] "$typed")
  set -q found[1]; and printf '%s\\n' $found; or __fish_complete_path "$typed"
end
complete -c awb -f -a '(__awb_words)'`,
};

export default async function completion(shell: keyof typeof SCRIPTS): Promise<number> {
  print(SCRIPTS[shell]);
  return Exit.done;
}
