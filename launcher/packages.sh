# shellcheck shell=bash
# shellcheck disable=SC2154 # Variables are shared with ./bulkhead, which sources this file.
# Finds out which system packages are missing, and installs them.

needed=()

# need PACKAGE PROGRAM
need() {
  command -v "$2" >/dev/null || needed+=("$1")
}

# Ubuntu 22.04's default JDK and Go are too old, but it has newer ones under other names.
is_jammy() {
  grep -qs '^UBUNTU_CODENAME=jammy' /etc/os-release
}

need_jdk() {
  local kind=jdk
  ! is_release || kind=jre
  if [ -n "$jdk" ]; then
    return
  elif is_jammy; then
    needed+=("openjdk-17-$kind-headless")
  else
    needed+=("default-$kind-headless")
  fi
}

need_build_packages() {
  need maven mvn
  need ca-certificates /usr/sbin/update-ca-certificates
  if find_go; then
    return
  elif is_jammy; then
    needed+=(golang-1.22-go)
  else
    needed+=(golang-go)
  fi
}

# To run VMs and to build their templates.
need_vm_packages() {
  need qemu-system-x86 qemu-system-x86_64
  need bubblewrap bwrap
  need util-linux setpriv
  # A host that runs imported templates may never build one. If it has to, the build says what is missing.
  if compgen -G "${XDG_CACHE_HOME:-${HOME:-}/.cache}/bulkhead/templates/*.imported.json" >/dev/null; then
    return
  fi
  need mmdebstrap mmdebstrap
  need erofs-utils mkfs.erofs
  need mount mount
  compgen -G '/usr/share/keyrings/debian-archive-keyring.*' >/dev/null || needed+=(debian-archive-keyring)
  is_root || need uidmap newuidmap
}

need_test_packages() {
  need shellcheck shellcheck
  need git git
  need curl curl
  need python3 python3
  python3 -c 'import ensurepip' 2>/dev/null || needed+=(python3-venv)
  need openssl openssl
  need nodejs node
  need npm npm
  need docker-registry docker-registry
  need busybox-static busybox
  command -v google-chrome >/dev/null || need chromium chromium
}

is_root() {
  [ "$(id -u)" = 0 ]
}

# Over stdio nobody is there to ask, even if the client was started in a terminal.
can_ask() {
  [ "$command" != stdio ] && [ -t 2 ] && { : </dev/tty; } 2>/dev/null
}

# Sets as_root to the words that run a command as root. Fails if the user has not agreed to that.
get_consent() {
  local answer
  as_root=()
  if is_root; then
    return 0
  elif ! command -v sudo >/dev/null; then
    return 1
  elif [ "${BULKHEAD_YES:-}" = 1 ] || [ "${CI:-}" = true ]; then
    as_root=(sudo)
    can_ask || as_root+=(-n)
  else
    can_ask || return 1
    read -r -p "Install them with sudo? [y/N] " answer </dev/tty || return 1
    as_root=(sudo)
    [[ $answer == [yY]* ]]
  fi
}

update_and_install() {
  # One broken source fails the update, yet the others may have all that is needed.
  "${apt[@]}" update || true
  "${apt[@]}" install -y --no-install-recommends "${needed[@]}"
}

install_needed() {
  ((${#needed[@]})) || return 0
  say "Bulkhead needs these packages: ${needed[*]}"
  command -v apt-get >/dev/null ||
    fail "this system has no apt-get. Install its equivalents of those Debian packages, then try again."
  local mend="sudo apt-get update && sudo apt-get install --no-install-recommends ${needed[*]}"
  get_consent || fail "nothing was installed. Run this, or set BULKHEAD_YES=1, then try again:"$'\n'"  $mend"

  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300)
  say "Installing them."
  logged describe_apt update_and_install ||
    fail "the packages could not be installed. Run this, then try again:"$'\n'"  $mend"
  needed=()
  find_jdk
  [ -n "$jdk" ] || fail "there is still no Java of version 17 or later. Install one, and set BULKHEAD_JDK to its folder."
}
