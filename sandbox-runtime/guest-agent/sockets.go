package main

import (
	"os"
	"strconv"
	"strings"
	"syscall"
)

// So many descriptors are looked at to find one socket's owner.
const maxDescriptorsSearched = 1024

// withOwner puts before a request the name of the group that has the socket on that port, after its length.
// The name is empty if the socket is not found.
func withOwner(kind, port int, request []byte) []byte {
	name := socketOwner(kind, port)
	return append(append([]byte{byte(len(name))}, name...), request...)
}

func socketOwner(kind, port int) string {
	groups := grouping.processes()
	left := maxDescriptorsSearched
	for name, pids := range groups {
		if len(groups) == 1 {
			return name
		}
		for _, pid := range pids {
			if hasSocket(pid, kind, port, &left) {
				return name
			}
		}
	}
	return ""
}

func hasSocket(pid, kind, port int, left *int) bool {
	folder := "/proc/" + strconv.Itoa(pid) + "/fd/"
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if *left--; *left < 0 {
			return false
		}
		if link, _ := os.Readlink(folder + entry.Name()); !strings.HasPrefix(link, "socket:") {
			continue
		}
		number, _ := strconv.Atoi(entry.Name())
		if socket, err := borrowDescriptor(pid, uintptr(number)); err == nil {
			its, _ := syscall.GetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_TYPE)
			found := its == kind && ownPort(socket) == port
			syscall.Close(socket)
			if found {
				return true
			}
		}
	}
	return false
}
