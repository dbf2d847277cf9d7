# Read as .zshenv. The user's own may set ZDOTDIR, which must point here until our .zshrc has been found.
__awb_dir=$ZDOTDIR
if [[ -n $AWB_ZDOTDIR ]]; then ZDOTDIR=$AWB_ZDOTDIR; else unset ZDOTDIR; fi
unset AWB_ZDOTDIR
[[ -r ${ZDOTDIR:-$HOME}/.zshenv ]] && source "${ZDOTDIR:-$HOME}/.zshenv"
__awb_zdotdir=${ZDOTDIR-}
ZDOTDIR=$__awb_dir
