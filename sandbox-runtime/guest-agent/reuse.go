package main

import (
	"bytes"
	"io"
	"os"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	maxDescription = 1 << 20
	// takePatience is how long a waiting program has to read its next script.
	takePatience = 3 * time.Second
	// notTaken is the reply of a call whose script was never read. Nothing of it has run.
	notTaken = "not taken"
	// unchanged is the reply of a call that could change nothing.
	unchanged = "unchanged"
)

// reusable is what a program needs to serve one call after another, as bash does. It has a socket at
// descriptor 5. There it describes itself once as it starts, and again after each call, followed by a space,
// the exit code and a zero byte. If it is as it was and has left no child, it may wait for a line, and then
// finds a new script in place of the first. Otherwise the socket is closed, and it must exit.
type reusable struct {
	script, control *os.File
	// outputs are the program's ends of its pipes, whose flags its children can change.
	outputs    []*os.File
	first      []byte
	unfinished []byte
	// turns gives the exit code of each call, or -1 if the program has changed.
	turns chan int
	// undescribed says that the last call ended with an empty description.
	undescribed atomic.Bool
}

// waiting is the one program that waits for a call. It does not count as a process of the user's.
var waiting atomic.Pointer[process]

// newReusable also returns the program's end of the socket.
func newReusable(script *os.File, outputs []*os.File) (*reusable, *os.File, error) {
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	_ = syscall.SetNonblock(ends[0], true)
	r := &reusable{script: script, control: os.NewFile(uintptr(ends[0]), "control"), outputs: outputs, turns: make(chan int, 1)}
	newOutput(r.control, r.collect)
	return r, os.NewFile(uintptr(ends[1]), "control"), nil
}

func (r *reusable) collect(data []byte) {
	for whole := true; whole; {
		var part []byte
		part, data, whole = bytes.Cut(data, []byte{0})
		if len(r.unfinished) < maxDescription {
			r.unfinished = append(r.unfinished, part...)
		}
		if whole {
			r.judge(r.unfinished)
			r.unfinished = nil
		}
	}
}

// judge takes an empty description from a call that could change nothing.
func (r *reusable) judge(message []byte) {
	space := bytes.LastIndexByte(message, ' ')
	description := message[:space+1]
	if r.first == nil {
		r.first = description
		return
	}
	r.undescribed.Store(space == 0)
	code, err := strconv.Atoi(string(message[space+1:]))
	if err != nil || (space != 0 && !bytes.Equal(description, r.first)) {
		code = -1
	}
	select {
	case r.turns <- code:
	default:
	}
}

func (r *reusable) hasReadScript() bool {
	offset, _, errno := syscall.RawSyscall(syscall.SYS_LSEEK, r.script.Fd(), 0, io.SeekCurrent)
	return errno != 0 || offset > 0
}

func (r *reusable) close() {
	r.control.Close()
	r.script.Close()
	closeAll(r.outputs)
}

// awaitTurn returns when the program has ended a call and may wait for another, or else has been told to exit.
func (p *process) awaitTurn() exit {
	select {
	case code := <-p.reusable.turns:
		if found := measureUsage(); code >= 0 && found.Groups[p.group()] == 1 {
			delete(found.Groups, p.group())
			return exit{Running: true, Code: code, Usage: found}
		}
		p.reusable.control.Close()
	case <-p.ended:
	}
	return exit{}
}

// startWaiting ends the program that waited before.
func (p *process) startWaiting() {
	if earlier := waiting.Swap(p); earlier != nil {
		earlier.killAlone()
	}
}

type rerunRequest struct {
	// From is the group of the waiting program's last call. Each call has a name of its own, so that
	// killing an earlier one cannot hit it.
	From  string `json:"from"`
	Group string `json:"group"`
	Now   int64  `json:"now"`
}

// rerun gives the waiting program the script that the stream brings.
func rerun(s *stream, request rerunRequest) (any, error) {
	var script bytes.Buffer
	if err := s.copyTo(&script); err != nil {
		return nil, err
	}
	if err := setClock(request.Now, time.Second); err != nil {
		return nil, err
	}
	c, p := newCall(), waiting.Load()
	if p == nil || p.group() != request.From || !waiting.CompareAndSwap(p, nil) {
		return refuseRerun(s)
	}
	if p.reusable.replaceScript(script.Bytes()) != nil || !p.rename(request.Group, c) {
		p.killAlone()
		return refuseRerun(s)
	}
	_, _ = direct(p.reusable.control).Write([]byte{'\n'})
	// Another call may have stopped it, or set off one of its traps.
	watchdog := time.AfterFunc(takePatience, func() {
		if !c.over.Load() && !p.reusable.hasReadScript() {
			p.killAlone()
		}
	})
	defer watchdog.Stop()
	go c.complete(p, false)
	return nil, c.follow(s, p, 0)
}

func refuseRerun(s *stream) (any, error) {
	return exit{Code: 1, Usage: measureUsage()}, s.send(tagReply, []byte(notTaken))
}

func (r *reusable) replaceScript(script []byte) error {
	for _, output := range r.outputs {
		// A program that dies before it has made its output blocking again would fail the next one's writes.
		_, _, _ = syscall.RawSyscall(syscall.SYS_FCNTL, output.Fd(), syscall.F_SETFL, 0)
	}
	r.undescribed.Store(false)
	fd := r.script.Fd()
	if size, _ := directCall(syscall.SYS_PWRITE64, fd, script, 0); size < len(script) {
		return io.ErrShortWrite
	}
	_, _, errno := syscall.RawSyscall(syscall.SYS_FTRUNCATE, fd, uintptr(len(script)), 0)
	if errno == 0 {
		_, _, errno = syscall.RawSyscall(syscall.SYS_LSEEK, fd, 0, io.SeekStart)
	}
	if errno != 0 {
		return errno
	}
	return nil
}
