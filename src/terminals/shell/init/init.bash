# Loads the user's configuration, then adds the marks and keys that src/terminals/shell/shell.ts describes.
__awb_dir=${BASH_SOURCE%/*}
[[ -r ~/.bashrc ]] && source ~/.bashrc

HISTFILE=$__awb_dir/history
set +o histexpand
shopt -s interactive_comments

__awb_mark() {
  builtin printf '\e]133;%s;aid=%s\a' "$1" "${__awb_dir##*/}" >/dev/tty
}

__awb_load() {
  IFS= builtin read -rd '' READLINE_LINE <"$__awb_dir/command" || :
  READLINE_POINT=${#READLINE_LINE}
  [[ -z $READLINE_LINE ]] || __awb_mark loaded
}

__awb_call_completer() {
  [[ $1 =~ \ -F\ ([^ ]+) ]] && "${BASH_REMATCH[1]}" "${COMP_WORDS[0]}" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}" >/dev/null
}

__awb_candidates() {
  local COMP_LINE=$1 COMP_POINT=${#1} COMP_WORDS=("${@:3}") COMP_CWORD=$(($# - 3)) COMP_TYPE=9 COMP_KEY=9 COMPREPLY=()
  local __awb_word=$2 __awb_spec
  if [[ $__awb_word == \$* ]]; then
    compgen -v -P '$' -- "${__awb_word#\$}"
  elif ((COMP_CWORD == 0)); then
    if [[ $__awb_word == */* ]]; then compgen -f -- "$__awb_word"; else compgen -c -- "$__awb_word"; fi
  else
    # The default completer of bash-completion loads the command's own.
    complete -p -- "${COMP_WORDS[0]}" >/dev/null || __awb_call_completer "$(complete -p -D)"
    __awb_spec=$(complete -p -- "${COMP_WORDS[0]}")
    __awb_call_completer "$__awb_spec"
    if ((${#COMPREPLY[@]})); then
      builtin printf '%s\n' "${COMPREPLY[@]}"
    elif [[ $__awb_spec && $__awb_spec != *' -F '* ]]; then
      __awb_spec=${__awb_spec#complete}
      eval "compgen ${__awb_spec% *} -- \"\$__awb_word\""
    elif [[ ${COMP_WORDS[0]} == cd ]]; then
      compgen -d -- "$__awb_word"
    else
      compgen -f -- "$__awb_word"
    fi
  fi
}

__awb_complete() {
  local __awb_question
  mapfile -td '' __awb_question <"$__awb_dir/question"
  __awb_candidates "${__awb_question[@]}" </dev/null >|"$__awb_dir/answer" 2>/dev/null || :
  __awb_mark answered
}

# All is set again at each prompt, since a command may have loaded a theme or other keys.
__awb_prompt() {
  local status=$? keymap jobs=$(builtin jobs -p)
  HISTFILE=$__awb_dir/history
  [[ -o vi ]] || set -o emacs
  bind 'set enable-bracketed-paste on'
  bind 'set show-mode-in-prompt off'
  # The argument keeps `$_` for the next command.
  for keymap in emacs vi-insert vi-command; do
    bind -m $keymap -x '"\e[23~": __awb_complete "$_"'
    bind -m $keymap -x '"\e[24;7~": __awb_load "$_"'
    bind -m $keymap '"\e[24;8~": accept-line'
    bind -m $keymap '"\e[24~": "\e[24;7~\e[24;8~"'
  done
  # A prompt goes to standard error, which may be redirected.
  shopt -s promptvars
  PS0='$(__awb_mark C)'
  PS1="\[\e]133;B;aid=${__awb_dir##*/}\a\]"
  PS2="\[\e]133;A;k=s;aid=${__awb_dir##*/}\a\]"
  export -n PS0 PS1 PS2
  builtin printf %s "$PWD" >|"$__awb_dir/cwd"
  __awb_mark "D;$status;${jobs:+jobs}"
}

# Never the first element, which a plain assignment replaces.
PROMPT_COMMAND=("${PROMPT_COMMAND[@]-}" '{ __awb_prompt; } 2>/dev/null')
