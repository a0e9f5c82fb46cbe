#!/bin/bash
# Runs as root in the installer's VM. It installs into a new overlay of the template and the sandbox's
# earlier layers, and packs what changed as /var/tmp/layer.erofs. The packages that were added go to
# descriptor 4, as lines of "NAME VERSION [skipped] [URL]" and then a zero byte. The environment points
# uv and npm at the package cache.
#
# usage: install.sh MANAGER EARLIER-LAYERS RUN-SCRIPTS [FLAG...] -- PACKAGE...
set -euo pipefail
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin LANG=C.UTF-8
manager=$1 earlier=$2 scripts=$3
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
  "$scripts" || set -- --no-build "$@"
  UV_HTTP_RETRIES=0 inside uv pip install --system --python /usr/bin/python3 --no-config --no-progress \
    --link-mode copy "$@"
  # Code cannot write bytecode beside these files, and would compile them again at every import.
  # Packages' test suites are most of the source and are left out.
  local sites=("$upper"/usr/local/lib/python3*/dist-packages)
  [ -d "${sites[0]}" ] || return 0
  (cd "$upper" && find "${sites[0]#"$upper/"}" -type d -name tests -prune -o -type f -name '*.py' -printf '/%p\n') |
    inside python3 -W ignore -m compileall -qq -i - || true
  find "${sites[0]}" -mindepth 2 -maxdepth 2 -type f -path '*.dist-info/METADATA' -exec awk '
    /^\r?$/ { nextfile } { sub(/\r$/, "") } $1 == "Name:" { name = $2 }
    $1 == "Version:" {
      origin = FILENAME; sub(/METADATA$/, "direct_url.json", origin); url = ""
      if ((getline json < origin) > 0 && match(json, /http:[^"]+/)) url = " " substr(json, RSTART, RLENGTH)
      close(origin); print name, $2 url
    }' {} + >&4
}

install_npm() {
  inside npm install --prefix /usr/local/lib --foreground-scripts --no-fund --no-update-notifier --no-progress \
    --no-package-lock --fetch-retries 0 "$@"
  python3 - "$upper/usr/local/lib" "$scripts" >&4 <<'PYTHON'
import glob, json, os, sys

top, scripts = sys.argv[1], sys.argv[2] == "true"

def load(folder):
    try:
        with open(folder + "/package.json", "rb") as file:
            return dict(json.load(file))
    except (OSError, ValueError, TypeError):
        return {}

def report(folder, wanted):
    for package in glob.glob(folder + "/node_modules/[!@]*") + glob.glob(folder + "/node_modules/@*/*"):
        manifest = load(package)
        if "name" in manifest and "version" in manifest:
            words = [manifest["name"], manifest["version"]]
            hooks = {"preinstall", "install", "postinstall"} & set(manifest.get("scripts") or ())
            if not scripts and (hooks or os.path.exists(package + "/binding.gyp")):
                words.append("skipped")
            if wanted.get(manifest["name"], "").startswith("http:"):
                words.append(wanted[manifest["name"]])
                # That address ends with this VM, and a later install would ask for it again.
                wanted[manifest["name"]] = manifest["version"]
            print(*words)
        report(glob.escape(package), {})

project = load(top)
report(top, project.get("dependencies", {}))
if project:
    with open(top + "/package.json", "w") as file:
        json.dump(project, file, indent=2)
PYTHON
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

install_apt() {
  list_debs() { dpkg-query --admindir "$root/var/lib/dpkg" --show --showformat '${Package} ${Version}\n' | sort; }
  list_debs >"$build/before"
  : >"$build/skipped"
  export DEBIAN_FRONTEND=noninteractive
  local apt=(apt-get -q -o Acquire::http::Timeout=3600 -o Acquire::Retries=0)
  "$scripts" || set -- --download-only "$@"
  inside "${apt[@]}" update --error-on any
  inside "${apt[@]}" install -y --no-remove \
    -o APT::Cmd::Pattern-Only=true -o Dpkg::Use-Pty=0 -o Dir::Cache::archives=/tmp "$@"
  "$scripts" || unpack_without_scripts
  list_debs | comm -13 "$build/before" - |
    awk 'FILENAME != "-" { skipped[$1]; next } { print $0 ($1 in skipped ? " skipped" : "") }' "$build/skipped" - >&4
}

mount_root
"install_$manager" "$@"
printf '\0' >&4
umount --lazy "$root"
rm -rf "$build/tmp" "$upper"/var/{cache/apt,lib/apt/lists,log}
mkfs.erofs --quiet /var/tmp/layer.erofs "$upper"
