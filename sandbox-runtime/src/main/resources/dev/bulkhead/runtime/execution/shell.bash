# Runs one call's code between loading and saving the shell's state. These lines are joined into one,
# so each statement ends in a semicolon. After them, descriptor 3 holds nine texts with zero bytes between:
# the line that parts the reply's sections, the granted variables' names, whether this shell may stay, the call's
# own folder, the four scripts of a ShellState, and the code. The reply goes to descriptor 4, and ShellState reads it.
# A shell that may stay has a socket at descriptor 5, which reuse.go describes.
# shellcheck shell=bash disable=SC2016,SC2064,SC2154,SC2206,SC2317
mapfile -t -d '' -u 3 __bh_;
__bh_break=${__bh_[0]} __bh_granted=${__bh_[1]} __bh_cwd=${__bh_[3]} __bh_folder=${__bh_[4]};
__bh_definitions=${__bh_[5]} __bh_hooks=${__bh_[6]} __bh_modes=${__bh_[7]} __bh_code=${__bh_[8]};
__bh_given=(${__bh_granted//|/ });
exec {__bh_reply}>&4 {__bh_out}>&1 {__bh_err}>&2 4>&-;
[[ -z ${__bh_[2]} || ! -e /dev/fd/5 ]] || exec {__bh_script}<&3 {__bh_control}<&5;
exec 3<&- 5<&-;
unset __bh_;
if ! eval "$__bh_folder" 2>/dev/null && [[ -z $__bh_cwd ]]; then
  printf 'gone%s%s\0' "$__bh_break" "$__bh_folder" >&"$__bh_reply";
  exit 1;
fi;
mapfile __bh_limits 2>/dev/null </proc/self/limits;
# A shell that exits inside a function still has that function's variables in front of the global ones. A global is
# given an attribute, and whatever hides it is unset until that shows. Before 5.2, an array's may never show.
__bh_drop_locals() {
  ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 502)) || return 0;
  builtin mapfile -t __bh_names < <(builtin compgen -v);
  for __bh_name in "${__bh_names[@]}"; do
    [[ $__bh_name != @(__bh_*|BASH*|DIRSTACK|FUNCNAME|_) && ! -R $__bh_name ]] || continue;
    builtin declare -gt "$__bh_name";
    for __bh_i in "${FUNCNAME[@]}"; do
      [[ ${!__bh_name@a} != *t* ]] || break;
      builtin unset -v "$__bh_name";
    done;
    builtin declare -g +t "$__bh_name";
  done;
};
# Only the soft limits are kept, since no later call could raise a hard one again. With fewer than 20
# descriptors, this script could not start that call's code.
__bh_print_limits() {
  builtin mapfile __bh_now </proc/self/limits;
  [[ ${__bh_now[*]} != "${__bh_limits[*]}" ]] || return 0;
  __bh_i=0 __bh_limited=1;
  for __bh_name in t f d s c m u n l v x i q e r R; do
    ((++__bh_i));
    [[ ${__bh_now[__bh_i]} != *'open files'+(' ')?(1)[0-9]' '* ]] || continue;
    if [[ ${__bh_now[__bh_i]} != "${__bh_limits[__bh_i]}" ]]; then
      builtin printf 'builtin ulimit -S%s ' "$__bh_name";
      builtin ulimit "-S$__bh_name";
    fi;
  done;
};
__bh_save() {
  builtin unset -v __bh_ __bh_definitions __bh_code __bh_names;
  builtin printf %s "$__bh_break";
  builtin set -B;
  builtin trap -p {1..64};
  __bh_print_limits;
  builtin printf %s "$__bh_break" "$__bh_options" "$__bh_break" "$__bh_granted" "$__bh_break";
  builtin printf 'builtin cd -- %q%s' "$PWD" "$__bh_break";
  builtin unset -v __bh_now;
  builtin declare -p;
  builtin printf '%s' "$__bh_break";
  builtin set +o posix;
  builtin printf 'builtin umask ';
  builtin umask;
  ((${#__bh_arguments[@]} == 0)) || builtin printf '%s ' 'builtin set --' "${__bh_arguments[@]@Q}" $'\n';
  for ((__bh_i = ${#DIRSTACK[@]} - 1; __bh_i > 0; __bh_i--)); do
    builtin printf 'builtin pushd -n -- %q\n' "${DIRSTACK[__bh_i]}";
  done;
  builtin alias -p;
  builtin declare -f;
  builtin printf '\0';
};
# What a call can change here that the next must not find, or that saving the state undoes.
__bh_describe() {
  builtin trap -p EXIT;
  builtin enable -n;
  ((${#__bh_given[@]} == 0)) || builtin declare -p "${__bh_given[@]}";
  __bh_options=${__bh_options%% *};
  [[ /dev/stdin -ef /dev/null ]] || builtin printf input;
  builtin printf '%s,' "${__bh_options/:pipefail/}" "$!" "$0" "$__bh_limited" /proc/self/fd/*;
};
__bh_enter_again() {
  [[ -v OLDPWD ]] && __bh_name=$OLDPWD && builtin cd -- "$PWD" && OLDPWD=$__bh_name;
};
__bh_enter() {
  [[ $__bh_cwd ]] || return 0;
  builtin cd -- "$__bh_cwd" && return 0;
  builtin printf 'unchanged\0' 1>&"$__bh_reply";
  builtin exit 1;
};
# This is no function, since one would see neither the caller's arguments nor its DEBUG, ERR and RETURN traps.
__bh_end='
  __bh_options="$SHELLOPTS $BASHOPTS $__bh_first_options";
  builtin set +aeuvx;
  if [[ $BASHPID == "$$" ]]; then
    __bh_saved=1;
    [[ -z $FUNCNAME || $- == *[ET]* ]] || builtin printf %s "$__bh_hooks" 1>&"$__bh_reply";
    builtin trap -p DEBUG ERR RETURN 1>&"$__bh_reply";
    [[ -z $__bh_control ]] || builtin trap -p DEBUG ERR RETURN 1>&"$__bh_control";
    builtin trap - DEBUG ERR RETURN;
    [[ $FUNCNAME ]] || __bh_arguments=("$@");
    [[ -z $FUNCNAME ]] || __bh_drop_locals;
    [[ ! -v __bh_term ]] || { builtin unset -v TERM; builtin eval "$__bh_term"; };
    __bh_save 1>&"$__bh_reply";
  fi;
';
shopt -s extglob;
eval "$__bh_definitions" >/dev/null 2>&1;
builtin shopt -u extglob;
builtin shopt -s expand_aliases;
__bh_enter;
__bh_saved='' __bh_first_options=$BASHOPTS __bh_arguments=("$@");
builtin trap '{ [[ $__bh_saved ]] || builtin eval "$__bh_end"; } >/dev/null 2>&1' EXIT;
# Tracing and traps also see the commands around the code. What they print about those is dropped.
{
  [[ -z $__bh_control ]] || { __bh_options=$SHELLOPTS; __bh_describe; builtin printf ' \0'; } 1>&"$__bh_control";
  eval "$__bh_hooks$__bh_modes";
  eval "$__bh_code" 1>&"$__bh_out"- 2>&"$__bh_err"-;
  # This ends a call, and waits for the next: its folder, its code, and whether that can change only the folder.
  # Whatever can fail comes before the reading, since a new shell gets the code that this one has not read.
  while
    __bh_status=$?;
    if [[ ${__bh_stateless-} && $PWD == "$__bh_pwd" && ${OLDPWD-} == "$__bh_oldpwd" ]]; then
      __bh_saved=1;
    else
      builtin eval "$__bh_end";
      [[ $__bh_control ]] && __bh_describe 1>&"$__bh_control";
    fi &&
      builtin printf ' %s\0' "$__bh_status" 1>&"$__bh_control" &&
      builtin mapfile -n 1 -u "$__bh_control" __bh_ &&
      [[ ${__bh_[0]} ]] &&
      { [[ . -ef $PWD ]] || __bh_enter_again; } &&
      builtin mapfile -t -d '' -u "$__bh_script" __bh_;
  do
    __bh_cwd=${__bh_[0]} __bh_code=${__bh_[1]} __bh_stateless=${__bh_[2]} __bh_pwd=$PWD __bh_oldpwd=${OLDPWD-};
    [[ -z $__bh_cwd ]] || __bh_enter 2>&"$__bh_err";
    __bh_saved='' OPTIND=1 SECONDS=0;
    builtin hash -r;
    builtin eval "$__bh_code" 1>&"$__bh_out"- 2>&"$__bh_err"-;
  done;
} >/dev/null 2>&1;
builtin exit "${__bh_status:-1}";
