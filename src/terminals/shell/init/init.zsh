# Read as .zshrc. Loads the user's, then adds the marks and keys that src/terminals/shell/shell.ts describes.
if [[ -n $__awb_zdotdir ]]; then ZDOTDIR=$__awb_zdotdir; else unset ZDOTDIR; fi
[[ -r ${ZDOTDIR:-$HOME}/.zshrc ]] && source "${ZDOTDIR:-$HOME}/.zshrc"

setopt interactive_comments no_bang_hist no_correct no_correct_all no_prompt_sp
zmodload zsh/parameter zsh/zutil

__awb_mark() {
  builtin printf '\e]133;%s;aid=%s\a' "$1" "${__awb_dir:t}" >/dev/tty
}

__awb_run() {
  IFS= builtin read -rd '' BUFFER <"$__awb_dir/command"
  [[ -z $BUFFER ]] || __awb_mark loaded
  zle .accept-line
}

# Stands in for compadd, to note each match as the whole word that it would make.
__awb_note_matches() {
  local -a __filters __listed __matches __texts __before __folder __after __root __isfile __rest
  local __index __word __text
  () {
    zparseopts -E -a __rest O:=__filters A:=__filters D:=__filters d:=__listed P:=__before p:=__folder s:=__after \
      W:=__root f=__isfile S: i: I: F: J: V: X: x: r: R: M+: E: o:: a k q Q e n U l 1 2 C
  } "$@"
  if (( ! $#__filters )); then
    [[ ${__listed[2]-} == [[:alpha:]_]* ]] && __texts=("${(@P)__listed[2]}")
    builtin compadd -A __matches -D __texts "$@"
    for (( __index = 1; __index <= $#__matches; __index++ )); do
      __word=${__matches[__index]}${__after[2]-}
      __text=${__texts[__index]-}
      (( $#__isfile )) && [[ -d ${__root[2]:-${(Q)__folder[2]-}}${(Q)__word} ]] && __word+=/
      [[ $__text == *' -- '* ]] && __text=${__text#* -- } || __text=
      __awb_found+=("$QIPREFIX$IPREFIX${__before[2]-}${__folder[2]-}$__word"$'\t'"$__text")
    done
  fi
  builtin compadd "$@"
}

__awb_collect() {
  functions[compadd]='__awb_note_matches "$@"'
  {
    _main_complete
  } always {
    unfunction compadd
    compstate[insert]= compstate[list]=
  }
}

__awb_complete() {
  local -a __awb_found
  (( $+functions[_main_complete] )) || { autoload -Uz compinit && compinit -i -d "$__awb_dir/compdump" }
  zstyle ':completion:*' list-grouped false
  zstyle ':completion:*' list-separator --
  zstyle ':completion:*' menu false
  zle -C __awb_collect .complete-word __awb_collect
  IFS= builtin read -rd '' BUFFER <"$__awb_dir/question"
  CURSOR=$#BUFFER
  zle __awb_collect 2>/dev/null
  BUFFER=
  builtin print -rl -- "${__awb_found[@]}" >|"$__awb_dir/answer"
  __awb_mark answered
}

__awb_started() {
  __awb_mark C
}

# All is set again at each prompt, since a command may have loaded a theme or other keys.
__awb_prompt() {
  local __awb_status=$? keymap
  emulate -L zsh
  HISTFILE=$__awb_dir/history
  zle -N __awb_run
  zle -N __awb_complete
  for keymap in main vicmd; do
    bindkey -M $keymap '\e[23~' __awb_complete '\e[24~' __awb_run
  done
  typeset -g +x PS1=$'%{\e]133;B;aid='${__awb_dir:t}$'\a%}' PS2=$'%{\e]133;A;k=s;aid='${__awb_dir:t}$'\a%}' RPS1= RPS2=
  precmd_functions=(${precmd_functions:#__awb_prompt} __awb_prompt)
  preexec_functions=(${preexec_functions:#__awb_started} __awb_started)
  builtin printf %s "$PWD" >|"$__awb_dir/cwd"
  __awb_mark "D;$__awb_status;${${jobstates:+jobs}}"
}

precmd_functions+=(__awb_prompt)
