package main

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
)

// children maps the processes that the agent started to those who wait for them. Holding its lock
// keeps the reaper from taking a status that spawn is waiting for.
var children = struct {
	sync.Mutex
	waiting map[int]chan syscall.WaitStatus
}{waiting: map[int]chan syscall.WaitStatus{}}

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
			if waiter, known := children.waiting[pid]; known {
				waiter <- status
				delete(children.waiting, pid)
			}
		}
		children.Unlock()
	}
}

// spawn starts a program in a new group. The program is traced just long enough to stop it before its
// first instruction and move it there.
//
// It starts in /: Go's fork holds up the runtime until exec, so a child that touched a shared folder
// before then would wait for a FUSE relay that cannot run.
func spawn(request runRequest, fds []uintptr) (int, <-chan syscall.WaitStatus, error) {
	children.Lock()
	defer children.Unlock()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	pid, err := syscall.ForkExec(request.Argv[0], request.Argv, &syscall.ProcAttr{
		Dir:   "/",
		Env:   request.Env,
		Files: fds,
		Sys: &syscall.SysProcAttr{
			Setsid:     true,
			Ptrace:     true,
			Credential: &syscall.Credential{Uid: request.User, Gid: request.User},
		},
	})
	if err != nil {
		return 0, nil, fmt.Errorf("start %s: %w", request.Argv[0], err)
	}
	var status syscall.WaitStatus
	for err = syscall.EINTR; err == syscall.EINTR; {
		_, err = syscall.Wait4(pid, &status, 0, nil)
	}
	if err == nil {
		err = joinNewGroup(request.Group, pid)
	}
	if err == nil {
		err = syscall.PtraceDetach(pid)
	}
	if err != nil {
		_ = syscall.Kill(pid, syscall.SIGKILL)
		return 0, nil, fmt.Errorf("start %s: %w", request.Argv[0], err)
	}
	ended := make(chan syscall.WaitStatus, 1)
	children.waiting[pid] = ended
	return pid, ended, nil
}
