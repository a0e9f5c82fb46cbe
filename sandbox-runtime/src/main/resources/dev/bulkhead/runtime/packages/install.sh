#!/bin/bash
# Runs as root in the installer's VM. It installs into a new overlay of the template and the sandbox's
# earlier layers. The packages that were added go to descriptor 4, as lines of "NAME VERSION [skipped] [URL]"
# and then a zero byte. A line that starts with "!" tells of recommended packages that apt did not get.
# Stdin holds the variables of the new root.
#
# usage: install.sh MANAGER EARLIER-LAYERS APT-SOURCES PYTHON RUN-SCRIPTS [FLAG...] -- PACKAGE...
# shellcheck disable=SC2154 # root.sh comes before this file, and sets the folders

# A template may lack any program that this script uses, so it starts again in the Debian root.
if [ "$system" = "$private/system" ] && [ ! / -ef "$system" ]; then
  debian=("$system$libraries/ld-linux-x86-64.so.2" --library-path "$system$libraries")
  for folder in dev proc sys tmp var/tmp run; do
    "${debian[@]}" "$system/usr/bin/mount" --rbind "/$folder" "$system/$folder"
  done
  exec "${debian[@]}" "$system/usr/sbin/chroot" "$system" /bin/bash /dev/fd/3 "$@"
fi

manager=$1 earlier=$2 sources=$3 python=$4 scripts=$5
shift 5
unwanted=("$upper"/var/{cache/apt,lib/apt/lists,log})

install_pip() {
  local found
  add_pip "$python" "$scripts" "$@"
  mapfile -t found < <(find "$upper" -type f -regex '.*/\(site\|dist\)-packages/[^/]+\.dist-info/METADATA')
  ((${#found[@]})) || return 0
  [[ ${found[0]#"$upper"} =~ ^/(usr|opt)/ ]] ||
    refuse "The template's $python keeps its packages outside /usr and /opt, where an install cannot add files." \
      "The operator can move it to /opt, or list the packages in the template's file."
  awk '
    /^\r?$/ { nextfile } { sub(/\r$/, "") } $1 == "Name:" { name = $2 }
    $1 == "Version:" {
      origin = FILENAME; sub(/METADATA$/, "direct_url.json", origin); url = ""
      if ((getline json < origin) > 0 && match(json, /http:[^"]+/)) url = " " substr(json, RSTART, RLENGTH)
      close(origin); print name, $2 url
    }' "${found[@]}" >&4
}

install_npm() {
  local top entry
  add_npm "$scripts" "$@"
  top=$upper$(npm_prefix)
  # npm removes what `npm install --global` has put in the template. Without their whiteouts, those stay.
  for entry in "$top"/node_modules/{*,@*/*}; do
    [ ! -c "$entry" ] || unwanted+=("$entry")
  done
  python3 - "$top" "$scripts" >&4 <<'PYTHON'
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

# Debian's index is signed, so the cache cannot leave out of it what the rules refuse. apt learns of that at the
# download, before it has changed anything, and is then run again with those packages pinned out. If it cannot do
# without them, the last run has no recommended packages, and fails on what is truly needed.
install_with_recommended() {
  local round name refused log=$build/apt.log pins=$build/run/apt/preferences
  { [ ! -f "$root/etc/apt/preferences" ] || cat "$root/etc/apt/preferences"; } >"$pins"
  for round in 1 2 3; do
    if install_debs --install-recommends -o Dir::Etc::Preferences=/run/apt/preferences "$@" 2>&1 | tee "$log"; then
      [ "$round" = 1 ] || echo '!some-left-out' >&4
      return
    fi
    mapfile -t refused < <(sed -nE 's|^E: Failed to fetch \S*/([a-z0-9][a-zA-Z0-9.%+-]*)_\S*\.deb +403 .*|\1|p' "$log")
    rm -f "$build"/tmp/*.deb
    if ((${#refused[@]} == 0)); then
      ! grep -qE '^E: (Failed to fetch|Sub-process|Unable to locate|You don.t have enough)|No space left' "$log" || return 1
      break
    fi
    for name in "${refused[@]}"; do
      printf '\nPackage: %s\nPin: version *\nPin-Priority: -1\n' "${name//%2[bB]/+}" >>"$pins"
    done
  done
  install_debs "$@"
  echo '!all-left-out' >&4
}

install_apt() {
  local install=install_with_recommended
  [[ " $* " != *" --no-install-recommends "* ]] || install=install_debs
  list_debs() { dpkg-query --admindir "$root/var/lib/dpkg" --show --showformat '${Package} ${Version}\n' | sort; }
  list_debs >"$build/before"
  add_apt "$install" "$scripts" --no-remove -o APT::Cmd::Pattern-Only=true "$@"
  for folder in "$upper"/{bin,sbin,lib,lib64}; do
    [ -L "$folder" ] || [ ! -d "$folder" ] ||
      refuse "The packages have files in ${folder#"$upper"}, where an install cannot add any. The operator can list" \
        "them in the template's file, or use an image of Debian 12 or later."
  done
  list_debs | comm -13 "$build/before" - |
    awk 'FILENAME != "-" { skipped[$1]; next } { print $0 ($1 in skipped ? " skipped" : "") }' "$build/skipped" - >&4
}

lowers=(template)
for ((layer = 1; layer <= earlier; layer++)); do
  lowers=("$layer" "${lowers[@]}")
done
stack "${lowers[@]}"
configure "$sources"
"install_$manager" "$@"
printf '\0' >&4
pack "${unwanted[@]}"
