# shellcheck shell=bash
# shellcheck disable=SC2154 # Variables are shared with ./bulkhead, which sources this file.
# Runs the soak, which has a small file system of its own to fill.

run_soak() {
  prepare_checks
  build_with_tests
  local target=$root/mcp-server/target
  # A template cannot be built inside bubblewrap.
  "$jdk/bin/java" "${jvm_flags[@]}" -cp "$target/quarkus-app/quarkus-run.jar" "$main_class" setup \
    --state-dir "$target/soak-state" >&2
  step "Soak"
  mkdir -p "$target/soak-disk"
  timeout --foreground --kill-after 1m 3h \
    bwrap --die-with-parent --dev-bind / / --size $((2 << 30)) --tmpfs "$target/soak-disk" \
    "$jdk/bin/java" "${jvm_flags[@]}" -cp "$target/test-classes:$target/classes:$(<"$target/test-classpath")" \
    dev.bulkhead.server.soak.Soak --small-disk "$target/soak-disk" "$@" || fail "the soak failed."
}
