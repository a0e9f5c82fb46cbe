package main

import (
	"io"
	"os"
	"syscall"
	"unsafe"
)

// An ordinary system call wakes the Go runtime's monitor. Under emulation the call then lasts long enough for the
// monitor to hand the work to another thread, and those switches were half of the agent's time in a short call.
// So the calls that every call makes, none of which can block, are made here without telling the runtime.

func directCall(number, fd uintptr, data []byte, offset int64) (int, error) {
	if len(data) == 0 {
		return 0, nil
	}
	size, _, errno := syscall.RawSyscall6(number, fd, uintptr(unsafe.Pointer(&data[0])), uintptr(len(data)), uintptr(offset), 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(size), nil
}

func directIoctl(fd, request uintptr, argument *int32) {
	_, _, _ = syscall.RawSyscall(syscall.SYS_IOCTL, fd, request, uintptr(unsafe.Pointer(argument)))
}

// A directFile reads and writes a file that does not block, and waits in the runtime's poller.
type directFile struct{ syscall.RawConn }

func direct(file *os.File) directFile {
	raw, _ := file.SyscallConn()
	return directFile{raw}
}

func (f directFile) Read(data []byte) (size int, err error) {
	if closed := f.RawConn.Read(func(fd uintptr) bool {
		size, err = directCall(syscall.SYS_READ, fd, data, 0)
		return err != syscall.EAGAIN
	}); closed != nil {
		return 0, closed
	}
	if size == 0 && err == nil && len(data) > 0 {
		err = io.EOF
	}
	return size, err
}

func (f directFile) Write(data []byte) (written int, err error) {
	if closed := f.RawConn.Write(func(fd uintptr) bool {
		for size := 0; written < len(data); written += size {
			if size, err = directCall(syscall.SYS_WRITE, fd, data[written:], 0); err != nil && err != syscall.EINTR {
				return err != syscall.EAGAIN
			}
		}
		return true
	}); closed != nil {
		return written, closed
	}
	return written, err
}
