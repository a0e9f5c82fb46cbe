package main

import (
	"os"
	"syscall"
	"time"
	"unsafe"
)

const sysMemfdCreate = 319

type runRequest struct {
	Group string   `json:"group"`
	Argv  []string `json:"argv"`
	Env   []string `json:"env"`
	User  uint32   `json:"user"`
	Now   int64    `json:"now"`
}

type exit struct {
	Code   int   `json:"code"`
	Signal int   `json:"signal"`
	Usage  usage `json:"usage"`
}

// run starts a program and serves it until it ends. The stream first brings a script, which the
// program finds at descriptor 3, and then its input. Closing the stream kills the program's group.
func run(s *stream, request runRequest) (any, error) {
	// The guest's clock stands still while the host sleeps.
	if err := setClock(request.Now, time.Second); err != nil {
		return nil, err
	}
	script, err := receiveScript(s)
	if err != nil {
		return nil, err
	}
	defer script.Close()
	p, err := start(s, request, script)
	if err != nil {
		return nil, err
	}
	go feed(s, p.stdin)
	var status syscall.WaitStatus
	select {
	case status = <-p.ended:
	case <-s.ended:
		_, _ = killGroup(s, groupRequest{request.Group})
		status = <-p.ended
	}
	p.stdin.Close()
	p.stdout.detach()
	p.stderr.detach()
	if status.Signaled() {
		return exit{128 + int(status.Signal()), int(status.Signal()), measureUsage()}, nil
	}
	return exit{status.ExitStatus(), 0, measureUsage()}, nil
}

type process struct {
	pid            int
	stdin          *os.File
	stdout, stderr *output
	ended          <-chan syscall.WaitStatus
}

func start(s *stream, request runRequest, script *os.File) (*process, error) {
	var ours []*os.File
	var theirs []uintptr
	var err error
	for fd := 0; fd < 3 && err == nil; fd++ {
		var our *os.File
		var their uintptr
		if our, their, err = newPipe(request.User, fd == 0); err == nil {
			defer syscall.Close(int(their))
			ours, theirs = append(ours, our), append(theirs, their)
		}
	}
	p := &process{}
	if err == nil {
		p.pid, p.ended, err = spawn(request, append(theirs, script.Fd()))
	}
	if err != nil {
		for _, our := range ours {
			our.Close()
		}
		return nil, err
	}
	p.stdin, p.stdout, p.stderr = ours[0], newOutput(ours[1], tagData, s), newOutput(ours[2], tagStderr, s)
	return p, nil
}

// receiveScript stores the script in memory, so that a full disk does not keep it from running.
func receiveScript(s *stream) (*os.File, error) {
	name := []byte("script\x00")
	const closeOnExec = 1
	fd, _, errno := syscall.Syscall(sysMemfdCreate, uintptr(unsafe.Pointer(&name[0])), closeOnExec, 0)
	if errno != 0 {
		return nil, errno
	}
	script := os.NewFile(fd, "script")
	err := s.copyTo(script)
	if err == nil {
		_, err = script.Seek(0, 0)
	}
	if err != nil {
		script.Close()
		return nil, err
	}
	return script, nil
}

// feed passes input on. Once the program stops reading, the rest is dropped so that the host's sender
// is not held up.
func feed(s *stream, stdin *os.File) {
	_ = s.copyTo(stdin)
	stdin.Close()
	for {
		if _, err := s.receive(); err != nil {
			return
		}
	}
}
