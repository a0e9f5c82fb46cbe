package main

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"
	"unsafe"
)

var chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// An output drains one of a program's pipes for as long as anyone writes to it.
type output struct {
	pipe    *os.File
	take    func([]byte)
	flushed chan struct{}
}

func newOutput(pipe *os.File, take func([]byte)) *output {
	o := &output{pipe: pipe, take: take, flushed: make(chan struct{}, 1)}
	go o.pump()
	return o
}

func (o *output) pump() {
	defer close(o.flushed)
	defer o.pipe.Close()
	buffer := chunks.Get().(*[chunkSize]byte)
	defer chunks.Put(buffer)
	for {
		size, err := o.pipe.Read(buffer[:])
		_, _ = o.Write(buffer[:size])
		if errors.Is(err, os.ErrDeadlineExceeded) {
			_ = o.pipe.SetReadDeadline(time.Time{})
			_, _ = io.CopyBuffer(o, io.LimitReader(o.pipe, o.waiting()), buffer[:])
			o.flushed <- struct{}{}
		} else if err != nil {
			return
		}
	}
}

func (o *output) Write(data []byte) (int, error) {
	if len(data) > 0 {
		o.take(data)
	}
	return len(data), nil
}

func (o *output) waiting() int64 {
	var count int32
	if raw, err := o.pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = ioctl(fd, syscall.TIOCINQ, unsafe.Pointer(&count)) })
	}
	return int64(count)
}

// flush forwards what is in the pipe now. It does not wait for the pipe's end, which a background
// child may hold open.
func (o *output) flush() {
	_ = o.pipe.SetReadDeadline(time.Unix(1, 0))
	<-o.flushed
}

func openNull() (uintptr, error) {
	fd, err := syscall.Open("/dev/null", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	return uintptr(fd), err
}

// newPipe returns the agent's end and the program's end. The program's end blocks, and belongs to its
// user so that /dev/stdout can be opened.
func newPipe(user uint32, programReads bool) (*os.File, uintptr, error) {
	var ends [2]int
	if err := syscall.Pipe2(ends[:], syscall.O_CLOEXEC); err != nil {
		return nil, 0, err
	}
	ours, theirs := ends[0], ends[1]
	if programReads {
		ours, theirs = theirs, ours
	}
	_ = syscall.Fchown(theirs, int(user), int(user))
	_ = syscall.SetNonblock(ours, true)
	return os.NewFile(uintptr(ours), "pipe"), uintptr(theirs), nil
}
