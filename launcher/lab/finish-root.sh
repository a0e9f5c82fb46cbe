#!/bin/bash
# mmdebstrap's last hook: turns a Debian root into the lab guest's disk and kernel, which it leaves in ROOT/.out.
set -euo pipefail
root=$1
mkdir -p "$root"/.out/view "$root/lab"
chroot "$root" useradd --uid 1000 --user-group tester
printf '127.0.0.1 localhost lab\n::1 localhost\n' >"$root/etc/hosts"
# All that changes from run to run is on the second disk, the real init too.
cat >"$root/init" <<'INIT'
#!/bin/sh
mount -t proc proc /proc && mount -t sysfs sys /sys && { mountpoint -q /dev || mount -t devtmpfs dev /dev; }
for _ in $(seq 100); do
  [ -e /dev/nvme0n2 ] || sleep 0.1
done
mount -o noatime,nobarrier,noinit_itable /dev/nvme0n2 /lab && exec /lab/init.sh
INIT
chmod 755 "$root/init"
mv "$root"/boot/vmlinuz-* "$root/.out/kernel"
# A plain bind shows the root without what mmdebstrap has mounted in it. The image is written outside that view.
mkdir "$root/.out/image"
# shellcheck disable=SC2016 # the inner shell expands these
unshare --mount sh -c 'mount --bind "$1" "$1/.out/view" && mount -t tmpfs none "$1/.out/view/.out" &&
  chroot "$1" mke2fs -q -t ext4 -O ^has_journal -d /.out/view /.out/image/root.ext4 1200M' sh "$root"
mv "$root/.out/kernel" "$root/.out/image"
