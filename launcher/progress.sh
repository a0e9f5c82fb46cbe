# shellcheck shell=bash
# Runs the long steps of set-up with their output in a log, and shows only how far they have come.

# logged DESCRIBE COMMAND...: the function DESCRIBE gets each line of the output, and may say something of it.
# A failure shows the lines that give the cause, and keeps the log.
logged() {
  local log
  log=$(mktemp -t bulkhead-setup-XXXXXX.log) || return
  if "${@:2}" </dev/null 2>&1 | tee "$log" | follow_output "$1"; then
    rm "$log"
    return 0
  fi
  { grep -a -m 15 -E '^(E:|Err:|dpkg: error|sudo:|mvnw:|\[(ERROR|FATAL)\] +[^ ])|\.go:[0-9]+:' "$log" || tail -n 15 "$log"; } >&2
  say "The whole log is in $log"
  return 1
}

# Says every 30 s that a quiet step still runs, but not before its first line, when sudo may be asking for a password.
follow_output() {
  local line started=$SECONDS spoke=$SECONDS heard='' total=0 count=0
  while IFS= read -r -t 5 line || (($? > 128)); do
    if [ -n "$line" ]; then
      heard=yes
      ! "$1" "$line" || spoke=$SECONDS
    fi
    if [ -n "$heard" ] && ((SECONDS - spoke >= 30)); then
      say "  still working, after $((SECONDS - started)) s"
      spoke=$SECONDS
    fi
  done
}

# Each of these succeeds if it has said something.

describe_apt() {
  if [[ $1 =~ ^([0-9]+)\ upgraded,\ ([0-9]+)\ newly ]]; then
    total=$((BASH_REMATCH[1] + BASH_REMATCH[2]))
    return 1
  elif [[ $1 =~ ^Need\ to\ get\ ([0-9.,]+\ .?B) ]]; then
    say "  downloading ${BASH_REMATCH[1]}"
  elif [[ $1 == Unpacking\ * ]] && ((++count % 20 == 0 || count == total)); then
    say "  unpacked $count of $total packages"
  else
    return 1
  fi
}

describe_maven() {
  if [[ $1 == "Fetching Maven "* ]]; then
    say "  fetching ${1#Fetching }"
  elif [[ $1 =~ ^\[INFO\]\ Building\ (.*[^ ])\ +[^\ ]+\ +\[([0-9]+)/([0-9]+)\]$ ]]; then
    say "  module ${BASH_REMATCH[2]} of ${BASH_REMATCH[3]}: ${BASH_REMATCH[1]}"
  else
    return 1
  fi
}
