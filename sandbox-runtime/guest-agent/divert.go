package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"unsafe"
)

const (
	sysPidfdOpen  = 434
	sysPidfdGetfd = 438
)

// A diverter does for `isolation: process` what the steering program does in a VM, which a user namespace
// may not load. It connects a program's socket to the agent in place of the address that was asked for.
// Nothing depends on it for safety: a connection that it misses has nowhere to go.
type diverter struct {
	port int
	// wanted holds the destination of each diverted socket by its own port.
	wanted sync.Map
}

func startHostedNetwork(host *channel) (*diverter, error) {
	// A host may have IPv6 switched off, and that step comes last.
	if err := routeEverythingLocally(); err != nil && err != syscall.EOPNOTSUPP && err != syscall.EACCES && err != syscall.EAFNOSUPPORT {
		return nil, fmt.Errorf("set up routes: %w", err)
	}
	if err := startResolver(host); err != nil {
		return nil, err
	}
	catcher, err := listen(syscall.AF_INET, syscall.SOCK_STREAM, &syscall.SockaddrInet4{Addr: agentAddress})
	if err == nil {
		err = syscall.Listen(catcher, 1024)
	}
	if err != nil {
		return nil, fmt.Errorf("catch connections: %w", err)
	}
	d := &diverter{port: ownPort(catcher)}
	go whenReadable(catcher, func() error { return acceptConnection(host, catcher, d.destination) })
	return d, nil
}

func (d *diverter) destination(_ int, peer syscall.Sockaddr) []byte {
	wanted, _ := d.wanted.LoadAndDelete(portOf(peer))
	destination, _ := wanted.([]byte)
	return destination
}

func (d *diverter) divert(call notice) reply {
	destination, six := readDestination(int(call.thread), uintptr(call.arguments[1]), int(call.arguments[2]))
	if destination == nil {
		return carryOn
	}
	socket, err := borrowDescriptor(int(call.thread), uintptr(call.arguments[0]))
	if err != nil {
		return carryOn
	}
	defer syscall.Close(socket)
	if kind, _ := syscall.GetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_TYPE); kind != syscall.SOCK_STREAM {
		return carryOn
	}
	var anyPort, catcher syscall.Sockaddr = &syscall.SockaddrInet4{}, &syscall.SockaddrInet4{Addr: agentAddress, Port: d.port}
	if six {
		anyPort, catcher = &syscall.SockaddrInet6{}, &syscall.SockaddrInet6{Addr: mapped(agentAddress[:]), Port: d.port}
	}
	if ownPort(socket) == 0 {
		_ = syscall.Bind(socket, anyPort)
	}
	d.wanted.Store(ownPort(socket), destination)
	for err = syscall.EINTR; err == syscall.EINTR; {
		err = syscall.Connect(socket, catcher)
	}
	var errno syscall.Errno
	errors.As(err, &errno)
	return reply{errno: -int32(errno)}
}

// readDestination gives an address and port as the host wants them, or nil for loopback and other families.
func readDestination(thread int, pointer uintptr, size int) (destination []byte, six bool) {
	raw := make([]byte, syscall.SizeofSockaddrInet6)
	if size < syscall.SizeofSockaddrInet4 {
		return nil, false
	} else if size < len(raw) {
		raw = raw[:size]
	}
	ours, theirs := syscall.Iovec{Base: &raw[0], Len: uint64(len(raw))}, [2]uintptr{pointer, uintptr(len(raw))}
	_, _, errno := syscall.Syscall6(sysProcessVMRead, uintptr(thread), uintptr(unsafe.Pointer(&ours)), 1,
		uintptr(unsafe.Pointer(&theirs)), 1, 0)
	runtime.KeepAlive(raw)
	var address [16]byte
	switch family := binary.LittleEndian.Uint16(raw); {
	case errno == 0 && family == syscall.AF_INET:
		address = mapped(raw[4:8])
	case errno == 0 && family == syscall.AF_INET6 && len(raw) >= 24:
		six = true
		copy(address[:], raw[8:24])
	default:
		return nil, false
	}
	isFour := mapped(address[12:]) == address
	if isFour && (address[12] == 127 || address[12] == 0) || !isFour && binary.BigEndian.Uint32(address[:]) == 0 {
		return nil, six
	}
	return append(address[:], raw[2:4]...), six
}

func borrowDescriptor(thread int, fd uintptr) (int, error) {
	pid := counter("/proc/"+strconv.Itoa(thread)+"/status", "Tgid:")
	process, _, errno := syscall.Syscall(sysPidfdOpen, uintptr(pid), 0, 0)
	if errno != 0 {
		return 0, errno
	}
	defer syscall.Close(int(process))
	ours, _, errno := syscall.Syscall(sysPidfdGetfd, process, fd, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(ours), nil
}

func ownPort(socket int) int {
	address, _ := syscall.Getsockname(socket)
	return portOf(address)
}

func portOf(address syscall.Sockaddr) int {
	switch known := address.(type) {
	case *syscall.SockaddrInet4:
		return known.Port
	case *syscall.SockaddrInet6:
		return known.Port
	}
	return 0
}
