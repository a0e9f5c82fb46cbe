package main

import (
	"encoding/json"
	"os"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"
	"unsafe"
)

// The kernel raises inotify events only for operations of its own. So when the host or another VM changes a shared
// file, one thread repeats the change here. The host knows that thread, and lets its requests succeed without effect.

type fileEvent struct {
	Path []byte `json:"path"`
	Kind string `json:"kind"`
	Mode uint32 `json:"mode"`
}

var announcer struct {
	start  sync.Once
	thread int
	events chan []fileEvent
	done   chan struct{}
}

// nameAnnouncer returns the number of that thread.
func nameAnnouncer(_ *stream, _ struct{}) (any, error) {
	announcer.start.Do(func() {
		announcer.events, announcer.done = make(chan []fileEvent), make(chan struct{})
		go func() {
			runtime.LockOSThread()
			announcer.thread = syscall.Gettid()
			for announcer.done <- struct{}{}; ; announcer.done <- struct{}{} {
				for _, event := range <-announcer.events {
					repeat(event)
				}
			}
		}()
		<-announcer.done
	})
	return announcer.thread, nil
}

// announce takes one event in each message.
func announce(s *stream, _ struct{}) (any, error) {
	var events []fileEvent
	for {
		next, err := s.receive()
		if err != nil {
			return nil, err
		}
		if next.tag == tagEnd {
			break
		}
		events = append(events, fileEvent{})
		if err := json.Unmarshal(next.payload, &events[len(events)-1]); err != nil {
			return nil, err
		}
	}
	if anyoneWatches() {
		useSharedFiles()
		announcer.events <- events
		<-announcer.done
	}
	return nil, nil
}

func anyoneWatches() bool {
	for _, name := range namesIn("/proc") {
		// What was there before the relay is the kernel's own.
		if pid, _ := strconv.Atoi(name); pid <= relayPid || pid <= 1 {
			continue
		}
		folder := "/proc/" + name + "/fd/"
		for _, fd := range namesIn(folder) {
			if target, _ := os.Readlink(folder + fd); target == "anon_inode:inotify" {
				return true
			}
		}
	}
	return false
}

func namesIn(path string) []string {
	folder, err := openPlain(path, syscall.O_RDONLY, 0)
	if err != nil {
		return nil
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(-1)
	return names
}

// repeat has no error to report: a file that has changed again is announced again.
func repeat(event fileEvent) {
	path, kind := sharedRoot+"/"+string(event.Path), event.Mode&syscall.S_IFMT
	if leadsThroughLink(path) {
		return
	}
	switch {
	case event.Kind == "REMOVED" && kind == syscall.S_IFDIR:
		_ = syscall.Rmdir(path)
	case event.Kind == "REMOVED":
		_ = syscall.Unlink(path)
	case event.Kind == "CREATED" && kind == syscall.S_IFDIR:
		_ = syscall.Mkdir(path, 0)
	case event.Kind == "CREATED" && kind == syscall.S_IFLNK:
		_ = syscall.Symlink(".", path)
	case event.Kind == "CREATED":
		_ = syscall.Mknod(path, kind, 0)
	}
	if event.Kind != "REMOVED" && kind == syscall.S_IFREG {
		touch(path)
		// A program cannot be started while it is open for writing.
		if event.Mode&0o111 == 0 {
			if fd, err := syscall.Open(path, syscall.O_WRONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0); err == nil {
				_ = syscall.Close(fd)
			}
		}
	}
}

// leadsThroughLink keeps a folder that has just been replaced by a link from leading out of the shared files.
func leadsThroughLink(path string) bool {
	for end := len(sharedRoot) + 1; end < len(path); end++ {
		var folder syscall.Stat_t
		if path[end] == '/' && (syscall.Lstat(path[:end], &folder) != nil || folder.Mode&syscall.S_IFMT != syscall.S_IFDIR) {
			return true
		}
	}
	return false
}

// touch sets the modification time alone, which watchers hear of as a write.
func touch(path string) {
	const unchanged, currentFolder, noFollow = 1<<30 - 2, -100, 0x100
	name, err := syscall.BytePtrFromString(path)
	if err != nil {
		return
	}
	folder, times := currentFolder, [2]syscall.Timespec{{Nsec: unchanged}, syscall.NsecToTimespec(time.Now().UnixNano())}
	_, _, _ = syscall.Syscall6(syscall.SYS_UTIMENSAT, uintptr(folder), uintptr(unsafe.Pointer(name)),
		uintptr(unsafe.Pointer(&times)), noFollow, 0, 0)
}
