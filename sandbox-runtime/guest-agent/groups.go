package main

import (
	"bytes"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Every program runs in a control group of its own under this one, which holds the limits. A group
// keeps all descendants, however they detach, so killing it kills the whole tree.
const groupRoot = "/sys/fs/cgroup/work"

// What programs leave to the agent and the kernel, so that the VM answers when they run out.
const memoryReserve = 24 << 20

// groups keeps a new, still empty group from being swept.
var groups sync.Mutex

func startGroups() error {
	if err := writeSetting("/sys/fs/cgroup/cgroup.subtree_control", "+cpu +memory +pids"); err != nil {
		return err
	}
	if err := os.Mkdir(groupRoot, 0o755); err != nil {
		return err
	}
	available := counter("/proc/meminfo", "MemAvailable:") << 10
	if err := writeSetting(groupRoot+"/memory.max", strconv.Itoa(available-memoryReserve)); err != nil {
		return err
	}
	// However many programs spin, the agent gets the processor when it needs it.
	return writeSetting(groupRoot+"/cpu.weight", "20")
}

func limitProcesses(count int) error {
	return writeSetting(groupRoot+"/pids.max", strconv.Itoa(count))
}

func joinNewGroup(name string, pid int) error {
	groups.Lock()
	defer groups.Unlock()
	if err := os.Mkdir(groupRoot+"/"+name, 0o755); err != nil {
		return err
	}
	return writeSetting(groupRoot+"/"+name+"/cgroup.procs", strconv.Itoa(pid))
}

type groupRequest struct {
	Group string `json:"group"`
}

// killGroup returns when the group's processes are gone, or after two seconds.
func killGroup(_ *stream, request groupRequest) (any, error) {
	folder := groupRoot + "/" + request.Group
	if err := writeSetting(folder+"/cgroup.kill", "1"); err != nil && !os.IsNotExist(err) {
		return nil, err
	}
	for deadline := time.Now().Add(2 * time.Second); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if counter(folder+"/cgroup.events", "populated") == 0 {
			break
		}
	}
	return nil, nil
}

// interruptGroup does what Ctrl-C does in a terminal.
func interruptGroup(_ *stream, request groupRequest) (any, error) {
	if p, err := findProcess(request.Group); err == nil {
		_ = syscall.Kill(-p.pid, syscall.SIGINT)
	}
	return nil, nil
}

type usage struct {
	MemoryKills  int            `json:"memoryKills"`
	RefusedForks int            `json:"refusedForks"`
	DiskFree     int64          `json:"diskFree"`
	Groups       map[string]int `json:"groups"`
}

func reportUsage(*stream, struct{}) (any, error) { return measureUsage(), nil }

// measureUsage counts the processes of each group, and removes the groups that have none.
func measureUsage() usage {
	found := usage{
		MemoryKills:  counter(groupRoot+"/memory.events", "oom_kill"),
		RefusedForks: counter(groupRoot+"/pids.events", "max"),
		Groups:       map[string]int{},
	}
	var disk syscall.Statfs_t
	if syscall.Statfs(ownDisk, &disk) == nil && disk.Ffree > 0 {
		found.DiskFree = int64(disk.Bavail) * disk.Bsize
	}
	groups.Lock()
	defer groups.Unlock()
	entries, _ := os.ReadDir(groupRoot)
	for _, entry := range entries {
		if folder := groupRoot + "/" + entry.Name(); entry.IsDir() && syscall.Rmdir(folder) != nil {
			found.Groups[entry.Name()] = bytes.Count(readSetting(folder+"/cgroup.procs"), []byte{'\n'})
		}
	}
	return found
}

// counter returns the number after a key in one of the kernel's tables, or 0.
func counter(path, key string) int {
	fields := strings.Fields(string(readSetting(path)))
	for i := 0; i+1 < len(fields); i++ {
		if fields[i] == key {
			value, _ := strconv.Atoi(fields[i+1])
			return value
		}
	}
	return 0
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
