#!/usr/bin/env bash
# Tests the launcher: on a made-up machine whose JDK, Maven, sudo and apt-get only keep a log, then for real.
set -euo pipefail
root=$(readlink -f "$(dirname "${BASH_SOURCE[0]}")/..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# stub FILE, with the script on stdin
stub() {
  mkdir -p "${1%/*}"
  { echo '#!/bin/bash' && cat; } >"$1"
  chmod +x "$1"
}

# A machine that has all it needs, an ordinary user, and a checkout with a space in its path.
new_machine() {
  machine=$(mktemp -d -p "$scratch")
  checkout="$machine/my checkout"
  mkdir -p "$machine"/{bin,tmp} "$checkout"/{templates,mcp-server/src/test}
  cp -r "$root/bulkhead" "$root/launcher" "$checkout"
  touch "$machine/log" "$checkout/templates/base"
  local program
  for program in bash cat cp env find flock grep mkdir mkfifo mktemp mv readlink rm sha256sum sort stat tail tee timeout xargs; do
    ln -s "$(command -v "$program")" "$machine/bin"
  done
  for program in mvn qemu-system-x86_64 bwrap setpriv mmdebstrap mkfs.erofs mount newuidmap; do
    stub "$machine/bin/$program" </dev/null
  done
  stub "$machine/bin/id" <<<'echo 1000'
  stub "$machine/bin/go" <<<'echo go version go1.19.8 linux/amd64'
  stub "$machine/bin/sudo" <<<"echo \"sudo \$*\" >>'$machine/log'"
  stub "$machine/bin/apt-get" <<<"echo \"apt-get \$*\" >>'$machine/log'; echo noise; cat"
  stub "$checkout/mvnw" <<EOF
echo built >>'$machine/log'; echo noise; cat
echo '[INFO] Building Tool policies 0.1.0        [2/4]'
[ ! -e '$machine/broken' ] || { echo '[ERROR] the cause' && exit 1; }
mkdir -p mcp-server/target/quarkus-app && : >mcp-server/target/quarkus-app/quarkus-run.jar
EOF
  new_jdk 17
}

# Its java prints its version and arguments, then copies stdin.
new_jdk() {
  local home=$machine/jdk-$1
  stub "$home/bin/java" <<<"echo \"java $1 \$*\"; exec cat"
  stub "$home/bin/javac" </dev/null
  mkdir "$home/lib"
  touch "$home/lib/modules"
  echo "JAVA_VERSION=\"$1.0.1\"" >"$home/release"
}

# on_machine [NAME=VALUE]... COMMAND...: runs without a terminal.
on_machine() {
  setsid -w env -i "PATH=$machine/bin" "TMPDIR=$machine/tmp" "BULKHEAD_JDK=$machine/jdk-17" "$@"
}

# Runs the launcher, and sets out, err, log and status. Settings for it come from the array settings.
launch() {
  status=0
  out=$(on_machine "${settings[@]}" "$checkout/bulkhead" "$@" 2>"$machine/err" <<<"the input") || status=$?
  err=$(<"$machine/err")
  log=$(<"$machine/log")
}

# expect TEXT GLOB
expect() {
  # shellcheck disable=SC2053 # The second argument is a pattern.
  [[ $1 == $2 ]] || {
    printf 'expected: %s\n but got: %s\n  stderr: %s\n' "$2" "$1" "${err:-}" >&2
    exit 1
  }
}

count_builds() {
  find "$checkout/.bulkhead/builds" -name quarkus-run.jar | wc -l
}

test_the_build_touches_neither_stdin_nor_stdout() {
  launch stdio --policy "a b"
  expect "$out" "java 17 *-Dbulkhead.home=$checkout *Main stdio --policy a b"$'\n'"the input"
}

test_set_up_shows_its_progress_and_not_the_tools_own_output() {
  rm "$machine/bin/bwrap"
  stub "$machine/bin/id" <<<'echo 0'
  stub "$machine/bin/apt-get" <<<"printf '%s\n' 'W: noise' '0 upgraded, 2 newly installed' 'Need to get 17.4 MB of archives.' \\
    'Unpacking a' 'Unpacking b'"
  launch setup
  expect "$err" "*packages: bubblewrap*downloading 17.4 MB*unpacked 2 of 2 packages*Building*module 2 of 4: Tool policies*"
  expect "$(grep -c noise <<<"$err")" 0
  expect "$(find "$machine/tmp" -type f)" ""
}

test_a_failed_step_shows_its_cause_and_keeps_the_whole_log() {
  touch "$machine/broken"
  launch doctor
  expect "$err" "*ERROR] the cause*The whole log is in $machine/tmp/*.log*the build failed*"
  expect "$(grep -c noise <<<"$err"):$(cat "$machine"/tmp/*.log)" "0:noise*the cause"
  rm "$machine/bin/bwrap"
  stub "$machine/bin/id" <<<'echo 0'
  stub "$machine/bin/apt-get" <<<'echo noise; echo E: Unable to locate bubblewrap >&2; exit 100'
  launch setup
  expect "$status:$err" "1:*E: Unable to locate bubblewrap*The whole log is in *could not be installed*"
}

# with_files PATH...: of the host's devices and AppArmor's files, the launcher finds only these. It can open none of them.
with_files() {
  stub "$machine/files.bash" <<EOF
test() { case \$1:\$2 in -e:*) [[ " $* " == *" \$2 "* ]] ;; *) false ;; esac; }
EOF
  settings+=("BASH_ENV=$machine/files.bash")
}

test_tests_stop_at_once_with_the_mend_if_the_user_cannot_open_the_fuse_device() {
  rm "$machine/bin/mvn"
  settings=(BULKHEAD_YES=1)
  with_files /dev/fuse
  launch test
  expect "$status:$log:$err" "1::*try again:"$'\n'"  sudo chmod 666 /dev/fuse"
  with_files
  launch test
  expect "$status:$log:$err" "1::*modprobe fuse && chmod 666 /dev/fuse'"
}

test_the_apparmor_profile_is_offered_only_if_needed_and_installed_only_on_a_yes() {
  stub "$machine/jdk-17/bin/java" </dev/null
  settings=(BULKHEAD_YES=1)
  with_files /etc/apparmor.d/bwrap-userns-restrict
  in_terminal y serve
  expect "$log" built
  stub "$machine/bin/bwrap" <<<'exit 1'
  launch serve
  expect "$log:$err" "built:*run: sudo '$checkout/launcher/allow-bubblewrap.sh'"
  in_terminal n serve
  expect "$log:$out" "built:*Install the profile?*"
  in_terminal y serve
  expect "$log" "built"$'\n'"sudo $checkout/launcher/allow-bubblewrap.sh"
}

test_the_apparmor_profile_takes_the_place_of_the_stock_one_once_it_has_loaded() {
  local profiles=$machine/profiles
  mkdir "$profiles"
  touch "$profiles/bwrap-userns-restrict"
  ln -s "$(command -v ln)" "$machine/bin"
  stub "$machine/bin/apparmor_parser" <<<'exit 1'
  on_machine "$checkout/launcher/allow-bubblewrap.sh" "$profiles" || true
  expect "$(ls "$profiles")" bwrap-userns-restrict
  stub "$machine/bin/apparmor_parser" <<<"cat \"\${!#}\" >'$machine/loaded'"
  on_machine "$checkout/launcher/allow-bubblewrap.sh" "$profiles" 2>/dev/null
  cmp "$machine/loaded" "$profiles/bulkhead-bwrap"
  expect "$(readlink "$profiles/disable/bwrap-userns-restrict")" "$profiles/bwrap-userns-restrict"
}

test_only_a_changed_source_causes_a_build() {
  launch doctor
  touch "$checkout/templates/base" "$checkout/mcp-server/src/test/New.java"
  launch doctor
  expect "$log" built
  echo more >>"$checkout/templates/base"
  launch doctor
  expect "$log" $'built\nbuilt'
}

test_a_failed_build_starts_nothing_and_is_tried_again() {
  touch "$machine/broken"
  launch doctor
  expect "$status:$out:$err" "1::*the build failed*"
  rm "$machine/broken"
  launch doctor
  expect "$out" "java 17 *"
}

test_launchers_that_start_together_build_once() {
  local pids=() pid
  for _ in 1 2 3 4; do
    on_machine "$checkout/bulkhead" doctor </dev/null >/dev/null 2>&1 &
    pids+=($!)
  done
  for pid in "${pids[@]}"; do wait "$pid"; done
  expect "$(<"$machine/log")" built
}

test_a_build_is_kept_for_as_long_as_a_server_runs_from_it() {
  coproc server { on_machine "$checkout/bulkhead" stdio 2>/dev/null; }
  local pid=$! input=${server[1]}
  read -r <&"${server[0]}"
  echo more >>"$checkout/templates/base"
  launch doctor
  expect "$(count_builds)" 2
  exec {input}>&-
  wait "$pid"
  launch doctor
  expect "$(count_builds)" 1
}

test_the_newest_jdk_is_taken_and_an_old_one_is_refused() {
  new_jdk 99
  settings=(BULKHEAD_JDK= "JAVA_HOME=$machine/jdk-99")
  ln -s "$machine/jdk-17/bin/javac" "$machine/bin"
  launch doctor
  expect "$out" "java 99 *"
  new_jdk 11
  settings=("BULKHEAD_JDK=$machine/jdk-11")
  launch doctor
  expect "$status:$err" "1:*not a JDK of version 17 or later*"
}

test_stdio_and_doctor_start_without_qemu_and_serve_says_what_to_install() {
  rm "$machine/bin/qemu-system-x86_64"
  launch stdio
  expect "$out" "java 17 *"
  launch doctor
  expect "$out" "java 17 *"
  launch serve
  expect "$status:$out:$err" "1::*sudo apt-get install --no-install-recommends qemu-system-x86*"
  expect "$log" built
}

test_without_a_terminal_sudo_is_used_only_with_consent_and_never_prompts() {
  rm "$machine/bin/mvn"
  launch stdio
  expect "$status:$log" "1:"
  settings=(BULKHEAD_YES=1)
  launch stdio
  expect "$log" "sudo -n *update*sudo -n *install -y --no-install-recommends maven*built"
}

test_root_installs_without_sudo_and_needs_no_uidmap() {
  rm "$machine/bin/bwrap" "$machine/bin/newuidmap"
  stub "$machine/bin/id" <<<'echo 0'
  launch setup
  expect "$log" "apt-get *install -y --no-install-recommends bubblewrap"$'\n'built
  expect "$out" "java 17 *setup"$'\n'"the input"
}

# in_terminal ANSWER COMMAND
in_terminal() {
  # shellcheck disable=SC2016 # The shell in the terminal expands these.
  out=$(on_machine "${settings[@]}" SHELL=/bin/bash "launcher=$checkout/bulkhead" "word=$2" \
    "$(command -v script)" -qec '"$launcher" "$word"' /dev/null <<<"$1") || true
  log=$(<"$machine/log")
}

test_in_a_terminal_the_user_is_asked_but_never_by_stdio() {
  rm "$machine/bin/mvn"
  stub "$machine/jdk-17/bin/java" </dev/null
  in_terminal y stdio
  expect "$log:$out" ":*nothing was installed*"
  in_terminal n serve
  expect "$log:$out" ":*packages: maven*with sudo?*nothing was installed*"
  in_terminal y serve
  expect "$log" "sudo env *install -y --no-install-recommends maven*built"
}

# Packs the made-up checkout, unpacks the tarball, and takes away all that only a build needs.
use_release() {
  local program
  for program in chmod dpkg-deb du gzip install ln sed tar; do
    ln -s "$(command -v "$program")" "$machine/bin"
  done
  mkdir -p "$checkout"/{docs,tool-policies/policies}
  touch "$checkout"/{LICENSE,README.md,CONTRIBUTING.md,docs/install.md,tool-policies/policies/offline.yaml}
  stub "$machine/jdk-17/bin/java" <<<'echo bulkhead 1.2.3'
  launch package "$machine/out"
  expect "$status:$out" "0:$machine/out/bulkhead-1.2.3-linux-x86_64.tar.gz"$'\n'"$machine/out/bulkhead_1.2.3_amd64.deb"
  tar -xf "$machine"/out/*.tar.gz -C "$machine"
  rm -r "$checkout" "$machine"/bin/{mvn,go} "$machine/jdk-17"
  new_jdk 17
  rm "$machine/jdk-17/bin/javac"
  checkout=$machine/bulkhead-1.2.3
  settings=("HOME=$machine/home")
}

test_a_release_needs_only_a_jre_and_writes_only_to_the_cache() {
  use_release
  local before
  before=$(find "$checkout")
  launch serve
  expect "$out" "java 17 *-cp $checkout/app/quarkus-run.jar *serve*"
  expect "$(find "$checkout")" "$before"
  expect "$(stat -c %a "$machine/home/.cache/bulkhead" && ls "$machine/home/.cache/bulkhead/classes")" "700*classes-*"
  settings=(HOME=/dev/null)
  launch serve
  expect "$out:$err" "java 17 *serve*:*Starts will be slower*"
  launch test
  expect "$status:$err" "1:*only in a checkout*"
}

test_the_deb_starts_through_its_link_and_its_unit_names_that() {
  use_release
  dpkg-deb -x "$machine"/out/*.deb "$machine/root"
  checkout=$machine/root/usr/bin
  launch doctor
  expect "$out" "java 17 *-Dbulkhead.home=$machine/root/usr/lib/bulkhead *doctor*"
  expect "$(<"$machine/root/usr/lib/systemd/system/bulkhead.service")" "*ExecStart=/usr/bin/bulkhead serve*"
}

test_the_real_completion_script_knows_commands_and_flags() {
  # shellcheck disable=SC2016 # The inner shell expands these.
  out=$("$root/bulkhead" completion | bash -c '. /dev/stdin && compopt() { :; }
    COMP_WORDS=(bulkhead token cr) COMP_CWORD=2 COMP_LINE="bulkhead token cr" && _complete_bulkhead && echo "${COMPREPLY[*]}"
    COMP_WORDS=(bulkhead serve --pol) COMP_LINE="bulkhead serve --pol" && _complete_bulkhead && echo "${COMPREPLY[*]}"')
  expect "$out" $'create*\n--policy*'
}

test_the_real_server_starts_through_a_link_in_any_folder_and_locale() {
  mkdir "$machine/snö"
  cd "$machine/snö"
  ln -s "$root/bulkhead" link
  out=$(LC_ALL=C LANG=C ./link client-config cursor --mount "☃:/data")
  expect "$out" "*\"$root/bulkhead\"*/snö/☃:/data:ro*"
  out=$(head -n 5 "$root/launcher/training.jsonl" | ./link stdio --state-dir state)
  expect "$(grep -c '^{"jsonrpc":"2.0","id":[1-4],"result":' <<<"$out")/$(wc -l <<<"$out")" 4/4
  # The run that made the class archive got as far as each call could without a template.
  out=$(cat "$root/.bulkhead/builds"/*/classes-*.log)
  expect "$out" '*No sandboxes yet*no template named no-such-template*'
}

for name in $(compgen -A function test_); do
  (
    settings=()
    new_machine
    "$name"
  )
  name=${name#test_}
  echo "ok: ${name//_/ }"
done
