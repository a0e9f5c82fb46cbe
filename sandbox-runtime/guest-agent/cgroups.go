package main

import (
	"bytes"
	"os"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"
)

// In a VM, every program runs in a control group of its own under this one, which holds the limits.
const groupRoot = "/sys/fs/cgroup/work"

// What programs leave to the agent and the kernel, so that the VM answers when they run out.
const memoryReserve = 24 << 20

// The lock keeps a new, still empty group from being swept.
type controlGroups struct{ sync.Mutex }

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

func (*controlGroups) limit(processes int) error {
	return writeSetting(groupRoot+"/pids.max", strconv.Itoa(processes))
}

func (*controlGroups) start(user uint32, spawn func(syscall.SysProcAttr)) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	spawn(syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}})
}

func (g *controlGroups) join(name string, pid int) error {
	g.Lock()
	defer g.Unlock()
	if err := os.Mkdir(groupRoot+"/"+name, 0o755); err != nil {
		return err
	}
	return writeSetting(groupRoot+"/"+name+"/cgroup.procs", strconv.Itoa(pid))
}

func (*controlGroups) kill(name string) error {
	folder := groupRoot + "/" + name
	if err := writeSetting(folder+"/cgroup.kill", "1"); err != nil && !os.IsNotExist(err) {
		return err
	}
	for deadline := time.Now().Add(2 * time.Second); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if counter(folder+"/cgroup.events", "populated") == 0 {
			break
		}
	}
	return nil
}

func (g *controlGroups) measure() usage {
	found := usage{
		MemoryKills:  counter(groupRoot+"/memory.events", "oom_kill"),
		RefusedForks: counter(groupRoot+"/pids.events", "max"),
		Groups:       map[string]int{},
	}
	g.Lock()
	defer g.Unlock()
	entries, _ := os.ReadDir(groupRoot)
	for _, entry := range entries {
		if folder := groupRoot + "/" + entry.Name(); entry.IsDir() && syscall.Rmdir(folder) != nil {
			found.Groups[entry.Name()] = bytes.Count(readSetting(folder+"/cgroup.procs"), []byte{'\n'})
		}
	}
	return found
}
