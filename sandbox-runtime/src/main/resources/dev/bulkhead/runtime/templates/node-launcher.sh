#!/usr/bin/env -S CALLERS_LC_ALL=${LC_ALL} LC_ALL=C /bin/bash -p
# shellcheck shell=bash
# This is /usr/bin/node. Debian's Node has no startup snapshot, and compiles its own library at every start, so this
# gives it one. It is bash since dash drops variables with unusual names, and bash would warn of a missing locale.
if [ -n "$CALLERS_LC_ALL" ]; then
  { LC_ALL=$CALLERS_LC_ALL; } 2>/dev/null
else
  unset LC_ALL
fi
unset CALLERS_LC_ALL

# The snapshot has taken in Node's default settings, so a start with any others does without it.
has_default_settings() {
  [ -z "${NODE_OPTIONS+set}$NODE_DEBUG$NODE_PENDING_DEPRECATION$NODE_V8_COVERAGE$NODE_ICU_DATA$NODE_PRESERVE_SYMLINKS" ] || return
  while [[ $1 == -* && $1 != - && $1 != -- ]]; do
    case $1 in
    -e | --eval | -p | --print | -r | --require)
      [[ $# -gt 1 && $2 != -* ]] || return
      shift 2
      ;;
    --test | --input-type=*) shift ;;
    *) return 1 ;;
    esac
  done
}

# The snapshot fits only the build of Node that made it. The stamps have the times of that build's files.
is_stamped() { [[ ! $1 -nt /usr/lib/bulkhead/node/$2.stamp && ! $1 -ot /usr/lib/bulkhead/node/$2.stamp ]]; }

if is_stamped /usr/libexec/node program && is_stamped /usr/lib/bulkhead/node/library library && has_default_settings "$@"; then
  export NODE_OPTIONS=--snapshot-blob=/usr/lib/bulkhead/node/snapshot
fi
exec -a node /usr/libexec/node "$@"
