#!/usr/bin/env bash
# Runs the Maven release pinned in .mvn/wrapper/maven-wrapper.properties.
#
# The release is fetched by whichever Maven the system has, however old, so that it comes through
# the mirrors, proxies and credentials of the user's own settings.xml.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
setting() { sed -n "s/^$1=//p" "$root/.mvn/wrapper/maven-wrapper.properties"; }
version=$(setting mavenVersion)
dists=${MAVEN_USER_HOME:-$HOME/.m2}/wrapper/dists
home=$dists/apache-maven-$version-verified

fail() {
  echo "mvnw: $1" >&2
  exit 1
}

fetch() (
  command -v mvn >/dev/null || fail "fetching Maven $version needs a system Maven. Install it: sudo apt-get install maven"
  echo "Fetching Maven $version" >&2
  mkdir -p "$dists"
  work=$(mktemp -d "$dists/fetch.XXXXXX")
  trap 'rm -rf "$work"' EXIT
  cd "$work"
  # An old Maven on a new JDK prints warnings that are of no use unless it fails.
  said=$(mvn -B -q org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy \
    "-Dartifact=org.apache.maven:apache-maven:$version:tar.gz:bin" -DoutputDirectory=. 2>&1 </dev/null) ||
    fail "Maven $version could not be fetched."$'\n'"$said"
  archive=apache-maven-$version-bin.tar.gz
  echo "$(setting distributionSha512Sum)  $archive" | sha512sum --check --status ||
    fail "$archive does not have the pinned checksum. Delete it from the local Maven repository and try again."
  tar -xzf "$archive"
  # The rename fails only when another run got there first.
  mv -T "apache-maven-$version" "$home" 2>/dev/null || [ -x "$home/bin/mvn" ]
)

[ -x "$home/bin/mvn" ] || fetch
exec "$home/bin/mvn" "$@"
