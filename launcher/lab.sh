# shellcheck shell=bash
# shellcheck disable=SC2154 # Variables are shared with ./bulkhead, which sources this file.
# Runs the contract suite on KVM: the host's own if it has one, or else that of an emulated guest, the lab.

lab_usage="usage: bulkhead test --kvm-lab [--debian 12|13] [--as user|root] [CLASS[#METHOD]...]"
lab_packages=linux-image-cloud-amd64,tiny-initramfs,kmod,qemu-system-x86,bubblewrap,default-jre-headless
lab_packages+=,ca-certificates,e2fsprogs,mount,passwd,iproute2,procps
lab_minutes=180
contract_main=dev.bulkhead.server.isolation.ContractRun

test_kvm() {
  local releases=(12 13) users=(user root) classes=() chosen='' release
  while (($#)); do
    case $1:${2:-} in
    --debian:1[23]) releases=("$2") chosen=yes && shift ;;
    --as:user | --as:root) users=("$2") chosen=yes && shift ;;
    [A-Z]*) classes+=("$1") ;;
    *) fail "$lab_usage" ;;
    esac
    shift
  done
  need e2fsprogs /sbin/mke2fs
  prepare_checks
  build_with_tests
  local target=$root/mcp-server/target
  if [ -z "$chosen" ] && has_hardware_kvm; then
    step "The contract suite, on this host's KVM"
    ((${#classes[@]})) || classes=(QemuKvmContract FirecrackerContract)
    timeout --foreground 30m "$jdk/bin/java" "${jvm_flags[@]}" \
      -cp "$target/test-classes:$target/classes:$(<"$target/test-classpath")" "$contract_main" "${classes[@]}" ||
      fail "the contract suite failed."
  else
    for release in "${releases[@]}"; do
      run_lab "$release"
    done
  fi
  step "The contract suite passed on KVM"
}

# Without the processor's flag the device is left alone, since whatever provides it is not hardware.
has_hardware_kvm() {
  grep -qwE 'vmx|svm' /proc/cpuinfo && [ -w /dev/kvm ]
}

# run_lab RELEASE
run_lab() {
  local home=${XDG_CACHE_HOME:-$HOME/.cache}/bulkhead/lab/debian-$1 recipe
  recipe=$({ echo "$lab_packages" && cat "$root/launcher/lab/finish-root.sh"; } | sha256sum)
  local image=$home/image-${recipe:0:16} work=$home/work
  mkdir -p "$home"
  exec 7<"$home"
  flock -n 7 || fail "the Debian $1 lab is running already."
  rm -rf "$work"
  mkdir "$work"
  # shellcheck disable=SC2064 # The variable is gone by the time that the trap runs.
  trap "rm -rf ${work@Q}" EXIT
  [ -d "$image" ] || build_lab_image "$1"
  step "Packing the lab's disk"
  pack_lab_disk
  step "The contract suite, in the Debian $1 lab"
  boot_lab || fail "the lab crashed, or did not end within $lab_minutes minutes."
  grep -q '^passed' "$work/verdict" || fail "the contract suite failed in the Debian $1 lab."
  rm -rf "$work"
  trap - EXIT
  exec 7<&-
}

build_lab_image() {
  step "Building the Debian $1 lab, once"
  local suites=([12]=bookworm [13]=trixie) keyring=(/usr/share/keyrings/debian-archive-keyring.*)
  rm -rf "$home"/image-*
  mkdir "$work/image"
  cp "$root/launcher/lab/finish-root.sh" "$work"
  # The kernel has its disk's driver built in, and needs no initramfs.
  # shellcheck disable=SC2016 # mmdebstrap's shell expands this
  (cd "$work" && INITRD=No TMPDIR=/var/tmp timeout --foreground 45m mmdebstrap --mode=unshare --format=null \
    --variant=essential --architectures=amd64 "--keyring=${keyring[0]}" "--include=$lab_packages" \
    '--dpkgopt=path-exclude=/usr/share/doc/*' '--dpkgopt=path-exclude=/usr/share/locale/*' \
    '--customize-hook=upload finish-root.sh /finish-root.sh' \
    '--customize-hook=cd / && bash "$1/finish-root.sh" "$1"' \
    '--customize-hook=sync-out /.out/image image' "${suites[$1]}" /dev/null </dev/null) ||
    fail "the lab's image could not be built."
  mv "$work/image" "$image"
}

# link_or_copy FILE... FOLDER
link_or_copy() {
  cp -rLl "$@" 2>/dev/null || cp -rL --remove-destination "$@"
}

run_built_server() {
  "$jdk/bin/java" "${jvm_flags[@]}" -cp "$target/quarkus-app/quarkus-run.jar" "$main_class" "$@" --state-dir "$work/state"
}

# The lab has no network, so it gets the jars, the template and any Firecracker on a disk.
pack_lab_disk() {
  local disk=$work/disk templates=$home/../../templates jars id program
  mkdir -p "$disk"/{bin,lib,templates,checkout/mcp-server/target}
  run_built_server setup
  id=$(run_built_server doctor | sed -n 's/^ok  *template  *base \([0-9a-f]*\),.*/\1/p') || true
  [ -n "$id" ] || fail "doctor names no base template."
  link_or_copy "$templates/$id" "$templates"/base*.json "$disk/templates"
  link_or_copy "$target"/{quarkus-app,classes,test-classes} "$disk/checkout/mcp-server/target"
  IFS=: read -ra jars <<<"$(<"$target/test-classpath")"
  link_or_copy "${jars[@]}" "$disk/lib"
  for program in firecracker jailer; do
    ! command -v "$program" >/dev/null || cp "$(command -v "$program")" "$disk/bin"
  done
  cp "$root/launcher/lab/init.sh" "$disk"
  declare -p users classes contract_main >"$disk/settings"
  /sbin/mke2fs -q -t ext4 -b 4096 -N 100000 -O ^has_journal -d "$disk" "$work/disk.ext4" 40G >/dev/null
}

# The lab is told that its time-stamp counter runs at 12 GHz, and has no other clock to check that by. So its time passes
# several times slower, and the server's deadlines suit its speed. QEMU's -icount would do that too, but makes the
# emulator deliver some of a nested guest's interrupts twice.
# Firecracker needs a processor that describes its caches, as EPYC does. QEMU before 8.0 emulates cmpxchg16b wrongly.
# Each process dies with its parent.
boot_lab() {
  setpriv --pdeathsig KILL timeout --foreground --signal KILL "${lab_minutes}m" setpriv --pdeathsig KILL \
    env "TMPDIR=$work" qemu-system-x86_64 -nodefaults -no-user-config -no-reboot -display none \
    -sandbox on,obsolete=deny,elevateprivileges=deny,spawn=deny -machine q35,hpet=off -m 4G \
    -accel tcg,tb-size=1024 -cpu EPYC,svm=on,npt=on,check=off \
    -drive "if=none,id=root,format=raw,snapshot=on,file=${image//,/,,}/root.ext4" \
    -drive "if=none,id=lab,format=raw,cache=unsafe,file=${work//,/,,}/disk.ext4" \
    -device nvme,serial=lab -device nvme-ns,drive=root -device nvme-ns,drive=lab \
    -chardev stdio,id=console,signal=on -serial chardev:console -serial "file:$work/verdict" -kernel "$image/kernel" \
    -append "root=/dev/nvme0n1 rw rootwait init=/init console=ttyS0 quiet loglevel=3 panic=-1 cryptomgr.notests \
      mitigations=off norandmaps init_on_alloc=0 nowatchdog tsc=reliable tsc_early_khz=12000000 pmtmr=0 \
      clearcpuid=cx16" </dev/null
}
