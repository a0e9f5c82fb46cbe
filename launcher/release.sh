# shellcheck shell=bash
# shellcheck disable=SC2154 # Variables are shared with ./bulkhead, which sources this file.
# Packs a build as a tarball and a .deb, which need neither Maven nor Go.

# make_release [FOLDER]
make_release() {
  [[ $# -le 1 && ${1:-} != -* ]] || fail "usage: bulkhead package [FOLDER]"
  local out=${1:-$root/target} stamp version
  stamp=$(stamp_of "$root")
  need_jdk
  [ -d "$builds/$stamp" ] || need_build_packages
  install_needed
  hold_build "$stamp"

  mkdir -p "$out" || fail "cannot make the folder $out."
  stage=$(mktemp -d)
  trap 'rm -rf "$stage"' EXIT
  version=$(run_build --version)
  version=${version#bulkhead }
  local tree=$stage/bulkhead-$version
  gather_release "$tree"

  local tarball=bulkhead-$version-linux-x86_64.tar.gz deb=bulkhead_${version}_amd64.deb
  tar -czf "$stage/$tarball" --sort=name --owner=0 --group=0 --numeric-owner -C "$stage" "${tree##*/}"
  mv "$stage/$tarball" "$out"
  echo "$out/$tarball"
  if command -v dpkg-deb >/dev/null; then
    make_deb "$tree" "$version" "$stage/$deb" >&2
    mv "$stage/$deb" "$out"
    echo "$out/$deb"
  else
    say "No .deb was made, since this system has no dpkg-deb."
  fi
}

run_build() {
  "$jdk/bin/java" "${jvm_flags[@]}" "${archive_flags[@]}" -cp "$build/quarkus-run.jar" "$main_class" "$@" </dev/null
}

# The agent is in the jars. So are the templates and policies, of which these copies are for people to start from.
gather_release() {
  mkdir -p "$1"/{app,launcher}
  find "$build" -mindepth 1 -maxdepth 1 ! -name 'classes-*' -exec cp -r -t "$1/app" {} +
  cp "$root"/launcher/{{toolchain,progress,host,packages,archive,allow-bubblewrap}.sh,training.*,bulkhead.service} "$1/launcher"
  cp -r "$root"/{bulkhead,LICENSE,README.md,CONTRIBUTING.md,docs,templates,tool-policies/policies} "$1"
  run_build completion >"$1/launcher/completion.bash"
  chmod -R u=rwX,go=rX "$1"
}

# make_deb TREE VERSION FILE: uses the tree up.
make_deb() {
  local top=$stage/deb size
  local home=$top/usr/lib/bulkhead manual=$top/usr/share/doc/bulkhead
  mkdir -p "$top"/{DEBIAN,usr/bin,usr/lib/systemd/system,usr/share/bash-completion/completions} "$manual"
  mv "$1" "$home"
  ln -s ../lib/bulkhead/bulkhead "$top/usr/bin/bulkhead"
  mv "$home"/{README.md,CONTRIBUTING.md,docs,templates,policies} "$manual"
  mv "$home/LICENSE" "$manual/copyright"
  mv "$home/launcher/completion.bash" "$top/usr/share/bash-completion/completions/bulkhead"
  sed 's#^ExecStart=/opt/bulkhead/#ExecStart=/usr/bin/#' "$home/launcher/bulkhead.service" \
    >"$top/usr/lib/systemd/system/bulkhead.service"
  rm "$home/launcher/bulkhead.service"
  read -r size _ < <(du -sk --apparent-size "$top/usr")
  cat >"$top/DEBIAN/control" <<EOF
Package: bulkhead
Version: $2
Architecture: amd64
Maintainer: ${DEBFULLNAME:-Bulkhead} <${DEBEMAIL:-root@localhost}>
Installed-Size: $size
Depends: default-jre-headless (>= 2:1.17) | openjdk-17-jre-headless | java17-runtime-headless, bubblewrap, ca-certificates, qemu-system-x86
Recommends: debian-archive-keyring, erofs-utils, mmdebstrap, mount, uidmap
Section: devel
Priority: optional
Description: MCP server that runs each tool in its own microVM
 Bulkhead lets LLM clients run code, read and write files and install
 packages, with only the folders, secrets and hosts that a policy grants.
EOF
  chmod -R u=rwX,go=rX "$top"
  # Jars are compressed already, so xz would only take longer.
  dpkg-deb --root-owner-group -Zgzip --build "$top" "$3"
}
