package main

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"
	"unsafe"
)

const (
	ioctlAddEntropy = 0x40085203
	ioctlReseed     = 0x5207
)

type share struct {
	Name     string `json:"name"`
	At       string `json:"at"`
	ReadOnly bool   `json:"readOnly"`
}

type prepareRequest struct {
	Entropy   []byte  `json:"entropy"`
	Now       int64   `json:"now"`
	Processes int     `json:"processes"`
	Shares    []share `json:"shares"`
}

var boundShares []share

// prepare makes a restored VM its own: until it has run, all clones share a random state and a clock.
func prepare(_ *stream, request prepareRequest) (any, error) {
	if err := reseed(request.Entropy); err != nil {
		return nil, fmt.Errorf("reseed: %w", err)
	}
	if err := setClock(request.Now, 0); err != nil {
		return nil, fmt.Errorf("set the clock: %w", err)
	}
	if err := grouping.limit(request.Processes); err != nil {
		return nil, err
	}
	// A resumed VM keeps its mounts up to the first that today's policy has changed.
	kept := 0
	for kept < len(boundShares) && kept < len(request.Shares) && boundShares[kept] == request.Shares[kept] {
		kept++
	}
	for ; len(boundShares) > kept; boundShares = boundShares[:len(boundShares)-1] {
		_ = syscall.Unmount(boundShares[len(boundShares)-1].At, syscall.MNT_DETACH)
	}
	for _, s := range request.Shares[kept:] {
		if err := bind(s); err != nil {
			return nil, fmt.Errorf("mount %s: %w", s.At, err)
		}
		boundShares = append(boundShares, s)
	}
	return nil, nil
}

func reseed(entropy []byte) error {
	if onHostKernel {
		return nil
	}
	random, err := openPlain("/dev/urandom", syscall.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer random.Close()
	pool := binary.LittleEndian.AppendUint32(nil, uint32(8*len(entropy)))
	pool = append(binary.LittleEndian.AppendUint32(pool, uint32(len(entropy))), entropy...)
	if err := ioctl(random.Fd(), ioctlAddEntropy, unsafe.Pointer(&pool[0])); err != nil {
		return err
	}
	return ioctl(random.Fd(), ioctlReseed, nil)
}

// setClock steps the clock to the host's, given in microseconds, if it is off by the tolerance or more.
func setClock(now int64, tolerance time.Duration) error {
	if onHostKernel || time.Since(time.UnixMicro(now)).Abs() < tolerance {
		return nil
	}
	value := syscall.NsecToTimeval(now * 1000)
	return syscall.Settimeofday(&value)
}

func bind(s share) error {
	source := sharedRoot + "/" + s.Name
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	if _, err := os.Stat(s.At); err != nil {
		if info.IsDir() {
			err = os.MkdirAll(s.At, 0o755)
		} else if err = os.MkdirAll(filepath.Dir(s.At), 0o755); err == nil {
			err = syscall.Mknod(s.At, syscall.S_IFREG|0o644, 0)
		}
		if err != nil {
			return err
		}
	}
	if err := syscall.Mount(source, s.At, "", syscall.MS_BIND, ""); err != nil || !s.ReadOnly {
		return err
	}
	// The host refuses writes anyway. This lets programs find that out before they try.
	return syscall.Mount("", s.At, "", syscall.MS_BIND|syscall.MS_REMOUNT|syscall.MS_RDONLY|fuseMountFlags, "")
}

func ioctl(fd, request uintptr, argument unsafe.Pointer) error {
	if _, _, errno := syscall.Syscall(syscall.SYS_IOCTL, fd, request, uintptr(argument)); errno != 0 {
		return errno
	}
	return nil
}
