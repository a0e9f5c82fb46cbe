#!/usr/bin/env bash
# Lets bubblewrap make user namespaces and use capabilities in them, on a host whose AppArmor forbids that.
# It holds for every user and program of the host. docs/install.md says how to undo it.
#
# usage, as root: allow-bubblewrap.sh [FOLDER OF PROFILES]
set -euo pipefail
profiles=${1:-/etc/apparmor.d}
stock=$profiles/bwrap-userns-restrict
ours=$profiles/bulkhead-bwrap
umask 022

draft=$(mktemp)
trap 'rm -f "$draft"' EXIT
cat >"$draft" <<'PROFILE'
# Written by Bulkhead's allow-bubblewrap.sh.
abi <abi/4.0>,

profile bwrap /usr/bin/bwrap flags=(unconfined) {
  userns,
}
PROFILE

# The stock profile has the same name, so this replaces it in one step. A failure leaves the host as it was.
apparmor_parser --replace --skip-cache "$draft"
cat "$draft" >"$ours"
if [ -e "$stock" ]; then
  mkdir -p "$profiles/disable"
  ln -sfn "$stock" "$profiles/disable/${stock##*/}"
fi
echo "AppArmor allows bubblewrap its namespaces. The profile is $ours." >&2
