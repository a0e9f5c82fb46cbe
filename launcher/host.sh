# shellcheck shell=bash
# shellcheck disable=SC2154 # Variables are shared with ./bulkhead, which sources this file.
# Checks what only root can mend on a host, before any long work begins.

# As the jail does, for root too: what bubblewrap starts has to use a capability.
jail_works() {
  if is_root; then
    bwrap --ro-bind / / --unshare-net setpriv --reuid=65533 true
  else
    bwrap --ro-bind / / --unshare-user --unshare-net true
  fi
}

# As `isolation: process` does: an ordinary user has to use a capability in a user namespace.
process_mode_works() {
  local as_user=()
  ! is_root || as_user=(setpriv --reuid=65532 --regid=65532 --clear-groups)
  "${as_user[@]}" bwrap --ro-bind / / --chdir / --unshare-all --unshare-user --cap-add CAP_SYS_ADMIN unshare --uts true
}

apparmor_restricts() {
  local profiles=/etc/apparmor.d
  if test -e "$profiles/bwrap-userns-restrict" && ! test -e "$profiles/disable/bwrap-userns-restrict"; then
    return 0
  fi
  ! test -e "$profiles/bulkhead-bwrap" && grep -qsx 1 /proc/sys/kernel/apparmor_restrict_unprivileged_userns
}

# offer_apparmor_profile TRIAL. The profile loosens the whole host, so only a person's answer installs it, even for root.
offer_apparmor_profile() {
  local script=$root/launcher/allow-bubblewrap.sh answer sudo=(sudo)
  if ! apparmor_restricts || "$1" </dev/null >/dev/null 2>&1; then
    return 0
  fi
  ! is_root || sudo=()
  say "AppArmor restricts bubblewrap, which confines Bulkhead's VMs. A profile can lift that, for all users of this host."
  if can_ask && read -r -p "Install the profile? [y/N] " answer </dev/tty && [[ $answer == [yY]* ]]; then
    "${sudo[@]}" "$script" </dev/null >&2 || say "The profile could not be installed."
  else
    say "To install it, run: sudo ${script@Q}"
  fi
}

# stop_tests CAUSE COMMAND
stop_tests() {
  fail "the tests cannot run, since $1. Run this, then try again:"$'\n'"  $2"
}

# The tests of `isolation: process` need the device. Its mode is the host's business, so it is never changed here.
require_fuse() {
  if ! test -e /dev/fuse; then
    stop_tests "/dev/fuse is missing (a container needs --device /dev/fuse)" \
      "sudo sh -c 'modprobe fuse && chmod 666 /dev/fuse'"
  elif ! test -r /dev/fuse || ! test -w /dev/fuse; then
    stop_tests "this user may not open /dev/fuse" "sudo chmod 666 /dev/fuse"
  fi
}

require_namespaces() {
  local said
  offer_apparmor_profile process_mode_works
  if ! said=$(process_mode_works </dev/null 2>&1); then
    ! apparmor_restricts || fail "the tests cannot run without that profile."
    stop_tests "user namespaces do not work ($said)" \
      "sudo sysctl -e user.max_user_namespaces=15000 kernel.unprivileged_userns_clone=1"
  fi
  if ! is_root && command -v mmdebstrap >/dev/null && ! said=$(mmdebstrap --unshare-helper true </dev/null 2>&1); then
    stop_tests "this user has no subordinate ids to build a template with ($said)" \
      "sudo usermod --add-subuids 200000-265535 --add-subgids 200000-265535 $(id -un)"
  fi
}
