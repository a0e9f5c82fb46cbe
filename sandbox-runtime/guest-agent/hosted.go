package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
)

// For `isolation: process` the agent is process 1 of bubblewrap's namespaces on the host's own kernel.
// It has capabilities there and the programs that it starts have none, though all are one user.

const (
	// Where bubblewrap shows the template's unpacked images, the sandbox's, and the group's counters.
	givenTrees  = "/trees"
	givenLayers = "/layers"
	givenEvents = "/memory.events"

	unpackedTrees  = private + "/trees"
	unpackedLayers = private + "/layers"
)

// onHostKernel is set if there is no VM, and so no clock, disk or random state of the guest's own.
var onHostKernel bool

// pipes is the channel: the agent's standard input and output.
type pipes struct{}

func (pipes) Read(data []byte) (int, error)  { return os.Stdin.Read(data) }
func (pipes) Write(data []byte) (int, error) { return os.Stdout.Write(data) }

// runHosted takes the number of trees in the template, and the size of its own disk in bytes. It returns
// when the host has closed the channel or has died.
func runHosted(arguments []string) error {
	if len(arguments) != 2 {
		return errors.New("usage: agent --process TREES DISK-BYTES")
	}
	trees, err := strconv.Atoi(arguments[0])
	if err != nil {
		return err
	}
	onHostKernel, overlayOptions = true, "userxattr"
	// Programs may signal their own user's processes. To ignore these would make them ignore them too.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM,
		syscall.SIGABRT, syscall.SIGPIPE)
	events, _ := os.Open(givenEvents)
	if err := enterRoot(trees, arguments[1]); err != nil {
		return err
	}
	defer abortFuse()
	host := newChannel(pipes{}, serve)
	catcher, err := startHostedNetwork(host)
	if err != nil {
		return err
	}
	if grouping, err = newMarks(events, catcher.divert); err != nil {
		return err
	}
	go reapChildren()
	return host.run()
}

// enterRoot keeps what is written in memory. So no folder of the host is writable, and the size is bounded.
func enterRoot(trees int, diskBytes string) error {
	const plain = syscall.MS_NOSUID | syscall.MS_NODEV
	if err := mountAll(
		mountSpec{"tmpfs", "run", "/run", plain, "mode=755,size=32m"},
		mountSpec{"tmpfs", "disk", ownDisk, plain, "mode=755,size=" + diskBytes},
		mountSpec{"", givenTrees, unpackedTrees, syscall.MS_BIND, ""},
		mountSpec{"", givenLayers, unpackedLayers, syscall.MS_BIND, ""}); err != nil {
		return err
	}
	var lowers []string
	for i := trees - 1; i >= 0; i-- {
		lowers = append(lowers, fmt.Sprint(unpackedTrees, "/", i))
	}
	if err := showTemplate(lowers); err != nil {
		return err
	}
	if err := mountOverlay("/root", strings.Join(lowers, ":"), ownDisk+"/root"); err != nil {
		return err
	}
	if err := os.Mkdir(ownDisk+"/shm", 0o755); err != nil {
		return err
	}
	if err := mountFuse(); err != nil {
		return err
	}
	if err := mountAll(
		mountSpec{"tmpfs", "dev", "/root/dev", syscall.MS_NOSUID, "mode=755,size=64k"},
		mountSpec{"devpts", "devpts", "/root/dev/pts", syscall.MS_NOSUID, "newinstance,mode=620,ptmxmode=666"},
		mountSpec{"", ownDisk + "/shm", "/root/dev/shm", syscall.MS_BIND, ""},
		mountSpec{"", "/proc", "/root/proc", syscall.MS_BIND | syscall.MS_REC, ""}); err != nil {
		return err
	}
	for _, device := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		if err := syscall.Mknod("/root/dev/"+device, syscall.S_IFREG|0o666, 0); err != nil {
			return err
		}
		if err := syscall.Mount("/dev/"+device, "/root/dev/"+device, "", syscall.MS_BIND, ""); err != nil {
			return fmt.Errorf("mount /dev/%s: %w", device, err)
		}
	}
	if err := moveIntoRoot("/run"); err != nil {
		return err
	}
	if err := os.Symlink("pts/ptmx", "/dev/ptmx"); err != nil {
		return err
	}
	// Some hosts show this read-only. Servers then need a port over 1023.
	_ = writeSetting("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0")
	addSudoStub()
	return linkDescriptors()
}

// abortFuse fails every request that is waiting. The kernel does not kill a thread that waits for a
// reply, and while one of the agent's lives, so does the device that the reply should come from.
func abortFuse() {
	_ = syscall.Unmount(sharedRoot, syscall.MNT_FORCE|syscall.MNT_DETACH)
	_ = syscall.Close(fuse.fd)
}
