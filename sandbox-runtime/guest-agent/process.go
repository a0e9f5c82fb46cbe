package main

import (
	"bytes"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"unsafe"
)

const maxReply = 32 << 20

// A process is a program with its descriptors: 0 to 2 as usual, its script at 3, and a pipe for
// replies, each ended by a zero byte, at 4. A resident process serves many calls, and reads their
// requests from descriptor 0.
type process struct {
	group          string
	user           uint32
	pid            int
	input          *os.File
	stdout, stderr *output
	reply          *output
	unfinished     []byte
	replies        chan []byte
	call           atomic.Pointer[call]

	ended  chan struct{}
	status syscall.WaitStatus
}

// processes holds, by group, those that the host may still ask about.
var processes sync.Map

func findProcess(group string) (*process, error) {
	if p, known := processes.Load(group); known {
		return p.(*process), nil
	}
	return nil, syscall.ESRCH
}

// startProcess reads the script from the stream. The call is in place before any output can arrive.
func startProcess(s *stream, request runRequest, first *call) (*process, error) {
	script, err := receiveScript(s)
	if err != nil {
		return nil, err
	}
	defer script.Close()
	var ours []*os.File
	var theirs []uintptr
	for i := 0; i < 4 && err == nil; i++ {
		var our *os.File
		var their uintptr
		if i == 0 && request.NoInput {
			their, err = openNull()
		} else {
			our, their, err = newPipe(request.User, i == 0)
		}
		if err == nil {
			defer syscall.Close(int(their))
			ours, theirs = append(ours, our), append(theirs, their)
		}
	}
	p := &process{group: request.Group, user: request.User, replies: make(chan []byte, 1), ended: make(chan struct{})}
	if err == nil {
		err = spawn(p, request, []uintptr{theirs[0], theirs[1], theirs[2], script.Fd(), theirs[3]})
	}
	if err != nil {
		for _, our := range ours {
			our.Close()
		}
		return nil, err
	}
	if first != nil && !request.NoInput {
		first.stdin = ours[0]
	}
	p.call.Store(first)
	p.input, p.reply = ours[0], newOutput(ours[3], p.collectReply)
	p.stdout, p.stderr = newOutput(ours[1], p.forwardAs(tagData)), newOutput(ours[2], p.forwardAs(tagStderr))
	processes.Store(p.group, p)
	go p.forgetWhenDone()
	return p, nil
}

// forwardAs sends output to the call in progress. Between calls it is dropped, so that a child that
// outlives its call can go on writing.
func (p *process) forwardAs(tag byte) func([]byte) {
	return func(data []byte) {
		if c := p.call.Load(); c != nil && !c.over.Load() {
			c.send(tag, data)
		}
	}
}

// collectReply keeps the latest whole reply that has not been taken.
func (p *process) collectReply(data []byte) {
	for whole := true; whole; {
		var part []byte
		part, data, whole = bytes.Cut(data, []byte{0})
		if len(p.unfinished) < maxReply {
			p.unfinished = append(p.unfinished, part...)
		}
		if whole {
			p.takeReply()
			p.replies <- p.unfinished
			p.unfinished = nil
		}
	}
}

func (p *process) takeReply() []byte {
	select {
	case reply := <-p.replies:
		return reply
	default:
		return nil
	}
}

// forgetWhenDone waits until the process has ended and the host has its last result.
func (p *process) forgetWhenDone() {
	<-p.ended
	if c := p.call.Load(); c != nil {
		<-c.finished
	}
	processes.Delete(p.group)
	p.input.Close()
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
