#!/bin/bash
# What build.sh and install.sh share; the host puts it before each. Both run as root in a VM, make a new root in a
# folder, run the package managers in it, and pack what changed as /var/tmp/layer.erofs.
set -euo pipefail
export PATH=/usr/local/bin:/usr/sbin:/usr/bin LANG=C.UTF-8
private=/run/bulkhead/private
build=$private/disk/build
root=$build/root
upper=$build/upper
libraries=/usr/lib/x86_64-linux-gnu
# The Debian root of `base`, which every template carries.
system=$private/system
[ -d "$system/usr" ] || system=$private/template
# Followed by a path below /run/system, this starts one of its programs in the new root, whatever C library that has.
borrowed=("/run/system$libraries/ld-linux-x86-64.so.2" --library-path "/run/system$libraries")

refuse() {
  echo "$*" >&2
  exit 1
}

# stack LOWER...: the new root is an overlay of these, newest first, and the layer is what changes.
stack() {
  local lowers=("${@/#/$private/}") IFS=:
  mkdir -p "$root" "$upper" "$build/work"
  LIBMOUNT_FORCE_MOUNT2=always mount -t overlay overlay "$root" \
    -o "lowerdir=${lowers[*]},upperdir=$upper,workdir=$build/work,index=off,metacopy=off,redirect_dir=off"
}

# configure SOURCES: stdin holds the variables. What is mounted here stays out of the layer.
configure() {
  local folder
  cat >"$build/environment"
  mkdir -p "$build"/run/{system,apt/lists/partial,apt/archives/partial}
  mkdir -m 1777 "$build/tmp" "$build/run/lock"
  mount --bind "$system" "$build/run/system"
  for folder in /dev /proc /sys "$build/tmp" "$build/run"; do
    mount --rbind "$folder" "$root/${folder##*/}"
  done
  # For an image, whose own sources are out of reach.
  printf %s "$1" >"$build/run/apt/sources.list"
  printf '%s\n' 'Dir::Etc::sourcelist "/run/apt/sources.list";' 'Dir::Etc::sourceparts "-";' \
    'Dir::State::lists "/run/apt/lists";' 'Dir::Cache "/run/apt";' >"$build/run/apt/apt.conf"
  # For a cache that asks no archive. The host names one of these files in APT_CONFIG.
  echo 'Acquire::Check-Valid-Until "false";' >"$build/run/apt/expired.conf"
  cat "$build"/run/apt/{apt,expired}.conf >"$build/run/apt/apt-expired.conf"
}

# Runs a command in the new root, with the variables that were given to `configure`.
inside() {
  local variables
  mapfile -d '' variables <"$build/environment"
  env -i -- "${variables[@]}" /usr/sbin/chroot "$root" "$@" 4>&-
}

# Prints where a program is in the new root.
locate() {
  inside /bin/bash -c "type -P $1" ||
    refuse "The template has no $1 on its PATH. It needs an image that has it${2:+, or $2}."
}

# An image often has npm itself in /usr/local/lib, where an install would remove it as unwanted.
npm_prefix() {
  if [ -d "$root/opt/bulkhead-npm" ]; then echo /opt/bulkhead-npm; else echo /usr/local/lib; fi
}

# Each of the next three takes whether packages' own scripts may run, any flags, "--", and the packages.

# add_pip PYTHON ...
add_pip() {
  local python=$1 scripts=$2
  shift 2
  "$scripts" || set -- --no-build "$@"
  : >"$build/before-pip"
  # From a cache in the same file system, uv links each file, where it would otherwise write it a second time.
  inside "${borrowed[@]}" /run/system/usr/local/bin/uv pip install --python "$python" --no-python-downloads \
    --break-system-packages --no-config --no-progress --cache-dir /.uv-cache --link-mode hardlink "$@"
  rm -rf "$root/.uv-cache"
  compile_python "$python"
}

# Code cannot write bytecode beside installed files, and would compile them again at every import. Packages' test suites
# are most of the source and are left out. Each processor takes a part.
compile_python() {
  local part parts compilers=()
  parts=$(nproc)
  find "$upper" -type d -name tests -prune -o -type f -path '*-packages/*.py' -cnewer "$build/before-pip" -printf '/%P\n' \
    >"$build/sources"
  for ((part = 1; part <= parts; part++)); do
    split --number "r/$part/$parts" "$build/sources" | inside "$1" -W ignore -m compileall -qq -i - &
    compilers+=($!)
  done
  wait "${compilers[@]}" || true
}

add_npm() {
  local scripts=$1
  shift
  "$scripts" || set -- --ignore-scripts "$@"
  locate npm "npm under apt in its file" >/dev/null
  inside npm install --prefix "$(npm_prefix)" --foreground-scripts --no-fund --no-progress --no-package-lock "$@"
}

# add_apt INSTALL ...: INSTALL is install_debs, or a function that calls it.
add_apt() {
  local install=$1 scripts=$2
  shift 2
  "$scripts" || set -- --download-only "$@"
  locate apt-get >/dev/null
  [ -s "$build/run/apt/sources.list" ] ||
    refuse "The template's image is not Debian, and the package cache serves only Debian's archive."
  : >"$build/skipped"
  # A root without manuals lacks the folders in which packages such as the JDK and PostgreSQL link theirs.
  inside mkdir -p /usr/share/man/man{1..8}
  apt_get update --error-on=any
  "$install" "$@"
  "$scripts" || unpack_without_scripts
}

# The cache serves whole indexes only, and has made its own retries.
apt_get() {
  inside apt-get -q -o Acquire::http::Timeout=3600 -o Acquire::Retries=0 -o Acquire::PDiffs=false \
    -o Acquire::Languages=none "$@"
}

install_debs() {
  apt_get install -y --no-install-recommends -o Dpkg::Use-Pty=0 -o Dir::Cache::archives=/tmp "$@"
}

# dpkg cannot skip maintainer scripts, so the packages are packed again without them.
unpack_without_scripts() {
  local deb tree=$build/tree removed
  compgen -G "$build/tmp/*.deb" >/dev/null || return 0
  for deb in "$build"/tmp/*.deb; do
    dpkg-deb --raw-extract "$deb" "$tree"
    removed=$(rm -fv "$tree"/DEBIAN/{preinst,postinst,prerm,postrm,config})
    [ -z "$removed" ] || dpkg-deb --field "$deb" Package >>"$build/skipped"
    dpkg-deb --nocheck -Znone --build "$tree" "$deb" >/dev/null
    rm -rf "$tree"
  done
  inside sh -c 'dpkg --force-depends --unpack /tmp/*.deb && dpkg --configure --pending'
}

# pack UNWANTED...
pack() {
  umount --lazy "$root"
  rm -rf "$build/tmp" "$@"
  mkfs.erofs --quiet /var/tmp/layer.erofs "$upper"
}
