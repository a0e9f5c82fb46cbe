# shellcheck shell=bash
# shellcheck disable=SC2154 # Variables are shared with ./bulkhead, which sources this file.
# The commands that exist only in a checkout: test and bench.

step() {
  say
  say "== $* (at ${SECONDS} s)"
}

prepare_checks() {
  need_jdk
  need_build_packages
  need_vm_packages
  need_test_packages
  install_needed
  find_go || fail "building needs Go 1.19 or later on PATH."
  export JAVA_HOME=$jdk
  cd "$root" || exit
}

build_with_tests() {
  step "Building the server and its tests"
  logged describe_maven maven -Pbench -DskipTests package || fail "the build failed."
}

run_tests() {
  if (($# == 0)); then
    require_fuse
    prepare_checks
    require_namespaces
    test_everything
  elif [ "$1" = --soak ]; then
    run_soak "${@:2}"
  elif [ "$1" = --fuzz ] && (($# <= 2)) && [[ ${2:-60} =~ ^[1-9][0-9]*$ ]]; then
    prepare_checks
    fuzz "${2:-60}"
  elif [ "$1" = --real-servers ] && (($# == 1)); then
    prepare_checks
    maven verify -Dtest=none -Dit.test=RealServers -Dsurefire.failIfNoSpecifiedTests=false -Dfailsafe.failIfNoSpecifiedTests=false
  elif [ "$1" = --state ] && (($# <= 2)) && [[ ${2:-1} =~ ^[0-9]+$ ]]; then
    prepare_checks
    maven verify -Dtest=none -Dit.test=DamagedStateIT,SameOutcomeIT -Dbulkhead.thorough=true "-Dbulkhead.seed=${2:-1}" \
      -Dsurefire.failIfNoSpecifiedTests=false -Dfailsafe.failIfNoSpecifiedTests=false
  elif [ "$1" = --projects ]; then
    test_projects "${@:2}"
  elif [ "$1" = --vite ] && (($# == 1)); then
    prepare_checks
    build_with_tests
    mcp-server/src/test/interop/run.sh vite.js
  elif [ "$1" = --e2b ] && (($# == 1)); then
    require_fuse
    prepare_checks
    build_with_tests
    mcp-server/src/test/e2b/run.sh all
  elif [ "$1" = --kvm-lab ]; then
    test_kvm "${@:2}"
  else
    fail "usage: bulkhead test [--fuzz [SECONDS] | --real-servers | --projects [NAME...] | --state [SEED] | --vite | --e2b | --kvm-lab | --soak]"
  fi
}

test_projects() {
  local name names='python npm c maven go rust'
  for name; do
    [[ $name =~ ^(${names// /|})$ ]] || fail "there is no project '$name'. The projects are: $names."
  done
  require_fuse
  prepare_checks
  maven verify -Dtest=none -Dit.test=RealProjects "-Dbulkhead.projects=$*" \
    -Dsurefire.failIfNoSpecifiedTests=false -Dfailsafe.failIfNoSpecifiedTests=false
}

# Maven and a template's build each keep only one core busy, so they run in pairs. Two Mavens never run at once, since
# they would share a repository.
test_everything() {
  step "The first release, whose state must open; beside it, the shell scripts and the guest agent"
  beside check_scripts_and_agent build_first_release
  step "Launcher; beside it, the first release's template"
  beside build_template_of_release launcher/test.sh
  step "Java: linters, unit tests and integration tests; beside them, today's template"
  beside build_template test_java
  step "TypeScript clients and conformance; beside them, E2B's SDK for Python"
  beside test_e2b_sample mcp-server/src/test/interop/run.sh
  step "All tests passed"
}

# beside BACKGROUND FOREGROUND: runs both, shows the output of the first at the end, and fails if either does.
beside() {
  local log pid status=0
  log=$(mktemp)
  "$1" >"$log" 2>&1 </dev/null &
  pid=$!
  # shellcheck disable=SC2064 # The variable is gone by the time that the trap runs.
  trap "jobs -pr | xargs -r kill; rm -f ${log@Q}" EXIT
  "$2"
  wait "$pid" || status=$?
  trap - EXIT
  cat "$log" >&2
  rm "$log"
  return "$status"
}

test_e2b_sample() { exec mcp-server/src/test/e2b/run.sh sample; }

check_scripts_and_agent() {
  lint_scripts
  test_agent
}

build_template() { exec "$root/bulkhead" template build --state-dir "$store/template-state"; }

build_template_of_release() {
  [ -z "$released_jar" ] ||
    exec "$jdk/bin/java" "${jvm_flags[@]}" -cp "$released_jar" "$main_class" template build --state-dir "$store/template-state"
}

test_java() {
  local flags=(-Dbulkhead.class-archive=true)
  if [ -n "$released_jar" ]; then
    flags+=('-Dit.test=*IT,UpgradeFromRelease' "-Dbulkhead.released-jar=$released_jar")
  else
    say "Without the first release, the tests open only the stored copy of its state, which has no memory."
  fi
  maven -Plint verify "${flags[@]}"
}

# Sets released_jar, from whose state the tests go on and against which the bench measures. It is empty without the commit.
build_first_release() {
  local commit=204b6d3 folder jar=mcp-server/target/quarkus-app/quarkus-run.jar
  folder=$store/releases/$commit
  released_jar=''
  if ! git cat-file -e "$commit^{commit}" 2>/dev/null; then
    say "This checkout lacks the commit $commit of the first release."
    return
  fi
  if [ ! -e "$folder/built" ]; then
    rm -rf "$folder"
    mkdir -p "$folder"
    echo '*' >"$store/.gitignore"
    git archive "$commit" | tar -x -C "$folder"
    (cd "$folder" && logged describe_maven maven -Dmaven.test.skip=true package) || fail "the release's build failed."
    touch "$folder/built"
  fi
  released_jar=$folder/$jar
}

# Lists the checkout's files, each ended by NUL. An unpacked archive has no git to ask.
list_files() {
  if git rev-parse --git-dir >/dev/null 2>&1; then
    git ls-files -z
  else
    find . \( -name target -o -name node_modules -o -name .bulkhead -o -name .git \) -prune -o -type f -print0
  fi
}

lint_scripts() {
  local file scripts=() shebang='^#!.*[/ ](ba|da)?sh( |$)'
  while IFS= read -r -d '' file; do
    if [ -f "$file" ] && [[ $file == *.sh || $(head -n 1 "$file" | tr -d '\0') =~ $shebang ]]; then
      scripts+=("$file")
    fi
  done < <(list_files)
  shellcheck --external-sources --check-sourced "${scripts[@]}"
}

test_agent() (
  cd sandbox-runtime/guest-agent || exit
  # The agent is static, and a fresh machine has no C compiler.
  export CGO_ENABLED=0
  local unformatted
  unformatted=$("$(go env GOROOT)/bin/gofmt" -l .)
  [ -z "$unformatted" ] || fail "run gofmt -w on: $unformatted"
  go vet ./...
  go test ./...
)

# Jazzer fuzzes only one method in each JVM.
fuzz() {
  local file class method runs=0
  while IFS= read -r -d '' file; do
    class=$(basename "$file" .java)
    while read -r method; do
      step "Fuzzing $class.$method for $1 s"
      JAZZER_FUZZ=1 maven -q test -pl sandbox-runtime -am "-Dtest=$class#$method" \
        -Dsurefire.failIfNoSpecifiedTests=false "-Djazzer.max_duration=${1}s" </dev/null
      runs=$((runs + 1))
    done < <(awk '/^ *@FuzzTest/ { due = 1 }
      due && match($0, /void [A-Za-z0-9_]+/) { print substr($0, RSTART + 5, RLENGTH - 5); due = 0 }' "$file")
  done < <(find sandbox-runtime/src/test -name '*FuzzTest.java' -print0)
  ((runs > 0)) || fail "found no @FuzzTest method to run."
  step "No findings in $runs fuzz targets"
}

run_bench() {
  # The first two are for sandbox-runtime, which is a reference.
  need socat socat
  need ripgrep rg
  prepare_checks
  (cd mcp-server/src/test/references && npm ci --ignore-scripts --loglevel=error >&2)
  step "The first release, which is a reference"
  build_first_release
  build_with_tests
  local target=$root/mcp-server/target
  cd "$OLDPWD" || exit
  exec "$jdk/bin/java" "${jvm_flags[@]}" "-Dbulkhead.released-jar=$released_jar" \
    -cp "$target/test-classes:$target/classes:$(<"$target/test-classpath")" dev.bulkhead.server.bench.Bench "$@"
}
