package main

import (
	"bytes"
	"fmt"
	"os"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

const (
	// terminalBuffer is more than a pseudo-terminal holds. The kernel counts only the first 4 KiB of that.
	terminalBuffer = 128 << 10
	// utf8Input makes the erase key take back a whole character.
	utf8Input = 0x4000
	// followPatience is how long a VM that was suspended runs a person's terminal without the person.
	followPatience = 15 * time.Second
	// promptPatience is how long a line that was given beforehand waits for the program to ask for it.
	promptPatience = 10 * time.Second
)

type terminalSize struct {
	Rows    uint16 `json:"rows"`
	Columns uint16 `json:"columns"`
}

type terminalRequest struct {
	terminalSize
	// TypedAhead counts the first bytes of input, which were given before the program began.
	TypedAhead int64 `json:"typedAhead"`
	// Attended ends the program if the host does not follow it soon after a suspension.
	Attended bool `json:"attended"`
}

// A terminal is the agent's side of a pseudo-terminal. Writing to it is typing.
type terminal struct {
	master *os.File
	// probe is the program's side, opened so as not to block. While it is open the terminal has no end,
	// so a program can close its own descriptors and open /dev/tty again.
	probe      *os.File
	typedAhead atomic.Int64
}

// openTerminal also returns the program's side.
func openTerminal(user uint32, request terminalRequest) (t *terminal, theirs *os.File, err error) {
	fd, err := syscall.Open("/dev/ptmx", syscall.O_RDWR|syscall.O_NOCTTY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, nil, fmt.Errorf("open a terminal: %w", err)
	}
	t = &terminal{master: os.NewFile(uintptr(fd), "terminal")}
	var locked, number uint32
	if err = ioctl(uintptr(fd), syscall.TIOCSPTLCK, unsafe.Pointer(&locked)); err == nil {
		err = ioctl(uintptr(fd), syscall.TIOCGPTN, unsafe.Pointer(&number))
	}
	for _, side := range []**os.File{&t.probe, &theirs} {
		if err == nil {
			*side, err = openPlain(fmt.Sprint("/dev/pts/", number), syscall.O_RDWR|syscall.O_NOCTTY, 0)
		}
	}
	if err != nil {
		closeAll([]*os.File{t.master, t.probe})
		return nil, nil, fmt.Errorf("open a terminal: %w", err)
	}
	_ = syscall.SetNonblock(int(t.probe.Fd()), true)
	_ = theirs.Chown(int(user), -1)
	var settings syscall.Termios
	if t.control(syscall.TCGETS, unsafe.Pointer(&settings)) {
		settings.Iflag |= utf8Input
		t.control(syscall.TCSETS, unsafe.Pointer(&settings))
	}
	t.setSize(request.terminalSize)
	t.typedAhead.Store(request.TypedAhead)
	return t, theirs, nil
}

func (t *terminal) control(request uintptr, argument unsafe.Pointer) (done bool) {
	if raw, err := t.probe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { done = ioctl(fd, request, argument) == nil })
	}
	return done
}

// setSize also makes the kernel tell the program in the foreground.
func (t *terminal) setSize(size terminalSize) {
	t.control(syscall.TIOCSWINSZ, unsafe.Pointer(&[4]uint16{size.Rows, size.Columns}))
}

// hasReader says whether all that was typed has been read, and a program waits for more. One that takes single
// keys is believed to. One that waits for a line holds a lock, for want of which even an empty read fails.
func (t *terminal) hasReader() (waits bool) {
	var unread int32
	var settings syscall.Termios
	raw, err := t.probe.SyscallConn()
	if err != nil || !t.control(syscall.TIOCINQ, unsafe.Pointer(&unread)) || unread > 0 ||
		!t.control(syscall.TCGETS, unsafe.Pointer(&settings)) {
		return false
	}
	_ = raw.Control(func(fd uintptr) {
		_, err := syscall.Read(int(fd), nil)
		waits = err == syscall.EAGAIN
	})
	return waits || settings.Lflag&syscall.ICANON == 0
}

// Write holds each line that was typed ahead until it is asked for. A password would otherwise be echoed, and
// then dropped by the program that turns the echo off.
func (t *terminal) Write(keys []byte) (int, error) {
	rest := keys
	for len(rest) > 0 && t.typedAhead.Load() > 0 && t.awaitReader() {
		size := bytes.IndexByte(rest, '\r') + 1
		if size == 0 {
			size = len(rest)
		}
		if _, err := t.master.Write(rest[:size]); err != nil {
			return 0, err
		}
		t.typedAhead.Add(-int64(size))
		rest = rest[size:]
	}
	_, err := t.master.Write(rest)
	return len(keys), err
}

func (t *terminal) awaitReader() bool {
	for deadline := time.Now().Add(promptPatience); time.Now().Before(deadline); {
		if time.Sleep(20 * time.Millisecond); t.hasReader() {
			return true
		}
	}
	t.typedAhead.Store(0)
	return false
}

// Close does nothing: a terminal's input has no end, and closing it would lose the output too.
func (*terminal) Close() error { return nil }

type resizeRequest struct {
	Group string `json:"group"`
	terminalSize
}

func resize(_ *stream, request resizeRequest) (any, error) {
	if p, err := findProcess(request.Group); err == nil && p.terminal != nil {
		p.terminal.setSize(request.terminalSize)
	}
	return nil, nil
}

func awaitsKeys(_ *stream, request groupRequest) (any, error) {
	p, err := findProcess(request.Group)
	return err == nil && p.terminal != nil && p.terminal.typedAhead.Load() <= 0 && p.terminal.hasReader(), nil
}
