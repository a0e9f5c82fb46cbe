package main

import (
	"bytes"
	"io"
	"os"
	"strconv"
	"syscall"
	"unsafe"
)

// A grouper keeps each program in a group with all its descendants, however they detach, so that
// killing the group kills the whole tree.
type grouper interface {
	limit(processes int) error
	// start calls spawn on one thread throughout, with the attributes that the user's program needs.
	start(user uint32, spawn func(syscall.SysProcAttr))
	// join makes a group for a program that has not begun to run.
	join(name string, pid int) error
	rename(name, newName string)
	// kill returns when the group's processes are gone, or after two seconds.
	kill(name string) error
	// measure counts the processes of each group, and removes the groups that have none.
	measure() usage
	// processes lists the members of each group that has any.
	processes() map[string][]int
}

var grouping grouper

type groupRequest struct {
	Group string `json:"group"`
}

func killGroup(_ *stream, request groupRequest) (any, error) {
	return nil, grouping.kill(request.Group)
}

// interruptGroup does what Ctrl-C does in a terminal.
func interruptGroup(_ *stream, request groupRequest) (any, error) {
	signalGroup(request.Group, syscall.SIGINT)
	return nil, nil
}

func terminateGroup(_ *stream, request groupRequest) (any, error) {
	signalGroup(request.Group, syscall.SIGTERM)
	return nil, nil
}

func signalGroup(group string, signal syscall.Signal) {
	if p, err := findProcess(group); err == nil {
		_ = syscall.Kill(-p.pid, signal)
	}
}

type usage struct {
	MemoryKills  int            `json:"memoryKills"`
	RefusedForks int            `json:"refusedForks"`
	DiskFree     int64          `json:"diskFree"`
	Groups       map[string]int `json:"groups"`
}

func reportUsage(*stream, struct{}) (any, error) { return measureUsage(), nil }

var ownDiskName = []byte(ownDisk + "\x00")

func measureUsage() usage {
	found := grouping.measure()
	if p := waiting.Load(); p != nil && found.Groups[p.group()] == 1 {
		delete(found.Groups, p.group())
	}
	var disk syscall.Statfs_t
	_, _, errno := syscall.RawSyscall(syscall.SYS_STATFS, uintptr(unsafe.Pointer(&ownDiskName[0])), uintptr(unsafe.Pointer(&disk)), 0)
	if errno == 0 && disk.Ffree > 0 {
		found.DiskFree = int64(disk.Bavail) * disk.Bsize
	}
	return found
}

// counter returns the number after a key in one of the kernel's tables, or 0.
func counter(path, key string) int {
	return numberAfter(bytes.Fields(readSetting(path)), key)
}

func numberAfter(fields [][]byte, key string) int {
	for i := 0; i+1 < len(fields); i++ {
		if string(fields[i]) == key {
			value, _ := strconv.Atoi(string(fields[i+1]))
			return value
		}
	}
	return 0
}

// reread returns what one of the kernel's tables holds now. A short table comes whole from one read.
func reread(table *os.File) []byte {
	content := make([]byte, 512)
	size, err := directCall(syscall.SYS_PREAD64, table.Fd(), content, 0)
	if err != nil {
		return nil
	}
	if size < len(content) {
		return content[:size]
	}
	content, _ = io.ReadAll(io.NewSectionReader(table, 0, 1<<30))
	return content
}

func readSetting(path string) []byte {
	file, err := openPlain(path, syscall.O_RDONLY, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	content, _ := io.ReadAll(file)
	return content
}
