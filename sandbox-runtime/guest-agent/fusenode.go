package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"syscall"
)

// runWithFuseNode makes FOLDER/fuse, a node of the host's FUSE device that belongs to USER, and becomes PROGRAM.
//
// A server that is root runs this in a mount namespace of its own, just before it gives up root. It could not hand
// over an open descriptor instead: the kernel mounts FUSE only in the user namespace that opened the device.
func runWithFuseNode(arguments []string) error {
	if len(arguments) < 3 {
		return errors.New("usage: agent --fuse-node FOLDER USER PROGRAM [ARGUMENT...]")
	}
	folder, program := arguments[0], arguments[2:]
	user, err := strconv.Atoi(arguments[1])
	if err != nil {
		return err
	}
	var device syscall.Stat_t
	if err := syscall.Stat("/dev/fuse", &device); err != nil {
		return fmt.Errorf("stat /dev/fuse: %w", err)
	}
	// Every file system that bubblewrap makes forbids devices.
	if err := mountAll(mountSpec{"tmpfs", "devices", folder, syscall.MS_NOSUID | syscall.MS_NOEXEC, "mode=755,size=4k"}); err != nil {
		return err
	}
	node := folder + "/fuse"
	if err := syscall.Mknod(node, syscall.S_IFCHR|0o600, int(device.Rdev)); err != nil {
		return fmt.Errorf("make a private node of /dev/fuse: %w", err)
	}
	if err := os.Chown(node, user, user); err != nil {
		return err
	}
	return syscall.Exec(program[0], program, os.Environ())
}
