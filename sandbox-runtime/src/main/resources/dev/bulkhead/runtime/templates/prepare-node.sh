#!/bin/bash
# Runs inside the new Debian root, and makes Node and npm quicker there. Its inputs lie beside it.
set -euo pipefail
in=${BASH_SOURCE[0]%/*}
own=/usr/lib/bulkhead/node
modules=/usr/share/nodejs

add_snapshot() {
  dpkg-divert --quiet --local --rename --divert /usr/libexec/node /usr/bin/node
  install -m 755 "$in/node-launcher.sh" /usr/bin/node
  ln -s "$(ldd /usr/libexec/node | awk '/libnode/ { print $3 }')" "$own/library"
  /usr/libexec/node --build-snapshot --snapshot-blob "$own/snapshot" "$in/node-snapshot.js"
  # The byte after the magic number gives the snapshot's kind. Node takes a custom one only on a processor with the
  # same features. This one has no machine code, like the default kind that Node's own releases run everywhere.
  # Without the stamps, the launcher does not use it.
  [ "$(od -An -tx1 -N 5 "$own/snapshot")" = ' 19 da 43 01 01' ] || return 0
  printf '\0' | dd of="$own/snapshot" bs=1 seek=4 conv=notrunc status=none
  touch --reference /usr/libexec/node "$own/program.stamp"
  touch --reference "$own/library" "$own/library.stamp"
  [ "$(node -p process.execPath)" = /usr/bin/node ] || rm "$own/library.stamp"
}

# An upgrade of npm's packages undoes these edits, and one that does not match changes nothing.
edit_npm() {
  # npm 9 loads its whole installer for any command, even `npm test`.
  sed -i "1s|^const Arborist = \(require(.*)\)$|function Arborist (options) { return new (\1)(options) }|" \
    "$modules/npm/lib/npm.js"
  sed -i "1s|^const { cleanUrl } = require('npm-registry-fetch')$|const cleanUrl = require('npm-registry-fetch/lib/clean-url.js')|" \
    "$modules/npm/lib/utils/replace-info.js"
  sed -i "/^const pacote = require('pacote')$/d; s|\bpacote\.|require('pacote').|" "$modules/npm/lib/utils/update-notifier.js"
  # /node_modules holds the installed packages. In a folder with no package.json, npm would take / for the project.
  sed -i "s|const hasNodeModules = await|const hasNodeModules = p !== '/' \&\& await|" "$modules/@npmcli/config/lib/index.js"
  # Handing each step of each unpacked file to another thread costs more than the step.
  sed -i 's|tar\.x(\(this\[_tarxOptions\]({ cwd: dest })\))$|tar.x({ ...\1, sync: true })|' "$modules/pacote/lib/fetcher.js"
}

recorded_npm() { node --require "$in/npm-recorder.js" /usr/bin/npm "$@"; }

# The cache holds what the usual commands load and run, here on a project whose one dependency comes from loopback.
add_npm_cache() (
  local port
  install -m 644 "$in/npm-cache.js" "$own"
  sed -i "1a require('$own/npm-cache.js')" "$modules"/npm/bin/np{m,x}-cli.js
  export npm_config_audit=false npm_config_update_notifier=false npm_config_loglevel=error
  unset http_proxy https_proxy
  mkdir -p "$HOME"/training/{library/bin,project}
  cd "$HOME/training/library"
  echo '{"name": "library", "version": "1.0.0", "bin": "bin/main"}' >package.json
  echo '#!/bin/true' >bin/main
  recorded_npm pack
  coproc server { exec python3 -u -m http.server --bind 127.0.0.1 0 2>/dev/null; }
  trap 'kill $!' EXIT
  read -r -t 60 _ _ _ _ _ port _ <&"${server[0]}"
  cd ../project
  echo '{"name": "project", "version": "1.0.0", "scripts": {"test": "library"}}' >package.json
  recorded_npm install "http://127.0.0.1:$port/library-1.0.0.tgz"
  recorded_npm ci --cache "$HOME/training/empty"
  recorded_npm test
  recorded_npm exec library
)

mkdir -p "$own" /usr/libexec
add_snapshot
edit_npm
add_npm_cache >/dev/null
