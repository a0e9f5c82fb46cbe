package main

import (
	"fmt"
	"runtime"
	"syscall"
	"unsafe"
)

const (
	sysClone3 = 435
	// lastKnownCall is fchmodat2. What a later kernel adds is refused until it has been looked at.
	lastKnownCall = 452

	verdictAllow  = 0x7fff0000
	verdictNotify = 0x7fc00000
	verdictErrno  = 0x00050000
)

// refusedCalls need a capability that programs lack, or open much of the kernel for little use.
var refusedCalls = append([]uint32{
	syscall.SYS_MOUNT, syscall.SYS_UMOUNT2, syscall.SYS_PIVOT_ROOT, syscall.SYS_CHROOT, syscall.SYS_UNSHARE,
	sysSetns,
	428, 429, 430, 431, 432, 433, // open_tree, move_mount, fsopen, fsconfig, fsmount, fspick
	442, // mount_setattr
	syscall.SYS_INIT_MODULE, syscall.SYS_DELETE_MODULE, syscall.SYS_KEXEC_LOAD, syscall.SYS_REBOOT,
	sysFinitModule, sysKexecFileLoad,
	syscall.SYS_ADD_KEY, syscall.SYS_REQUEST_KEY, syscall.SYS_KEYCTL,
	sysBpf, syscall.SYS_PERF_EVENT_OPEN, syscall.SYS_FANOTIFY_INIT, syscall.SYS_SYSLOG,
	sysOpenByHandleAt, sysUserfaultfd,
	425, 426, 427, // io_uring
	syscall.SYS_ACCT, syscall.SYS_SWAPON, syscall.SYS_SWAPOFF, syscall.SYS_QUOTACTL,
	443, // quotactl_fd
}, ownRefusedCalls...)

// filter is the seccomp program. A jump skips so many instructions if its test holds, or else so many.
func filter() []syscall.SockFilter {
	const (
		number, architecture, firstArgument, thirdArgument = 0, 4, 16, 32 // in struct seccomp_data
		equal, greater, anyBit                             = syscall.BPF_JEQ, syscall.BPF_JGT, syscall.BPF_JSET
	)
	load := func(offset uint32) syscall.SockFilter {
		return syscall.SockFilter{Code: syscall.BPF_LD | syscall.BPF_W | syscall.BPF_ABS, K: offset}
	}
	jump := func(test uint16, value uint32, then, otherwise uint8) syscall.SockFilter {
		return syscall.SockFilter{Code: syscall.BPF_JMP | test, Jt: then, Jf: otherwise, K: value}
	}
	answer := func(verdict uint32) syscall.SockFilter { return syscall.SockFilter{Code: syscall.BPF_RET, K: verdict} }
	refuse := func(errno syscall.Errno) syscall.SockFilter { return answer(verdictErrno | uint32(errno)) }

	program := []syscall.SockFilter{
		load(architecture), jump(equal, auditArchitecture, 1, 0), refuse(syscall.ENOSYS),
		load(number), jump(greater, lastKnownCall, 0, 1), refuse(syscall.ENOSYS),
		// A filter cannot read clone3's flags. The C library then falls back on clone.
		jump(equal, sysClone3, 0, 1), refuse(syscall.ENOSYS),
		jump(equal, syscall.SYS_CONNECT, 0, 1), answer(verdictNotify),
	}
	for _, call := range refusedCalls {
		program = append(program, jump(equal, call, 0, 1), refuse(syscall.EPERM))
	}
	return append(program,
		// A new user namespace would bring capabilities back. The other kinds need one.
		jump(equal, syscall.SYS_CLONE, 0, 4),
		load(firstArgument), jump(anyBit, syscall.CLONE_NEWUSER, 0, 1), refuse(syscall.EPERM), answer(verdictAllow),
		// A network namespace does not confine every family of socket.
		jump(equal, syscall.SYS_SOCKET, 1, 0), jump(equal, syscall.SYS_SOCKETPAIR, 0, 8),
		load(firstArgument),
		jump(equal, syscall.AF_UNIX, 6, 0), jump(equal, syscall.AF_INET, 5, 0), jump(equal, syscall.AF_INET6, 4, 0),
		jump(equal, syscall.AF_NETLINK, 0, 2), load(thirdArgument), jump(equal, syscall.NETLINK_ROUTE, 1, 0),
		refuse(syscall.EAFNOSUPPORT),
		answer(verdictAllow))
}

// confineThread sees to it that what this thread starts has no capabilities once it runs a program,
// and is under the filter. It returns the descriptor on which the filter tells of each connect.
func confineThread() (int, error) {
	const (
		dropFromBounding, noNewPrivileges, ambient, clearAll = 24, 38, 47, 4
		setFilter, newListener, waitKillable                 = 1, 8, 32
	)
	prctl := func(option, value uintptr) syscall.Errno {
		_, _, errno := syscall.RawSyscall6(syscall.SYS_PRCTL, option, value, 0, 0, 0, 0)
		return errno
	}
	errno := syscall.Errno(0)
	for capability := uintptr(0); errno == 0; capability++ {
		errno = prctl(dropFromBounding, capability)
	}
	if errno != syscall.EINVAL {
		return 0, fmt.Errorf("drop capabilities: %w", errno)
	}
	header, sets := [2]uint32{0x20080522}, [2]struct{ effective, permitted, inheritable uint32 }{}
	_, _, errno = syscall.RawSyscall(syscall.SYS_CAPGET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&sets)), 0)
	if errno == 0 {
		sets[0].inheritable, sets[1].inheritable = 0, 0
		_, _, errno = syscall.RawSyscall(syscall.SYS_CAPSET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&sets)), 0)
	}
	if errno != 0 || prctl(ambient, clearAll) != 0 || prctl(noNewPrivileges, 1) != 0 {
		return 0, fmt.Errorf("drop capabilities: %w", syscall.EPERM)
	}
	code := filter()
	program := syscall.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
	defer runtime.KeepAlive(code)
	var listener uintptr
	// Before Linux 5.19 a signal can make a connect start over.
	for _, flags := range []uintptr{newListener | waitKillable, newListener} {
		if listener, _, errno = syscall.RawSyscall(sysSeccomp, setFilter, flags, uintptr(unsafe.Pointer(&program))); errno == 0 {
			return int(listener), nil
		}
	}
	return 0, fmt.Errorf("install the seccomp filter: %w", errno)
}

// A notice is a system call that waits for the agent: struct seccomp_notif.
type notice struct {
	id        uint64
	thread    uint32
	_         [20]byte
	arguments [6]uint64
}

// A reply is struct seccomp_notif_resp.
type reply struct {
	id    uint64
	value int64
	errno int32
	flags uint32
}

// carryOn lets the kernel make the call as it was asked for.
var carryOn = reply{flags: 1}

func answerNotices(listener int, answer func(notice) reply) {
	const receive, send = 0xc0502100, 0xc0182101
	for {
		var next notice
		if err := ioctl(uintptr(listener), receive, unsafe.Pointer(&next)); err == nil {
			result := answer(next)
			result.id = next.id
			// This fails for a caller that has been killed.
			for ioctl(uintptr(listener), send, unsafe.Pointer(&result)) == syscall.EINTR {
			}
		}
	}
}
