# Runs one call's code between loading and saving the shell's state. These lines are joined into one,
# so each statement ends in a semicolon. After them, descriptor 3 holds four texts with zero bytes between:
# the granted variables' names, a folder, the state and the code. The new state goes to descriptor 4.
# shellcheck shell=bash disable=SC2064,SC2154
IFS= read -r -d '' -u 3 __bh_granted;
IFS= read -r -d '' -u 3 __bh_cwd;
IFS= read -r -d '' -u 3 __bh_state;
IFS= read -r -d '' -u 3 __bh_code;
# Descriptor 3 is a file in memory, and serves as scratch space from here on.
exec {__bh_scratch}<&3 {__bh_reply}>&4 3<&- 4>&-;
__bh_save() {
  { set +eux; } 2>/dev/null;
  trap - DEBUG ERR RETURN;
  [[ $BASHPID == "$$" && -z $__bh_saved ]] || return 0;
  __bh_saved=1;
  shopt -s extglob;
  builtin compgen -v -X "@(__bh_*|_|BASH|BASH_*|BASHOPTS|BASHPID|COMP_WORDBREAKS|DIRSTACK|EPOCH*|EUID|FUNCNAME|GROUPS|HISTCMD|HOST@(NAME|TYPE)|IFS|LINENO|MACHTYPE|OPT@(ERR|IND)|OSTYPE|PIPESTATUS|PPID|PS4|PWD|?(S)RANDOM|SECONDS|SHELLOPTS|SHLVL|UID|$__bh_granted)" >|"/dev/fd/$__bh_scratch";
  builtin mapfile -t __bh_names <"/dev/fd/$__bh_scratch";
  {
    builtin printf 'builtin cd -- %q\n' "$PWD";
    builtin declare -p -- "${__bh_names[@]}";
    builtin unset -f __bh_save;
    builtin declare -f;
    builtin declare -Fx;
    builtin printf 'builtin umask ';
    builtin umask;
    builtin printf '\0';
  } 1>&"$__bh_reply" 2>/dev/null;
};
[[ $__bh_state ]] || builtin cd /workspace;
shopt -s extglob;
eval "$__bh_state" 2>/dev/null;
shopt -u extglob;
[[ $PWD != / || $__bh_state == 'builtin cd -- /'$'\n'* ]] || builtin cd /workspace;
[[ -z $__bh_cwd ]] || builtin cd -- "$__bh_cwd" || exit;
trap '[[ $__bh_saved ]] || __bh_save' EXIT;
__bh_saved=;
eval "$__bh_code";
{ __bh_status=$?; } 2>/dev/null;
{ set +eux; } 2>/dev/null;
__bh_save;
exit "$__bh_status";
