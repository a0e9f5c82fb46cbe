#!/bin/bash
# Runs mmdebstrap and removes its work folder, also when the caller is killed.
#
# usage: bootstrap.sh WORK run MMDEBSTRAP-ARGUMENT...   (as the leader of a process group)
#        bootstrap.sh WORK clean
set -u
work=$1
action=$2
shift 2

clean() {
  [ -d "$work" ] && [ -O "$work" ] && [ ! -L "$work" ] || return 0
  # Without root, the files belong to subordinate ids, which only a user namespace can remove.
  if [ "$(id -u)" != 0 ] && compgen -G "$work/mmdebstrap.*" >/dev/null; then
    mmdebstrap --unshare-helper find "$work" -xdev -mindepth 2 -delete
  fi
  rm -rf --one-file-system "$work"
}

if [ "$action" = clean ]; then
  clean
  exit
fi

# The caller holds our stdin open for as long as it lives.
exec 3<&0 </dev/null
trap : TERM PIPE
(
  read -r -u 3 _
  kill -TERM 0
) >/dev/null 2>&1 &
watcher=$!
TMPDIR=$work mmdebstrap "$@" 3<&-
status=$?
kill "$watcher" 2>/dev/null
clean >/dev/null 2>&1
exit "$status"
