package main

import (
	"syscall"
	"testing"
	"unsafe"
)

// verdict runs the filter as the kernel would, so that no forbidden call has to be made.
func verdict(t *testing.T, architecture, call, first, third uint32) uint32 {
	data := map[uint32]uint32{0: call, 4: architecture, 16: first, 32: third}
	program, loaded := filter(), uint32(0)
	for at := 0; at < len(program); at++ {
		step := program[at]
		holds := map[uint16]bool{
			syscall.BPF_JMP | syscall.BPF_JEQ:  loaded == step.K,
			syscall.BPF_JMP | syscall.BPF_JGT:  loaded > step.K,
			syscall.BPF_JMP | syscall.BPF_JSET: loaded&step.K != 0,
		}
		if taken, isJump := holds[step.Code]; isJump && taken {
			at += int(step.Jt)
		} else if isJump {
			at += int(step.Jf)
		} else if step.Code == syscall.BPF_RET {
			return step.K
		} else {
			loaded = data[step.K]
		}
	}
	t.Fatal("the filter ran past its end")
	return 0
}

func TestTheFilterRefusesEachWayOutBesideItsHarmlessTwin(t *testing.T) {
	const amd64, i386, vsock, x32 = 0xc000003e, 0x40000003, 40, 0x40000000
	refused := func(errno syscall.Errno) uint32 { return verdictErrno | uint32(errno) }
	for name, c := range map[string]struct{ architecture, call, first, third, want uint32 }{
		"read":             {amd64, syscall.SYS_READ, vsock, 0, verdictAllow},
		"32-bit call":      {i386, syscall.SYS_READ, 0, 0, refused(syscall.ENOSYS)},
		"x32 call":         {amd64, x32 | syscall.SYS_READ, 0, 0, refused(syscall.ENOSYS)},
		"fork":             {amd64, syscall.SYS_CLONE, uint32(syscall.SIGCHLD), 0, verdictAllow},
		"user namespace":   {amd64, syscall.SYS_CLONE, syscall.CLONE_NEWUSER | 17, 0, refused(syscall.EPERM)},
		"clone3":           {amd64, sysClone3, 0, 0, refused(syscall.ENOSYS)},
		"unshare":          {amd64, syscall.SYS_UNSHARE, 0, 0, refused(syscall.EPERM)},
		"unix socket pair": {amd64, syscall.SYS_SOCKETPAIR, syscall.AF_UNIX, 0, verdictAllow},
		"tipc socket pair": {amd64, syscall.SYS_SOCKETPAIR, syscall.AF_TIPC, 0, refused(syscall.EAFNOSUPPORT)},
		"ipv4":             {amd64, syscall.SYS_SOCKET, syscall.AF_INET, 6, verdictAllow},
		"ipv6":             {amd64, syscall.SYS_SOCKET, syscall.AF_INET6, 6, verdictAllow},
		"vsock":            {amd64, syscall.SYS_SOCKET, vsock, 0, refused(syscall.EAFNOSUPPORT)},
		"routes":           {amd64, syscall.SYS_SOCKET, syscall.AF_NETLINK, syscall.NETLINK_ROUTE, verdictAllow},
		"netfilter":        {amd64, syscall.SYS_SOCKET, syscall.AF_NETLINK, syscall.NETLINK_NETFILTER, refused(syscall.EAFNOSUPPORT)},
		"connect":          {amd64, syscall.SYS_CONNECT, 3, 0, verdictNotify},
	} {
		if got := verdict(t, c.architecture, c.call, c.first, c.third); got != c.want {
			t.Errorf("%s: got %#x, want %#x", name, got, c.want)
		}
	}
}

func TestNoticesHaveTheKernelsSize(t *testing.T) {
	if unsafe.Sizeof(notice{}) != 0x50 || unsafe.Sizeof(reply{}) != 0x18 {
		t.Errorf("sizes are %d and %d", unsafe.Sizeof(notice{}), unsafe.Sizeof(reply{}))
	}
}
