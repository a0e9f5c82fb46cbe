#!/bin/bash
# Runs as root in the installer's VM. It installs into a new overlay of the template and the sandbox's
# earlier layers, and packs what changed as /var/tmp/layer.erofs. The packages that were added go to
# descriptor 4, as lines of name and version and then a zero byte.
#
# usage: install.sh MANAGER EARLIER-LAYERS CACHE-URL PACKAGE...
set -euo pipefail
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin LANG=C.UTF-8
manager=$1 earlier=$2 cache=$3
shift 3
private=/run/bulkhead/private
build=$private/disk/build
root=$build/root
upper=$build/upper

mount_root() {
  local lowers=$private/template layer folder
  for ((layer = 1; layer <= earlier; layer++)); do
    lowers=$private/$layer:$lowers
  done
  mkdir -p "$root" "$upper" "$build/work" "$build/tmp"
  chmod 1777 "$build/tmp"
  LIBMOUNT_FORCE_MOUNT2=always mount -t overlay overlay "$root" \
    -o "lowerdir=$lowers,upperdir=$upper,workdir=$build/work,index=off,metacopy=off,redirect_dir=off"
  for folder in dev proc sys; do
    mount --rbind "/$folder" "$root/$folder"
  done
  mount --bind "$build/tmp" "$root/tmp"
}

inside() { HOME=/tmp chroot "$root" "$@" 4>&-; }

install_pip() {
  inside uv pip install --system --python /usr/bin/python3 --no-config --no-progress --link-mode copy \
    --default-index "$cache/pip/simple/" -- "$@"
  # Code cannot write bytecode beside these files, and would compile them again at every import.
  # Packages' test suites are most of the source and are left out.
  local sites=("$upper"/usr/local/lib/python3*/dist-packages)
  [ -d "${sites[0]}" ] || return 0
  (cd "$upper" && find "${sites[0]#"$upper/"}" -type d -name tests -prune -o -type f -name '*.py' -printf '/%p\n') |
    inside python3 -W ignore -m compileall -qq -i - || true
  find "${sites[0]}" -mindepth 2 -maxdepth 2 -type f -path '*.dist-info/METADATA' -exec awk '
    /^\r?$/ { nextfile } { sub(/\r$/, "") } $1 == "Name:" { name = $2 } $1 == "Version:" { print name, $2 }' {} + >&4
}

install_npm() {
  inside npm install --prefix /usr/local/lib --registry "$cache/npm/" --foreground-scripts \
    --no-audit --no-fund --no-update-notifier --no-progress --no-package-lock --fetch-retries 0 -- "$@"
  python3 - "$upper/usr/local/lib" >&4 <<'PYTHON'
import glob, json, sys

def report(folder):
    for package in glob.glob(folder + "/node_modules/[!@]*") + glob.glob(folder + "/node_modules/@*/*"):
        try:
            with open(package + "/package.json", "rb") as file:
                manifest = json.load(file)
            print(manifest["name"], manifest["version"])
        except (OSError, ValueError, KeyError):
            pass
        report(glob.escape(package))

report(sys.argv[1])
PYTHON
}

install_apt() {
  list_debs() { dpkg-query --admindir "$root/var/lib/dpkg" --show --showformat '${Package} ${Version}\n' | sort; }
  list_debs >"$build/before"
  inside apt-get update -q --error-on any
  DEBIAN_FRONTEND=noninteractive inside apt-get install -q -y --no-remove \
    -o APT::Cmd::Pattern-Only=true -o Dpkg::Use-Pty=0 -o Dir::Cache::archives=/tmp -- "$@"
  list_debs | comm -13 "$build/before" - >&4
}

mount_root
"install_$manager" "$@"
printf '\0' >&4
umount --lazy "$root"
rm -rf "$build/tmp" "$upper"/var/{cache/apt,lib/apt/lists,log}
mkfs.erofs --quiet /var/tmp/layer.erofs "$upper"
