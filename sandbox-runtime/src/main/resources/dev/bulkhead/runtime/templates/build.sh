#!/bin/bash
# Runs as root in the VM that builds a template, once for each step. The VM has booted `base`, and the
# new root is a folder on its disk. Answers go to descriptor 4, ended by a zero byte.
#
# usage: build.sh STEP ARGUMENT...
set -euo pipefail
export PATH=/usr/local/bin:/usr/sbin:/usr/bin LANG=C.UTF-8
private=/run/bulkhead/private
build=$private/disk/build
root=$build/root
upper=$build/upper
libraries=/usr/lib/x86_64-linux-gnu

# Runs a command in the new root, with the variables that were given to `configure`.
inside() {
  local variables
  mapfile -d '' variables <"$build/environment"
  env -i -- "${variables[@]}" /usr/sbin/chroot "$root" "$@" 4>&-
}

has() { inside /bin/bash -c "$1" >/dev/null 2>&1; }

refuse() {
  echo "$*" >&2
  exit 1
}

# stack LOWER...: the new root is an overlay of these, newest first, and the layer is what changes.
step_stack() {
  local lowers=("${@/#/$private/}") IFS=:
  mkdir -p "$root" "$upper" "$build/work"
  LIBMOUNT_FORCE_MOUNT2=always mount -t overlay overlay "$root" \
    -o "lowerdir=${lowers[*]},upperdir=$upper,workdir=$build/work,index=off,metacopy=off,redirect_dir=off"
}

# The new root is the image on stdin, and the layer is all of it. The host has resolved the image's
# links and whiteouts, and has made /.bulkhead if the image needs something of Debian's.
step_unpack() {
  mkdir -p "$root" "$upper"
  tar --extract --numeric-owner --same-permissions --warning=no-timestamp --directory "$upper"
  if [ -d "$upper/.bulkhead" ]; then
    cp -L /usr/bin/bash "$libraries"/{ld-linux-x86-64.so.2,libc.so.6,libtinfo.so.6} \
      /etc/ssl/certs/ca-certificates.crt "$upper/.bulkhead"
  fi
  mount --bind "$upper" "$root"
}

# configure CACHE-URL SUITE...: stdin holds the variables. What is mounted here stays out of the layer.
step_configure() {
  local cache=$1 folder suite
  shift
  cat >"$build/environment"
  mkdir -p "$build"/{run/system,run/apt/lists/partial,run/apt/archives/partial,tmp}
  chmod 1777 "$build/tmp"
  mount --bind "$private/template" "$build/run/system"
  for folder in /dev /proc /sys "$build/tmp" "$build/run"; do
    mount --rbind "$folder" "$root/${folder##*/}"
  done
  for suite; do
    echo "deb $cache/apt/$suite $suite main"
  done >"$build/run/apt/sources.list"
  # For an image, whose own sources are out of reach.
  printf '%s\n' 'Dir::Etc::sourcelist "/run/apt/sources.list";' 'Dir::Etc::sourceparts "-";' \
    'Dir::State::lists "/run/apt/lists";' 'Dir::Cache "/run/apt";' >"$build/run/apt/apt.conf"
  inside /bin/bash -c : || refuse "Its shell does not run. The image must hold programs for x86-64 Linux."
}

step_apt() {
  has 'type apt-get' || refuse "It has no apt-get."
  [ -s "$build/run/apt/sources.list" ] || refuse "It is not Debian, and the package cache serves only Debian's archive."
  inside /bin/bash -ec 'apt-get update -q --error-on any
    apt-get install -q -y --no-install-recommends -o Dpkg::Use-Pty=0 -o Dir::Cache::archives=/tmp -- "$@"' bash "$@"
}

step_pip() {
  has 'type python3' || refuse "It has no python3."
  # The uv of `base` is much quicker than pip, but needs glibc.
  cp /usr/local/bin/uv "$build/run/uv"
  if has '/run/uv --version'; then
    # shellcheck disable=SC2016 # the inner shell expands these
    inside /bin/bash -c '/run/uv pip install --python "$(type -P python3)" --break-system-packages --no-config \
      --no-progress --link-mode copy -- "$@"' bash "$@"
  else
    inside /bin/bash -c 'PIP_BREAK_SYSTEM_PACKAGES=1 python3 -m pip install --no-compile -- "$@"' bash "$@"
  fi
}

# Code cannot write bytecode beside these files, and would compile them again at every import.
# Packages' test suites are most of the source and are left out.
step_bytecode() {
  (cd "$upper" && find . -type d -name tests -prune -o -type f -path '*-packages/*.py' -cnewer "$build/run/uv" -printf '/%P\n') |
    inside /bin/bash -c 'python3 -W ignore -m compileall -qq -i -' || true
}

# Node looks in every ancestor's node_modules, for `import` as well as `require`.
step_npm() {
  has 'type npm' || refuse "It has no npm."
  inside /bin/bash -ec 'npm install --prefix /usr/local/lib --foreground-scripts --no-audit --no-fund --no-progress \
    --no-package-lock -- "$@"
    [ -e /node_modules ] || ln -s usr/local/lib/node_modules /node_modules' bash "$@"
}

# Debian's tar runs inside the new root, so that the root's own links lead where they will in a VM.
step_files() {
  inside "/run/system$libraries/ld-linux-x86-64.so.2" --library-path "/run/system$libraries" /run/system/usr/bin/tar \
    --extract --numeric-owner --same-permissions --keep-directory-symlink --no-overwrite-dir --warning=no-timestamp \
    --file - --directory /
}

step_setup() {
  cat >"$build/run/setup"
  inside /bin/bash -e -o pipefail /run/setup </dev/null
}

# Lines of a package URL's type, a name and a version. $1 is a root.
list_packages() {
  local system found
  shopt -s nullglob
  system=$(sed -n 's/^ID="\?\([a-z0-9._-]*\).*/\1/p' "$1"/{usr/lib,etc}/os-release 2>/dev/null | head -n 1) || true
  [ ! -f "$1/var/lib/dpkg/status" ] || awk -v type="deb/${system:-unknown}" '
    /^Package: / { name = $2 } /^Status: / { state = $4 } /^Version: / && state == "installed" { print type, name, $2 }' \
    "$1/var/lib/dpkg/status"
  [ ! -f "$1/lib/apk/db/installed" ] || awk -F : -v type="apk/${system:-unknown}" '
    $1 == "P" { name = $2 } $1 == "V" { print type, name, $2 }' "$1/lib/apk/db/installed"
  for found in "$1"/{usr,usr/local,opt/*,*venv}/lib/python3*/*-packages/*.dist-info; do
    found=${found##*/}
    found=${found%.dist-info}
    echo "pypi ${found%-*} ${found##*-}"
  done
  [ ! -d "$1/usr/local/lib/node_modules" ] ||
    find "$1/usr/local/lib/node_modules" -type f -regextype egrep -regex '.*/node_modules/(@[^/]+/)?[^/]+/package\.json' \
      -exec grep -HoEm 1 '"version" *: *"[^"]+"' {} + | sed -E 's|.*/node_modules/(.*)/package.json:.*"([^"]+)"$|npm \1 \2|' || true
}

step_survey() {
  list_packages / >&4
  printf '\0' >&4
}

step_pack() {
  {
    # shellcheck disable=SC2016 # the inner shell expands these
    inside /bin/bash -c 'for name in python3 node; do echo "program $name $(type -P $name)"; done'
    list_packages "$root"
    printf '\0'
  } >&4
  umount --lazy "$root"
  rm -rf "$build/tmp"
  mkfs.erofs --quiet /var/tmp/layer.erofs "$upper"
}

"step_$1" "${@:2}"
