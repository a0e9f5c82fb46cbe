#!/bin/bash
# mmdebstrap's last hook: turns a Debian root into a template. It runs as the root's own root user,
# finds its inputs in ROOT/.build/in and leaves its products in ROOT/.build/out.
set -euo pipefail
root=$1
in=$root/.build/in
out=$root/.build/out
mkdir -p "$out"

inside() {
  chroot "$root" /usr/bin/env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin HOME=/.build LC_ALL=C.UTF-8 \
    http_proxy="${http_proxy:-}" https_proxy="${https_proxy:-${HTTPS_PROXY:-}}" no_proxy="${no_proxy:-${NO_PROXY:-}}" "$@"
}

# Takes the ELF image out of a bzImage, as the x86 boot protocol lays it out. An emulated guest would
# need seconds to do that for itself. The payload's last four bytes give its size.
unpack_kernel() {
  local sectors offset length
  sectors=$(od -An -tu1 -j $((0x1f1)) -N 1 "$1")
  read -r offset length < <(od -An -tu4 -j $((0x248)) -N 8 "$1")
  dd if="$1" iflag=skip_bytes,count_bytes skip=$(((sectors + 1) * 512 + offset)) count=$((length - 4)) bs=1M status=none |
    inside zstd -d # which reads xz and LZ4 too
}

# The kernel is unpacked, not installed: its package would pull in an initramfs generator.
fetch_kernel() {
  local image modules
  image=$(inside apt-cache depends "$(<"$in/kernel")" | awk '$1 == "Depends:" && $2 ~ /^linux-image-/ { print $2; exit }')
  inside env -C /.build apt-get -q -o APT::Sandbox::User=root -o Acquire::https::CaInfo=/.build/in/ca.pem download "$image"
  inside sh -c 'dpkg-deb -x /.build/linux-image-*.deb /.build/kernel'
  unpack_kernel "$root"/.build/kernel/boot/vmlinuz-* >"$out/vmlinux"
  modules=$(find "$root/.build/kernel" -type d -name kernel -path '*/modules/*' -prune)
  while read -r module; do
    # A module that is missing here is built into the kernel.
    find "$modules" -name "$module.ko.xz" | while read -r packed; do
      inside xz -d <"$packed" >"$out/$module.ko"
    done
  done <"$in/modules"
}

install_python_packages() {
  rm -f "$root"/usr/lib/python3*/EXTERNALLY-MANAGED
  [ -s "$in/pip" ] || return 0
  inside PIP_CONFIG_FILE=/.build/in/pip.conf pip install --quiet --no-cache-dir --root-user-action=ignore \
    --cert /.build/in/ca.pem --only-binary :all: --requirement /.build/in/pip
}

record_default_registries() {
  inside python3 -c 'from pip._internal.models.index import PyPI; print(PyPI.simple_url)' >"$out/registry-pip"
  inside npm config get registry >"$out/registry-npm"
}

# Points apt at the host's package cache. The indexes and apt's binary cache stay in the image under
# their new names, since making them again takes half a minute under emulation.
redirect_apt() {
  local cache lists=$root/var/lib/apt/lists suite site list
  cache=$(<"$in/apt-cache")
  # shellcheck disable=SC2016 # apt expands these
  inside apt-get indextargets --format '$(RELEASE) $(REPO_URI)' | sort -u >"$out/registry-apt"
  rm -f "$root"/etc/apt/sources.list.d/* "$root"/etc/apt/apt.conf.d/{00,99}mmdebstrap
  while read -r suite _; do
    echo "deb $cache/$suite $suite main"
    site=$(printf %s "${cache#*://}/$suite" | tr / _)
    for list in "$lists"/*_dists_"$suite"_*; do
      mv "$list" "$lists/${site}_dists_${list##*_dists_}"
    done
  done <"$out/registry-apt" >"$root/etc/apt/sources.list"
  printf 'APT::Install-Recommends "false";\nAcquire::Languages "none";\n' >"$root/etc/apt/apt.conf.d/50bulkhead"
  echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/bulkhead"
  inside apt-get clean
  inside apt-cache gencaches
}

set_up_guest() {
  inside useradd --uid 1000 --user-group --create-home --shell /bin/bash sandbox
  echo sandbox >"$root/etc/hostname"
  printf '127.0.0.1 localhost sandbox\n::1 localhost\n' >"$root/etc/hosts"
  rm -f "$root/etc/resolv.conf"
  printf 'nameserver 127.0.0.53\noptions timeout:5 attempts:1\n' >"$root/etc/resolv.conf"
  # Node looks in every ancestor's node_modules, for `import` as well as `require`.
  mkdir -p "$root/usr/local/lib/node_modules" "$root/workspace"
  ln -s usr/local/lib/node_modules "$root/node_modules"
  inside git config --system safe.directory '*'
  inside git config --system init.defaultBranch main
  inside git config --system user.name sandbox
  inside git config --system user.email sandbox@localhost
  printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d"
  chmod 755 "$root/usr/sbin/policy-rc.d"
}

echo "STEP fetching the kernel"
fetch_kernel
echo "STEP installing Python packages"
install_python_packages
echo "STEP preparing Node and Python"
inside bash /.build/in/prepare-node.sh
inside bash /.build/in/prepare-python.sh
record_default_registries
redirect_apt
set_up_guest
inside dpkg-query --show >"$out/packages.txt"
echo "STEP packing the image"
find "$root/var/log" -type f -delete
# A plain bind shows the root without what mmdebstrap has mounted in it.
mkdir "$root/.build/view"
# shellcheck disable=SC2016 # the inner shell expands these
unshare --mount sh -c 'mount --bind "$1" "$2" && mkfs.erofs --quiet --exclude-path=.build "$3" "$2"' \
  sh "$root" "$root/.build/view" "$out/root.erofs"
