# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154 # Variables are shared with ./bulkhead, which sources this file.
# Records the classes that a start and a first call load, which makes later ones much quicker. Without it they still work.

archive_flags=()

# Sends each request once the last has its answer, since the end of input would cancel the calls.
play_training() {
  local line
  while IFS= read -r line; do
    printf '%s\n' "$line"
    if [[ $line == *'"id":'* ]]; then
      IFS= read -r line <&3 || return 0
      printf '%s\n' "$line" >&2
    fi
  done <"$root/launcher/training.jsonl"
}

# make_archive FILE
make_archive() (
  local record=-XX:ArchiveClassesAtExit
  ((jdk_version < 25)) || record=-XX:AOTCacheOutput
  archive=$1 scratch=$(mktemp -d)
  trap 'rm -rf "$scratch" "$archive".new*' EXIT
  mkfifo "$scratch/answers"
  # shellcheck disable=SC2094 # It is a pipe.
  if {
    { play_training && exec >&- && cat <&3 >&2; } 3<"$scratch/answers" |
      XDG_CACHE_HOME=$scratch/cache timeout -k 10 120 "$jdk/bin/java" "${jvm_flags[@]}" \
        "$record=$archive.new" -cp "$build/quarkus-run.jar" "$main_class" \
        stdio --policy "$root/launcher/training.yaml" --state-dir "$scratch/state" >"$scratch/answers"
  } 2>"$archive.log" && [ -s "$archive.new" ]; then
    mv "$archive.new" "$archive"
  else
    say "Starts will be slower: the JVM's class archive could not be made. See $archive.log"
    say "To try again, delete $archive"
    : >"$archive"
  fi
)

# use_archive FOLDER: makes the archive of $build there if need be, and sets archive_flags.
use_archive() {
  local key archive lock
  # An archive fits one JVM, and one set of jars in one place. An upgrade of the JDK changes its modules file.
  key=$(stat -L -c '%n %s %Y' "$jdk/lib/modules" "$build/quarkus-run.jar" "$root"/launcher/{toolchain.sh,training.*} |
    sha256sum)
  archive=$1/classes-${key:0:16}
  if [ ! -e "$archive" ]; then
    exec {lock}<"$1"
    # A launcher that finds another at work starts without.
    if flock -n "$lock" && [ ! -e "$archive" ]; then
      find "$1" -maxdepth 1 -name 'classes-*' -mtime +30 -delete
      say "Recording the classes that a start loads, to make later starts quicker."
      make_archive "$archive" >&2
    fi
    exec {lock}<&-
  fi
  if [ ! -s "$archive" ]; then
    return
  elif ((jdk_version < 25)); then
    archive_flags=("-XX:SharedArchiveFile=$archive")
  else
    archive_flags=("-XX:AOTCache=$archive")
  fi
}

# A release may be read-only. The archive is code, and no mount can change Bulkhead's cache.
use_cached_archive() {
  local cache=${XDG_CACHE_HOME:-}
  [[ $cache == /* ]] || cache=${HOME:-}/.cache
  local folder=$cache/bulkhead/classes
  if { [ -d "$folder" ] || (umask 077 && mkdir -p "$folder" 2>/dev/null); } && [ -w "$folder" ] && [ -O "$folder" ]; then
    use_archive "$folder"
  else
    say "Starts will be slower: $folder, where the JVM's class archive is kept, is not yours to write to."
  fi
}
