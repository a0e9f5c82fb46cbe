package main

import (
	"fmt"
	"os"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

const (
	familyVsock  = 40
	hostContext  = 2
	hostPort     = 1
	dialAttempts = 100
)

// hasVsock tells Firecracker's guests, which are given vsock's modules, from QEMU's, which have a serial port.
func hasVsock() bool {
	_, err := os.Stat("/dev/vsock")
	return err == nil
}

// A vsockPort is a connection to the host that comes back after a snapshot, which resets it. The guest
// dials, since only it knows when the reset is over: a connection made before that would be reset too.
// A suspended channel is silent, so no frame is ever split between two connections.
type vsockPort struct {
	connection atomic.Pointer[os.File]
}

func openVsock() (*vsockPort, error) {
	port := &vsockPort{}
	return port, port.redial()
}

func (p *vsockPort) Read(buffer []byte) (int, error) {
	for {
		connection := p.connection.Load()
		if size, err := connection.Read(buffer); err == nil {
			return size, nil
		}
		connection.Close()
		if err := p.redial(); err != nil {
			return 0, err
		}
	}
}

func (p *vsockPort) Write(data []byte) (int, error) {
	return p.connection.Load().Write(data)
}

// redial counts attempts, not time, since the clock may jump across a restore.
func (p *vsockPort) redial() error {
	for attempt := 1; ; attempt++ {
		connection, err := dialHost()
		if err == nil {
			p.connection.Store(connection)
			return nil
		}
		if attempt == dialAttempts {
			return fmt.Errorf("reach the host by vsock: %w", err)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func dialHost() (*os.File, error) {
	fd, err := syscall.Socket(familyVsock, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	address := struct {
		family, _     uint16
		port, context uint32
		_             [4]byte
	}{family: familyVsock, port: hostPort, context: hostContext}
	if _, _, errno := syscall.Syscall(syscall.SYS_CONNECT, uintptr(fd), uintptr(unsafe.Pointer(&address)),
		unsafe.Sizeof(address)); errno != 0 {
		err = errno
	} else {
		err = syscall.SetNonblock(fd, true)
	}
	if err != nil {
		syscall.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), "vsock"), nil
}
