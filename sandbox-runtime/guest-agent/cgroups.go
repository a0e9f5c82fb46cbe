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

// The lock keeps a new, still empty group from being swept. Files stay open, since every call reads them.
type controlGroups struct {
	sync.Mutex
	memoryEvents, forkEvents *os.File
	byName                   map[string]controlGroup
}

// A controlGroup's folder has its first name, since the kernel renames none.
type controlGroup struct {
	folder  string
	members *os.File
}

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
	groups := &controlGroups{byName: map[string]controlGroup{}}
	var err error
	if groups.memoryEvents, err = openPlain(groupRoot+"/memory.events", syscall.O_RDONLY, 0); err != nil {
		return err
	}
	if groups.forkEvents, err = openPlain(groupRoot+"/pids.events", syscall.O_RDONLY, 0); err != nil {
		return err
	}
	grouping = groups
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
	members, err := openPlain(groupRoot+"/"+name+"/cgroup.procs", syscall.O_RDWR, 0)
	if err != nil {
		_ = syscall.Rmdir(groupRoot + "/" + name)
		return err
	}
	g.byName[name] = controlGroup{groupRoot + "/" + name, members}
	_, err = members.WriteString(strconv.Itoa(pid))
	return err
}

func (g *controlGroups) rename(name, newName string) {
	g.Lock()
	defer g.Unlock()
	if group, known := g.byName[name]; known {
		delete(g.byName, name)
		g.byName[newName] = group
	}
}

func (g *controlGroups) kill(name string) error {
	g.Lock()
	folder := g.byName[name].folder
	g.Unlock()
	if folder == "" {
		return nil
	}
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
	g.Lock()
	defer g.Unlock()
	found := usage{
		MemoryKills:  numberAfter(bytes.Fields(reread(g.memoryEvents)), "oom_kill"),
		RefusedForks: numberAfter(bytes.Fields(reread(g.forkEvents)), "max"),
		Groups:       map[string]int{},
	}
	for name, group := range g.byName {
		if count := bytes.Count(reread(group.members), []byte{'\n'}); count > 0 || syscall.Rmdir(group.folder) == syscall.EBUSY {
			found.Groups[name] = count
		} else {
			group.members.Close()
			delete(g.byName, name)
		}
	}
	return found
}

func (g *controlGroups) processes() map[string][]int {
	g.Lock()
	defer g.Unlock()
	found := map[string][]int{}
	for name, group := range g.byName {
		for _, field := range bytes.Fields(reread(group.members)) {
			pid, _ := strconv.Atoi(string(field))
			found[name] = append(found[name], pid)
		}
	}
	return found
}
