package main

import (
	"os"
	"sync"
	"syscall"
)

var chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// An output drains one of a program's pipes, or its terminal, for as long as anyone writes to it.
type output struct {
	raw  syscall.RawConn
	take func([]byte)
	// forwarding is held from a read until its bytes have been taken.
	forwarding sync.Mutex
}

func newOutput(pipe *os.File, take func([]byte)) *output {
	raw, _ := pipe.SyscallConn()
	o := &output{raw: raw, take: take}
	go func() {
		defer pipe.Close()
		_ = raw.Read(o.pump)
	}()
	return o
}

// pump returns false to wait for more.
func (o *output) pump(fd uintptr) bool {
	for {
		o.forwarding.Lock()
		size, err := o.forward(fd)
		o.forwarding.Unlock()
		if size <= 0 && err != syscall.EINTR {
			return err != syscall.EAGAIN
		}
	}
}

func (o *output) forward(fd uintptr) (int, error) {
	buffer := chunks.Get().(*[chunkSize]byte)
	defer chunks.Put(buffer)
	size, err := directCall(syscall.SYS_READ, fd, buffer[:], 0)
	if size > 0 {
		o.take(buffer[:size])
	}
	return size, err
}

// flush forwards what has been written so far. It does not wait for the end, since a background child may
// hold the pipe open. uncounted is the most that the kernel may hold beyond what it says.
func (o *output) flush(uncounted int) {
	if o == nil {
		return
	}
	o.forwarding.Lock()
	defer o.forwarding.Unlock()
	_ = o.raw.Control(func(fd uintptr) {
		var count int32
		directIoctl(fd, syscall.TIOCINQ, &count)
		for left, size := int(count)+uncounted, 1; left > 0 && size > 0; left -= size {
			size, _ = o.forward(fd)
		}
	})
}

// newPipe returns the agent's end and the program's end. The program's end blocks, and belongs to its
// user so that /dev/stdout can be opened.
func newPipe(user uint32, programReads bool) (*os.File, *os.File, error) {
	var ends [2]int
	if err := syscall.Pipe2(ends[:], syscall.O_CLOEXEC); err != nil {
		return nil, nil, err
	}
	ours, theirs := ends[0], ends[1]
	if programReads {
		ours, theirs = theirs, ours
	}
	_ = syscall.Fchown(theirs, int(user), int(user))
	_ = syscall.SetNonblock(ours, true)
	return os.NewFile(uintptr(ours), "pipe"), os.NewFile(uintptr(theirs), "pipe"), nil
}

func closeAll(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}
