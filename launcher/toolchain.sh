# shellcheck shell=bash
# Finds the JDK and Go.

# Sets jdk to the newest JDK from 17 on, or to nothing, and jvm_flags to suit it. BULKHEAD_JDK overrides the search.
# For a release, a JRE will do.
find_jdk() {
  local candidates home line found program=javac kind=JDK
  ! is_release || program=java kind="Java runtime"
  if [ -n "${BULKHEAD_JDK:-}" ]; then
    candidates=("$BULKHEAD_JDK")
  else
    candidates=("${JAVA_HOME:-}" /usr/lib/jvm/*)
    if found=$(command -v "$program"); then
      found=$(readlink -f "$found")
      candidates+=("${found%/bin/*}")
    fi
  fi
  jdk='' jdk_version=16
  for home in "${candidates[@]}"; do
    # Reading the release file is much quicker than asking each JVM.
    if [ -x "$home/bin/$program" ] && [ -r "$home/release" ]; then
      while read -r line; do
        if [[ $line =~ ^JAVA_VERSION=\"([0-9]+) ]] && ((BASH_REMATCH[1] > jdk_version)); then
          jdk=$home jdk_version=${BASH_REMATCH[1]}
        fi
      done <"$home/release"
    fi
  done
  if [ -n "${BULKHEAD_JDK:-}" ] && [ -z "$jdk" ]; then
    fail "BULKHEAD_JDK is $BULKHEAD_JDK, which is not a $kind of version 17 or later."
  fi

  # C1 alone would start about 0.1 s sooner, but it lacks the intrinsics that hashing and TLS need to be quick.
  jvm_flags=(
    -XX:+UseSerialGC -XX:-UsePerfData
    # The JVM's own messages would otherwise go to stdout.
    -Xlog:disable -Xlog:all=warning:stderr -XX:+DisplayVMOutputToStderr
    --enable-native-access=ALL-UNNAMED --add-opens=java.base/java.lang=ALL-UNNAMED
    "-Dbulkhead.home=$root"
  )
  if ((jdk_version >= 23)); then
    jvm_flags+=(--sun-misc-unsafe-memory-access=allow)
  fi
}

# Succeeds if there is a Go from 1.19 on, and puts it on PATH.
find_go() {
  local go
  for go in "$(command -v go)" /usr/local/go/bin/go /usr/lib/go-*/bin/go; do
    if [ -x "$go" ] && [[ $("$go" version </dev/null) =~ go1\.([0-9]+) ]] && ((BASH_REMATCH[1] >= 19)); then
      [ "$go" = "$(command -v go)" ] || PATH=${go%/*}:$PATH
      return 0
    fi
  done
  return 1
}

# Runs the Maven wrapper of the current folder.
maven() {
  JAVA_HOME=$jdk ./mvnw -B --no-transfer-progress -Dstyle.color=never "$@"
}
