package main

import (
	"encoding/binary"
	"runtime"
	"syscall"
	"unsafe"
)

const loopbackIndex = 1

// routeEverythingLocally brings loopback up and makes every address a local one.
func routeEverythingLocally() error {
	fd, err := syscall.Socket(syscall.AF_NETLINK, syscall.SOCK_RAW|syscall.SOCK_CLOEXEC, syscall.NETLINK_ROUTE)
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	link := words(0, loopbackIndex, syscall.IFF_UP, syscall.IFF_UP)
	if err := askKernel(fd, syscall.RTM_SETLINK, link); err != nil {
		return err
	}
	// glibc takes a machine whose only address is 127.0.0.1 for one without IPv4.
	address := append([]byte{syscall.AF_INET, 32, 0, syscall.RT_SCOPE_HOST}, words(loopbackIndex, 8|syscall.IFA_LOCAL<<16)...)
	if err := askKernel(fd, syscall.RTM_NEWADDR, append(address, agentAddress[:]...)); err != nil {
		return err
	}
	for _, family := range []byte{syscall.AF_INET, syscall.AF_INET6} {
		route := []byte{family, 0, 0, 0, syscall.RT_TABLE_MAIN, syscall.RTPROT_BOOT, syscall.RT_SCOPE_HOST, syscall.RTN_LOCAL}
		if err := askKernel(fd, syscall.RTM_NEWROUTE, append(route, words(0, 8|syscall.RTA_OIF<<16, loopbackIndex)...)); err != nil {
			return err
		}
	}
	return nil
}

func askKernel(fd int, kind uint32, body []byte) error {
	const flags = syscall.NLM_F_REQUEST | syscall.NLM_F_ACK | syscall.NLM_F_CREATE
	if _, err := syscall.Write(fd, append(words(uint32(syscall.NLMSG_HDRLEN+len(body)), kind|flags<<16, 0, 0), body...)); err != nil {
		return err
	}
	reply := make([]byte, 1024)
	if _, err := syscall.Read(fd, reply); err != nil {
		return err
	}
	if code := int32(binary.LittleEndian.Uint32(reply[syscall.NLMSG_HDRLEN:])); code != 0 {
		return syscall.Errno(-code)
	}
	return nil
}

func words(values ...uint32) []byte {
	var encoded []byte
	for _, value := range values {
		encoded = binary.LittleEndian.AppendUint32(encoded, value)
	}
	return encoded
}

type instruction struct {
	code      uint8
	registers uint8 // source << 4 | destination
	offset    int16
	value     int32
}

// steeringProgram is a BPF socket lookup program. It gives the socket in the map every TCP connection
// whose destination is not loopback, on any port. So the agent takes no port from the guest's own
// servers, and needs no netfilter modules.
func steeringProgram(socketMap int) []instruction {
	const (
		load, store, copyRegister, set, add, and = 0x61, 0x62, 0xbf, 0xb7, 0x07, 0x57
		jump, ifEqual, ifUnequal                 = 0x05, 0x15, 0x55
		loadMap, call, leave                     = 0x18, 0x85, 0x95
		family, protocol, localIPv4, localIPv6   = 8, 12, 40, 44 // in struct bpf_sk_lookup
		mapLookup, assignSocket, releaseSocket   = 1, 124, 86
		pass                                     = 25 // the index of the last two instructions
	)
	return []instruction{
		{copyRegister, 0x16, 0, 0},
		{load, 0x62, protocol, 0},
		{ifUnequal, 0x02, pass - 3, syscall.IPPROTO_TCP},
		{load, 0x62, family, 0},
		{ifEqual, 0x02, 4, syscall.AF_INET6},
		{load, 0x62, localIPv4, 0},
		{and, 0x02, 0, 0xff},
		{ifEqual, 0x02, pass - 8, 127},
		{jump, 0, 2, 0},
		{load, 0x62, localIPv6, 0},
		{ifEqual, 0x02, pass - 11, 0}, // ::/32 holds ::1
		{store, 0x0a, -4, 0},
		{copyRegister, 0xa2, 0, 0},
		{add, 0x02, 0, -4},
		{loadMap, 0x11, 0, int32(socketMap)},
		{},
		{call, 0, 0, mapLookup},
		{ifEqual, 0x00, pass - 18, 0},
		{copyRegister, 0x07, 0, 0},
		{copyRegister, 0x61, 0, 0},
		{copyRegister, 0x72, 0, 0},
		{set, 0x03, 0, 0},
		{call, 0, 0, assignSocket},
		{copyRegister, 0x71, 0, 0},
		{call, 0, 0, releaseSocket},
		{set, 0x00, 0, 1},
		{leave, 0, 0, 0},
	}
}

func steerConnectionsTo(listener int) error {
	const (
		createMap, updateMap, loadProgram, createLink = 0, 2, 5, 28
		socketMapType, lookupProgramType, lookupHook  = 15, 30, 36
	)
	socketMap, err := bpf(createMap, &[4]uint32{socketMapType, 4, 8, 1})
	if err != nil {
		return err
	}
	key, value := uint32(0), uint64(listener)
	if _, err := bpf(updateMap, &struct {
		socketMap  uint64
		key, value unsafe.Pointer
	}{uint64(socketMap), unsafe.Pointer(&key), unsafe.Pointer(&value)}); err != nil {
		return err
	}
	code, license := steeringProgram(socketMap), []byte("Apache-2.0\x00")
	program, err := bpf(loadProgram, &struct {
		kind, count   uint32
		code, license unsafe.Pointer
		_             [44]byte
		hook          uint32
	}{kind: lookupProgramType, count: uint32(len(code)), code: unsafe.Pointer(&code[0]), license: unsafe.Pointer(&license[0]), hook: lookupHook})
	if err != nil {
		return err
	}
	namespace, err := syscall.Open("/proc/self/ns/net", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer syscall.Close(namespace)
	// The link lasts as long as its descriptor, which is never closed.
	_, err = bpf(createLink, &[4]uint32{uint32(program), uint32(namespace), lookupHook})
	return err
}

func bpf[A any](command uintptr, attributes *A) (int, error) {
	fd, _, errno := syscall.Syscall(sysBpf, command, uintptr(unsafe.Pointer(attributes)), unsafe.Sizeof(*attributes))
	runtime.KeepAlive(attributes)
	if errno != 0 {
		return 0, errno
	}
	return int(fd), nil
}
