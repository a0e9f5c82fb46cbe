# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154 # Variables are shared with ./bulkhead, which sources this file.
# Builds the server when its sources have changed.
#
# Each build lives in .bulkhead/builds/STAMP, where STAMP is a hash of the sources, and is never changed. A server
# holds a shared lock on its build for as long as it runs, so a rebuild neither alters nor removes its jars.

store=$root/.bulkhead
builds=$store/builds

# Lists the sources under the current folder, each ended by NUL.
list_sources() {
  local place places=()
  for place in pom.xml mvnw .mvn templates tool-policies sandbox-runtime mcp-server; do
    [ ! -e "$place" ] || places+=("$place")
  done
  find "${places[@]}" \
    -regex '[^/]*/\(target\|src/test\|\.jqwik-database\|\.cifuzz-corpus\)' -prune -o \
    -xtype f ! -name '*_test.go' -print0 | sort -z
}

stamp_of() {
  local hash
  hash=$(cd "$1" && list_sources | xargs -0 sha256sum | sha256sum) || fail "cannot read the sources in $1."
  echo "${hash:0:16}"
}

# Maven works on a copy, so that edits, deleted files' old classes and the developer's own Maven cannot get in.
compile() (
  local work=$store/work
  find_go || fail "building needs Go 1.19 or later on PATH."
  say "Building Bulkhead. The first build also fetches its libraries, which can take a few minutes."
  rm -rf "$work"
  mkdir "$work"
  cd "$root" || exit
  list_sources | xargs -0 cp -p --parents -t "$work"
  cd "$work" || exit
  [ "$(stamp_of .)" = "$1" ] || fail "the sources are being changed. Try again."
  logged describe_maven maven -Dmaven.test.skip=true package || fail "the build failed."
  mv -T mcp-server/target/quarkus-app "$builds/$1"
  rm -rf "$work"
)

prune_builds() {
  local old
  for old in "$builds"/*; do
    # The rename comes first, so that an interrupted removal leaves nothing that looks like a build.
    if [ "$old" != "$build" ] && rm -rf "$store/unused" && flock -n "$old" mv -T "$old" "$store/unused"; then
      rm -rf "$store/unused"
    fi
  done
}

# hold_build STAMP: makes the build if need be, sets build and archive_flags, and leaves the lock on descriptor 9.
hold_build() {
  build=$builds/$1
  if [ ! -d "$builds" ]; then
    mkdir -p "$builds" || fail "cannot write to $root, where the build is kept."
    echo '*' >"$store/.gitignore"
  fi
  exec 8<"$builds"
  if ! flock -w 2 8; then
    say "Waiting for another launcher's build."
    flock -w 1800 8 || fail "another launcher has been building for 30 minutes. End it, then try again."
  fi
  [ -d "$build" ] || compile "$1" </dev/null >&2
  use_archive "$build"
  exec 9<"$build"
  flock -s 9
  prune_builds
  exec 8<&-
}
