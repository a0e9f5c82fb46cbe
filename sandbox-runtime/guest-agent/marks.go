package main

import (
	"bytes"
	"os"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"
	"unsafe"
)

const (
	cloneNewCgroup = 0x02000000
	rlimitNproc    = 6
	// The agent's own threads count against its user's limit on processes.
	agentThreads = 16
)

// marks groups processes where the agent has no control groups. Each call gets a cgroup namespace, which
// does nothing but mark it: descendants inherit it however they detach, and cannot leave it.
type marks struct {
	spawner chan func()
	// events is the memory.events of the control group that the host has put all of this in, if any.
	events *os.File

	mu      sync.Mutex
	most    int
	refused int
	// namespaces stay open, since a closed one's number may be given to another.
	namespaces map[string]*os.File
	names      map[uint64]string
}

// newMarks starts the one thread that starts programs, which inherit its filter and its lack of capabilities.
func newMarks(events *os.File, onConnect func(notice) reply) (*marks, error) {
	m := &marks{spawner: make(chan func()), events: events, namespaces: map[string]*os.File{}, names: map[uint64]string{}}
	confined := make(chan error)
	go func() {
		runtime.LockOSThread()
		listener, err := confineThread()
		confined <- err
		if err == nil {
			go answerNotices(listener, onConnect)
			for start := range m.spawner {
				start()
			}
		}
	}()
	return m, <-confined
}

func (m *marks) start(_ uint32, spawn func(syscall.SysProcAttr)) {
	done := make(chan struct{})
	m.spawner <- func() {
		defer close(done)
		spawn(syscall.SysProcAttr{Cloneflags: cloneNewCgroup})
	}
	<-done
}

func (m *marks) limit(processes int) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.most = processes
	return nil
}

func (m *marks) join(name string, pid int) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	most := uint64(m.most + agentThreads)
	limit := syscall.Rlimit{Cur: most, Max: most}
	if _, _, errno := syscall.Syscall6(syscall.SYS_PRLIMIT64, uintptr(pid), rlimitNproc,
		uintptr(unsafe.Pointer(&limit)), 0, 0, 0); errno != 0 && errno != syscall.EPERM {
		// EPERM says that the host's own limit is lower.
		return errno
	}
	folder := "/proc/" + strconv.Itoa(pid)
	if err := writeSetting(folder+"/oom_score_adj", "1000"); err != nil {
		return err
	}
	namespace, err := openPlain(folder+"/ns/cgroup", syscall.O_RDONLY, 0)
	if err != nil {
		return err
	}
	var stat syscall.Stat_t
	if err := syscall.Fstat(int(namespace.Fd()), &stat); err != nil {
		namespace.Close()
		return err
	}
	m.namespaces[name], m.names[stat.Ino] = namespace, name
	return nil
}

func (m *marks) rename(name, newName string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for number, known := range m.names {
		if known == name {
			m.names[number], m.namespaces[newName] = newName, m.namespaces[name]
			delete(m.namespaces, name)
		}
	}
}

func (m *marks) processes() map[string][]int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.members()
}

// members lists each group's processes. The caller holds the lock.
func (m *marks) members() map[string][]int {
	found := map[string][]int{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		var stat syscall.Stat_t
		if pid, _ := strconv.Atoi(entry.Name()); pid > 1 && statMark(entry.Name(), &stat) {
			if name, known := m.names[stat.Ino]; known {
				found[name] = append(found[name], pid)
			}
		}
	}
	return found
}

// statMark asks the other threads of a process whose first has ended.
func statMark(pid string, stat *syscall.Stat_t) bool {
	if syscall.Stat("/proc/"+pid+"/ns/cgroup", stat) == nil {
		return true
	}
	threads, _ := os.ReadDir("/proc/" + pid + "/task")
	for _, thread := range threads {
		if syscall.Stat("/proc/"+pid+"/task/"+thread.Name()+"/ns/cgroup", stat) == nil {
			return true
		}
	}
	return false
}

// kill stops them all before it kills any, so that none can use the room that another's death makes.
func (m *marks) kill(name string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	stopped := map[int]bool{}
	for deadline := time.Now().Add(2 * time.Second); ; time.Sleep(time.Millisecond) {
		late, settled := time.Now().After(deadline), true
		living := m.members()[name]
		for _, pid := range living {
			settled = settled && stopped[pid]
			stopped[pid] = true
			_ = syscall.Kill(pid, syscall.SIGSTOP)
		}
		for i := 0; i < len(living) && (settled || late); i++ {
			_ = syscall.Kill(living[i], syscall.SIGKILL)
		}
		if len(living) == 0 || late {
			return nil
		}
	}
}

// measure takes a count at the limit for a refusal, since the kernel counts none here.
func (m *marks) measure() usage {
	m.mu.Lock()
	defer m.mu.Unlock()
	found := usage{Groups: map[string]int{}}
	// Between a listing and a look at it, a parent can fork and end. So only a second look drops a group.
	members := m.members()
	if len(members) < len(m.names) {
		for name, pids := range m.members() {
			members[name] = pids
		}
	}
	total := 0
	for number, name := range m.names {
		if count := len(members[name]); count > 0 {
			found.Groups[name] = count
			total += count
		} else {
			m.namespaces[name].Close()
			delete(m.namespaces, name)
			delete(m.names, number)
		}
	}
	if total >= m.most {
		m.refused++
	}
	found.RefusedForks = m.refused
	if m.events != nil {
		found.MemoryKills = numberAfter(bytes.Fields(reread(m.events)), "oom_kill")
	}
	return found
}
