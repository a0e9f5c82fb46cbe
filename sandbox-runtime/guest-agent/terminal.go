package main

import (
	"fmt"
	"os"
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
)

type terminalSize struct {
	Rows    uint16 `json:"rows"`
	Columns uint16 `json:"columns"`
}

// openTerminal returns the agent's end of a new pseudo-terminal, and the program's.
func openTerminal(user uint32, size terminalSize) (*os.File, *os.File, error) {
	fd, err := syscall.Open("/dev/ptmx", syscall.O_RDWR|syscall.O_NOCTTY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, nil, fmt.Errorf("open a terminal: %w", err)
	}
	ours := os.NewFile(uintptr(fd), "terminal")
	var locked, number uint32
	var settings syscall.Termios
	var theirs *os.File
	if err = ioctl(uintptr(fd), syscall.TIOCSPTLCK, unsafe.Pointer(&locked)); err == nil {
		err = ioctl(uintptr(fd), syscall.TIOCGPTN, unsafe.Pointer(&number))
	}
	if err == nil {
		theirs, err = openPlain(fmt.Sprint("/dev/pts/", number), syscall.O_RDWR|syscall.O_NOCTTY, 0)
	}
	if err != nil {
		ours.Close()
		return nil, nil, fmt.Errorf("open a terminal: %w", err)
	}
	_ = theirs.Chown(int(user), -1)
	if ioctl(uintptr(fd), syscall.TCGETS, unsafe.Pointer(&settings)) == nil {
		settings.Iflag |= utf8Input
		_ = ioctl(uintptr(fd), syscall.TCSETS, unsafe.Pointer(&settings))
	}
	setSize(ours, size)
	return ours, theirs, nil
}

// setSize also makes the kernel tell the program in the foreground.
func setSize(terminal *os.File, size terminalSize) {
	if raw, err := terminal.SyscallConn(); err == nil {
		window := [4]uint16{size.Rows, size.Columns}
		_ = raw.Control(func(fd uintptr) { _ = ioctl(fd, syscall.TIOCSWINSZ, unsafe.Pointer(&window)) })
	}
}

type resizeRequest struct {
	Group string `json:"group"`
	terminalSize
}

func resize(_ *stream, request resizeRequest) (any, error) {
	if p, err := findProcess(request.Group); err == nil && p.terminal != nil {
		setSize(p.terminal, request.terminalSize)
	}
	return nil, nil
}

// A keyboard is a terminal's input, which has no end: closing the terminal would lose the output too.
type keyboard struct{ *os.File }

func (keyboard) Close() error { return nil }
