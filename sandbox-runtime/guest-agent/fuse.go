package main

import (
	"encoding/binary"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	fuseMagic      = 0x65735546
	fuseMountFlags = syscall.MS_NOSUID | syscall.MS_NODEV | syscall.MS_NOATIME
)

var fuse struct {
	fd int
	// device is set once this process relays, since from then on each request wakes it.
	device *os.File
	// number is the mounted file system's device number, once that is known.
	number atomic.Uint64

	relaying sync.Mutex
	// unanswered holds, by number, the requests that have no reply yet. The host drops the ones that it
	// has not served when it suspends the VM, so they are sent again on the next stream.
	mu         sync.Mutex
	unanswered map[uint64][]byte
}

var requestBuffers = sync.Pool{New: func() any { return new([maxPayload]byte) }}

// mountFuse mounts the one file system that holds all shared folders. The host serves it.
func mountFuse() error {
	fd, err := syscall.Open("/dev/fuse", syscall.O_RDWR|syscall.O_CLOEXEC|syscall.O_NONBLOCK, 0)
	if err != nil {
		return fmt.Errorf("open /dev/fuse: %w", err)
	}
	options := fmt.Sprintf("fd=%d,rootmode=40000,user_id=%d,group_id=%d,allow_other,default_permissions,max_read=131072",
		fd, os.Getuid(), os.Getgid())
	if err := mountAll(mountSpec{"fuse", "bulkhead", sharedRoot, fuseMountFlags, options}); err != nil {
		return err
	}
	fuse.fd = fd
	return nil
}

// nameFuseDevice returns the device's descriptor, for a host that shares this kernel and can read it by itself.
func nameFuseDevice(_ *stream, _ struct{}) (any, error) {
	return fuse.fd, nil
}

// relayFuse passes the kernel's requests to the host and the replies back, one to a message. It serves
// where there is no port for files.
func relayFuse(s *stream, _ struct{}) (any, error) {
	fuse.relaying.Lock()
	defer fuse.relaying.Unlock()
	if fuse.device == nil {
		fuse.device = os.NewFile(uintptr(fuse.fd), "/dev/fuse")
	}
	_ = fuse.device.SetReadDeadline(time.Time{})
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			reply, err := s.receive()
			if err != nil {
				_ = fuse.device.SetReadDeadline(time.Unix(1, 0))
				return
			}
			markAnswered(binary.LittleEndian.Uint64(reply.payload[8:]))
			// This fails for a request whose caller has been killed.
			_, _ = syscall.Write(fuse.fd, reply.payload)
		}
	}()
	defer func() {
		s.end(errClosed)
		<-stopped
	}()
	for _, request := range takeUnanswered() {
		_ = forwardRequest(s, request)
	}
	for {
		request, err := nextFuseRequest()
		if err == nil {
			err = forwardRequest(s, request)
		}
		if err != nil {
			return nil, err
		}
	}
}

// nextFuseRequest leaves a large request in its buffer, which is used again once that has been answered.
func nextFuseRequest() ([]byte, error) {
	buffer := requestBuffers.Get().(*[maxPayload]byte)
	size, err := fuse.device.Read(buffer[:])
	if size >= smallFrame {
		return buffer[:size], err
	}
	defer requestBuffers.Put(buffer)
	return append([]byte(nil), buffer[:size]...), err
}

func markAnswered(number uint64) {
	fuse.mu.Lock()
	defer fuse.mu.Unlock()
	if request := fuse.unanswered[number]; cap(request) == maxPayload {
		requestBuffers.Put((*[maxPayload]byte)(request[:maxPayload]))
	}
	delete(fuse.unanswered, number)
}

func takeUnanswered() map[uint64][]byte {
	fuse.mu.Lock()
	defer fuse.mu.Unlock()
	taken := fuse.unanswered
	fuse.unanswered = map[uint64][]byte{}
	return taken
}

func forwardRequest(s *stream, request []byte) error {
	const forget, interrupt, batchForget = 2, 36, 42 // these take no reply
	if kind := binary.LittleEndian.Uint32(request[4:]); kind != forget && kind != interrupt && kind != batchForget {
		fuse.mu.Lock()
		fuse.unanswered[binary.LittleEndian.Uint64(request[8:])] = request
		fuse.mu.Unlock()
	}
	return s.send(tagData, request)
}

// refreshFuse hands the kernel the host's notices of what has changed. They have a stream of their
// own because a notice can wait on a lock whose holder waits for a reply.
func refreshFuse(s *stream, _ struct{}) (any, error) {
	orderRelay(orderDropHints)
	for {
		next, err := s.receive()
		if err != nil || next.tag == tagEnd {
			return nil, err
		}
		for notices := next.payload; len(notices) > 0; {
			size := binary.LittleEndian.Uint32(notices)
			// This fails for what the kernel has already forgotten.
			_, _ = syscall.Write(fuse.fd, notices[:size])
			notices = notices[size:]
		}
	}
}

// useSharedFiles keeps a thread free to relay FUSE while another waits in a call on a shared file. Without
// one, each such call would wait for the runtime's monitor to notice.
func useSharedFiles() {
	if relayPid == 0 {
		runtime.GOMAXPROCS(2)
	}
}

func isShared(path string) bool {
	var file syscall.Stat_t
	if syscall.Stat(path, &file) != nil {
		return false
	}
	// Unlike a file's attributes, its file system's are never cached, so they are asked for only once.
	var stats syscall.Statfs_t
	if file.Dev != fuse.number.Load() && syscall.Statfs(path, &stats) == nil && stats.Type == fuseMagic {
		fuse.number.Store(file.Dev)
	}
	return file.Dev == fuse.number.Load()
}
