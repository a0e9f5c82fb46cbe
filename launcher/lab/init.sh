#!/bin/bash
# Process 1 of the lab guest: runs the contract suite, writes the verdict to the second serial port, and powers off.
set -euo pipefail
export PATH=/lab/bin:/usr/sbin:/usr/bin LC_ALL=C.UTF-8
users=() classes=() contract_main=''
verdict=failed

power_off() {
  echo "$verdict" >/dev/ttyS1
  # This waits until the console has sent everything.
  stty -onlcr
  echo o >/proc/sysrq-trigger
  sleep 60
}
trap power_off EXIT
stty -onlcr

# shellcheck source=/dev/null
. /lab/settings

set_up_machine() {
  hostname lab
  mkdir -p /dev/shm /dev/pts /lab/tmp
  mount -t tmpfs shm /dev/shm
  mount -t devpts devpts /dev/pts
  mount -t cgroup2 cgroup /sys/fs/cgroup
  ln -s /proc/self/fd /dev/fd
  chmod 1777 /lab/tmp
  chmod -R a+rX /lab/{bin,lib,checkout}
  ip link set lo up
  # Polling for a wake-up only burns the emulator's time.
  modprobe kvm halt_poll_ns=0
  modprobe kvm-amd
  modprobe -a fuse overlay erofs
  chmod 666 /dev/fuse
  chown root:tester /dev/kvm
  chmod 660 /dev/kvm
  echo '+cpu +memory +pids' >/sys/fs/cgroup/cgroup.subtree_control
}

# run_as user|root. Each starts with no saved boot, and in a control group that is delegated to it, as systemd would.
run_as() {
  local name=root home=/lab/home-$1 group=/sys/fs/cgroup/$1 chosen=("${classes[@]}")
  local all=(QemuKvmContract FirecrackerContract) delegated=false
  [ "$1" = root ] || name=tester delegated=true all+=(ProcessDelegatedContract)
  ((${#chosen[@]})) || chosen=("${all[@]}")
  mkdir -p "$home/.cache/bulkhead" "$group/tests"
  echo '+cpu +memory +pids' >"$group/cgroup.subtree_control"
  cp -rl /lab/templates "$home/.cache/bulkhead"
  chown -R "$name:" "$home" "$group"
  echo "-- As $name, on Linux $(uname -r), with $(qemu-system-x86_64 --version | sed -n 1p)"
  (
    echo "$BASHPID" >"$group/tests/cgroup.procs"
    cd /lab/checkout
    # The options reach the servers too. Emulation is slow at running new code, so the JVM makes and checks little.
    exec setpriv --reuid "$name" --regid "$name" --init-groups env "HOME=$home" "XDG_CACHE_HOME=$home/.cache" \
      _JAVA_OPTIONS='-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote' \
      java -Dbulkhead.template-built=true "-Dbulkhead.delegated=$delegated" -Djava.io.tmpdir=/lab/tmp \
      --enable-native-access=ALL-UNNAMED \
      -cp 'mcp-server/target/test-classes:mcp-server/target/classes:/lab/lib/*' "$contract_main" "${chosen[@]}"
  )
}

set_up_machine
failures=0
for user in "${users[@]}"; do
  run_as "$user" || failures=$((failures + 1))
done
((failures > 0)) || verdict=passed
