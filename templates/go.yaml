# c, with Go. cgo and the race detector need the C compiler.
version: 1
from: c
apt:
  - golang-go
setup:
  # Go ships its standard library as source. This compiles the part that every test needs, once for all sandboxes.
  - |
    cd "$(mktemp -d)"
    printf 'package warm\nimport "testing"\nfunc TestWarm(t *testing.T) {}\n' >warm_test.go
    export HOME=/tmp GOCACHE=/home/sandbox/.cache/go-build
    go mod init warm
    go test
    # Go would delete entries that it has not used for five days, and touch those that it does use.
    find "$GOCACHE" -type f -name '*-[ad]' -exec touch -d 2099-01-01 {} +
    chown -R --reference=/home/sandbox /home/sandbox/.cache
