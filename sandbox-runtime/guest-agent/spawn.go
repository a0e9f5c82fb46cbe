package main

import (
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// children holds the running processes that the agent started. Holding its lock
// keeps the reaper from taking a status that spawn is waiting for.
var children = struct {
	sync.Mutex
	waiting map[int]*process
}{waiting: map[int]*process{}}

// reapChildren collects every ended process, orphans included, as process 1 must.
func reapChildren() {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGCHLD)
	for range signals {
		children.Lock()
		for {
			var status syscall.WaitStatus
			pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
			if pid <= 0 {
				break
			}
			if p, known := children.waiting[pid]; known {
				p.status = status
				close(p.ended)
				delete(children.waiting, pid)
			}
		}
		children.Unlock()
	}
}

// killAlone holds the lock so that the process's number cannot have gone to another.
func (p *process) killAlone() {
	children.Lock()
	defer children.Unlock()
	if children.waiting[p.pid] == p {
		_ = syscall.Kill(p.pid, syscall.SIGKILL)
	}
}

// spawn starts a program in a new group. The program is traced just long enough to stop it before its
// first instruction and move it there.
//
// It starts in /: Go's fork holds up the runtime until exec, so a child that touched a shared folder
// before then would wait for a FUSE relay that cannot run.
func spawn(p *process, request runRequest, fds []uintptr) (err error) {
	children.Lock()
	defer children.Unlock()
	grouping.start(request.User, func(attributes syscall.SysProcAttr) { err = spawnWith(attributes, p, request, fds) })
	return err
}

func spawnWith(attributes syscall.SysProcAttr, p *process, request runRequest, fds []uintptr) error {
	attributes.Setsid, attributes.Ptrace, attributes.Setctty = true, true, request.Terminal != nil
	attributes.Ctty = syscall.Stdout
	pid, err := syscall.ForkExec(request.Argv[0], request.Argv, &syscall.ProcAttr{Dir: "/", Env: request.Env, Files: fds, Sys: &attributes})
	if err != nil {
		return fmt.Errorf("start %s: %w", request.Argv[0], err)
	}
	var status syscall.WaitStatus
	for err = syscall.EINTR; err == syscall.EINTR; {
		_, err = syscall.Wait4(pid, &status, 0, nil)
	}
	if err == nil {
		err = grouping.join(request.Group, pid)
	}
	if err == nil {
		err = syscall.PtraceDetach(pid)
	}
	if err != nil {
		_ = syscall.Kill(pid, syscall.SIGKILL)
		return fmt.Errorf("start %s: %w", request.Argv[0], err)
	}
	p.pid, children.waiting[pid] = pid, p
	return nil
}
