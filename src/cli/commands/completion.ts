// Prints the script that makes a shell complete `awb`.
import { Exit, print } from "../output.ts";
import { COMPLETE_PATHS } from "./complete.ts";

const { files, folders } = COMPLETE_PATHS;

/**
 * Each script takes its words from `awb complete`, and leaves paths to the shell when the exit code asks for them.
 * The bash of macOS has no `compopt`, so there any argument with no words falls back on files.
 */
const SCRIPTS = {
  bash: `_awb() {
  local found word code=0
  found=$(awb complete --bash -- "\${COMP_LINE:0:COMP_POINT}" "$2" 2>/dev/null) || code=$?
  COMPREPLY=()
  [ -z "$found" ] || while IFS= read -r word; do COMPREPLY+=("$word"); done <<< "$found"
  case $code in
    ${files}) ;;
    ${folders}) compopt +o default -o dirnames 2>/dev/null ;;
    *) compopt +o default 2>/dev/null ;;
  esac
}
complete -o default -F _awb awb`,
  zsh: `_awb() {
  local found line code=0
  local -a described
  found=$(awb complete -- "\${(@Q)words[2,CURRENT-1]}" "\${(Q)PREFIX}" 2>/dev/null) || code=$?
  for line in \${(f)found}; do
    described+=("\${\${\${line%%$'\\t'*}//\\\\/\\\\\\\\}//:/\\\\:}\${\${(M)line%%$'\\t'*}/$'\\t'/:}")
  done
  case $code in
    ${files}) compset -P 1 '--[^=]##='; _files ;;
    ${folders}) compset -P 1 '--[^=]##='; _files -/ ;;
    *) _describe -V awb described ;;
  esac
}
compdef _awb awb`,
  fish: `function __awb_words
  set -l typed (commandline -ct)
  set -l plain (string unescape -- "$typed"; or echo "$typed")
  awb complete -- (commandline -opc)[2..] "$plain" 2>/dev/null
  set -l code $status
  set -l lead (string match -r -- '^--[^=]+=' "$typed"; or echo)
  set -l path (string replace -r -- '^--[^=]+=' '' "$typed")
  switch $code
    case ${files}
      printf '%s\\n' "$lead"(__fish_complete_path "$path")
    case ${folders}
      printf '%s\\n' "$lead"(__fish_complete_directories "$path" '')
  end
end
complete -c awb -f -k -a '(__awb_words)'`,
};

export default async function completion(shell: keyof typeof SCRIPTS): Promise<number> {
  print(SCRIPTS[shell]);
  return Exit.done;
}
