#!/bin/bash
# Runs as root in a guest. Prints the lines in which pip and Corepack keep their default hosts, which neither has a
# command to show. Starting them would also take seconds under emulation.
set -u
# The Debian root of `base`, which every template carries. An image may lack pip, Corepack and grep.
system=/run/bulkhead/private/system
[ -d "$system/usr" ] || system=/run/bulkhead/private/template
libraries=$system/usr/lib/x86_64-linux-gnu

LC_ALL=C exec "$libraries/ld-linux-x86-64.so.2" --library-path "$libraries" "$system/usr/bin/grep" \
  --no-filename --max-count 1 --fixed-strings -e 'file_storage_domain="' -e /yarn/-/yarn- \
  "$system/usr/lib/python3/dist-packages/pip/_internal/models/index.py" \
  "$system/usr/share/nodejs/corepack/dist/lib/corepack.cjs"
