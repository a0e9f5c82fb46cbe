#!/bin/bash
# Runs as root in the VM that builds a template, once for each step. The VM has booted `base`, and the
# new root is a folder on its disk. Answers go to descriptor 4, ended by a zero byte.
#
# usage: build.sh STEP ARGUMENT...
# shellcheck disable=SC2154 # root.sh comes before this file, and sets the folders

step_stack() { stack "$@"; }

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

step_configure() {
  configure "$1"
  inside /bin/bash -c : || refuse "Its shell does not run. The image must hold programs for x86-64 Linux."
}

step_apt() { add_apt install_debs "$@"; }

step_npm() { add_npm "$@"; }

step_pip() {
  local python
  python=$(locate python3 "python3 under apt in its file")
  add_pip "$python" "$@"
}

# Debian's tar runs inside the new root, so that the root's own links lead where they will in a VM.
step_files() {
  inside "${borrowed[@]}" /run/system/usr/bin/tar \
    --extract --numeric-owner --same-permissions --keep-directory-symlink --no-overwrite-dir --warning=no-timestamp \
    --file - --directory /
}

step_setup() {
  cat >"$build/run/setup"
  inside /bin/bash -e -o pipefail /run/setup </dev/null
}

# os_release ROOT KEY
os_release() {
  sed -n "s/^$2=[\"']\?\([A-Za-z0-9._-]*\).*/\1/p" "$1"/{usr/lib,etc}/os-release 2>/dev/null | head -n 1 || true
}

# A line of "os ID VERSION", then lines of a package URL's type, a name and a version. A distribution's package also
# has its source's name and version. $1 is a root.
list_packages() {
  local system found
  shopt -s nullglob
  system=$(os_release "$1" ID)
  [ -z "$system" ] || echo "os $system $(os_release "$1" VERSION_ID)"
  [ ! -f "$1/var/lib/dpkg/status" ] || awk -v type="deb/${system:-unknown}" '
    function flush() {
      if (state == "installed") print type, name, version, (source ? source : name), (built != "" ? built : version)
      state = source = built = ""
    }
    /^Package: / { name = $2 } /^Status: / { state = $4 } /^Version: / { version = $2 }
    /^Source: / { source = $2; built = $3; gsub(/[()]/, "", built) } /^$/ { flush() } END { flush() }' \
    "$1/var/lib/dpkg/status"
  [ ! -f "$1/lib/apk/db/installed" ] || awk -F : -v type="apk/${system:-unknown}" '
    function flush() {
      if (name) print type, name, version, (source ? source : name), version
      name = source = ""
    }
    $1 == "P" { name = $2 } $1 == "V" { version = $2 } $1 == "o" { source = $2 } /^$/ { flush() } END { flush() }' \
    "$1/lib/apk/db/installed"
  for found in "$1"/{usr,usr/local,opt/*,*venv}/lib/python3*/*-packages/*.dist-info; do
    found=${found##*/}
    found=${found%.dist-info}
    echo "pypi ${found%-*} ${found##*-}"
  done
  for found in "$1"/{usr/local/lib,opt/bulkhead-npm}/node_modules; do
    [ ! -d "$found" ] || find "$found" -type f -regextype egrep -regex '.*/node_modules/(@[^/]+/)?[^/]+/package\.json' \
      -exec grep -HoEm 1 '"version" *: *"[^"]+"' {} + | sed -E 's|.*/node_modules/(.*)/package.json:.*"([^"]+)"$|npm \1 \2|' || true
  done
}

step_survey() {
  list_packages / >&4
  printf '\0' >&4
}

# installed_files PROGRAM PATTERN...: the files that match, from the folder above the one that really holds the program.
installed_files() {
  # shellcheck disable=SC2016 # the inner shell expands these
  inside /bin/bash -c 'program=$(type -P "$1") && cd "$(dirname "$(readlink -f "$program")")/.." || exit 0
    shopt -s nullglob
    for file in ${*:2}; do readlink -e "$file"; done' - "$@"
}

# in_jars MEMBER PATTERN: the first match in that member of the jars that stdin names.
in_jars() {
  local jar
  while read -r jar; do unzip -p "$root$jar" "$1" || true; done | grep -aoE "$2" | sed -n 1p
}

# Lines of "registry KIND ADDRESS": where the new root's Maven, Gradle, Go and Cargo look unless told otherwise. Only
# Go has a command that shows it.
default_registries() {
  local url='https://[a-z0-9.-]+' cargo
  {
    installed_files mvn 'lib/maven-model-builder*.jar' | in_jars '*/pom-4.0.0.xml' "$url/maven2"
    installed_files gradle 'lib/gradle-core-api*.jar' | in_jars '*/ArtifactRepositoryContainer.class' "$url/maven2"
  } | sed 's/^/registry maven /'
  installed_files gradle lib/{,plugins/}'gradle-dependency-management*.jar' |
    in_jars '*BaseRepositoryFactory.class' "$url/m2" | sed 's/^/registry gradle-plugins /'
  inside /bin/bash -c 'unset GOPROXY; HOME=/tmp go env GOPROXY GOSUMDB' |
    sed -E '1s/^([^,|]*).*/registry go \1/; 2s|^([^+ ]*).*|registry go-checksums https://\1|'
  # rustup's cargo only starts the real one.
  # shellcheck disable=SC2016 # the inner shell expands these
  cargo=$(inside /bin/bash -c 'readlink -e "$(rustup which cargo || type -P cargo)"') &&
    grep -aoE "sparse\+$url/" "$root$cargo" | sed -n '1s/^sparse+/registry cargo /p'
}

step_pack() {
  {
    # shellcheck disable=SC2016 # the inner shell expands these
    inside /bin/bash -c 'for name in python3 node; do echo "program $name $(type -P $name)"; done'
    list_packages "$root"
    default_registries 2>/dev/null || true
    printf '\0'
  } >&4
  pack
}

"step_$1" "${@:2}"
