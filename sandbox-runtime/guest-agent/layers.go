package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"unsafe"
)

const ioctlPartition = 0x1269

type extent struct {
	Offset int64 `json:"offset"`
	Size   int64 `json:"size"`
}

type layersRequest struct {
	// Layers are file system images that the host has just put on the layers disk, oldest first.
	Layers []extent `json:"layers"`
	// Apply makes them part of the running system. Without it they are only mounted.
	Apply bool `json:"apply"`
}

// A stack is a folder that layers are mounted over. A mounted overlay cannot gain a lower layer, so
// each change mounts a new overlay, with what was written to the one before as one of its layers.
type stack struct {
	folder string
	lowers []string
	upper  string
}

var layers = struct {
	sync.Mutex
	count  int
	stacks []*stack
}{stacks: []*stack{newStack("/usr"), newStack("/opt")}}

// Running programs write to these folders, so a layer's few files in them are copied instead.
var copiedFolders = []string{"/etc", "/var"}

func newStack(folder string) *stack {
	return &stack{folder, []string{templateRoot + folder}, ownDisk + "/root/upper" + folder}
}

func addLayers(_ *stream, request layersRequest) (any, error) {
	layers.Lock()
	defer layers.Unlock()
	var roots []string
	for _, layer := range request.Layers {
		layers.count++
		root, err := mountLayer(layers.count, layer)
		if err != nil {
			return nil, fmt.Errorf("add layer %d: %w", layers.count, err)
		}
		roots = append(roots, root)
	}
	if !request.Apply {
		return nil, nil
	}
	for _, s := range layers.stacks {
		if err := s.push(roots); err != nil {
			return nil, err
		}
	}
	for _, root := range roots {
		for _, folder := range copiedFolders {
			if isFolder(root + folder) {
				if err := merge(root+folder, folder); err != nil {
					return nil, err
				}
			}
		}
	}
	return nil, nil
}

func mountLayer(number int, layer extent) (string, error) {
	if onHostKernel {
		return fmt.Sprint(unpackedLayers, "/", number), nil
	}
	if err := addPartition(layersDevice, number, layer); err != nil {
		return "", err
	}
	root := fmt.Sprint(private, "/", number)
	return root, mountImage(fmt.Sprint(layersDevice, number), root)
}

func addPartition(device string, number int, layer extent) error {
	disk, err := openPlain(device, syscall.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer disk.Close()
	partition := struct {
		start, length int64
		number        int32
		names         [128]byte
	}{start: layer.Offset, length: layer.Size, number: int32(number)}
	request := struct {
		add, flags, size int32
		data             unsafe.Pointer
	}{add: 1, size: int32(unsafe.Sizeof(partition)), data: unsafe.Pointer(&partition)}
	return ioctl(disk.Fd(), ioctlPartition, unsafe.Pointer(&request))
}

func (s *stack) push(roots []string) error {
	lowers := s.lowers
	if written, _ := os.ReadDir(s.upper); len(written) > 0 {
		lowers = append([]string{s.upper}, lowers...)
	}
	before := len(lowers)
	for _, root := range roots {
		if isFolder(root + s.folder) {
			lowers = append([]string{root + s.folder}, lowers...)
		}
	}
	if len(lowers) == before {
		return nil
	}
	home := fmt.Sprintf("%s%s%d", ownDisk, s.folder, layers.count)
	if err := mountOverlay(s.folder, strings.Join(lowers, ":"), home); err != nil {
		return err
	}
	s.lowers, s.upper = lowers, home+"/upper"
	for _, covered := range boundShares {
		if strings.HasPrefix(covered.At, s.folder+"/") {
			if err := bind(covered); err != nil {
				return err
			}
		}
	}
	return nil
}

func isFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

// merge copies a layer's entry onto the running system, leaving shared folders alone.
func merge(from, to string) error {
	var stat syscall.Stat_t
	if err := syscall.Lstat(from, &stat); err != nil {
		return err
	}
	kind := stat.Mode & syscall.S_IFMT
	if info, err := os.Lstat(to); err == nil {
		if info.Mode()&os.ModeSymlink == 0 && isShared(to) {
			return nil
		}
		if kind != syscall.S_IFDIR || !info.IsDir() {
			if err := removeOwn(to); err != nil {
				return err
			}
		}
	}
	var err error
	switch kind {
	case syscall.S_IFDIR:
		err = mergeFolder(from, to)
	case syscall.S_IFREG:
		err = copyFile(from, to)
	case syscall.S_IFLNK:
		target, _ := os.Readlink(from)
		return os.Symlink(target, to)
	default:
		// An overlay marks a removed file with a device node.
		return nil
	}
	if err == nil {
		err = os.Lchown(to, int(stat.Uid), int(stat.Gid))
	}
	if err == nil {
		err = syscall.Chmod(to, stat.Mode&0o7777)
	}
	return err
}

func removeOwn(path string) error {
	for _, s := range boundShares {
		if strings.HasPrefix(s.At, path+"/") {
			return fmt.Errorf("a package removes %s, which holds the mount %s", path, s.At)
		}
	}
	return os.RemoveAll(path)
}

func mergeFolder(from, to string) error {
	entries, err := os.ReadDir(from)
	if err == nil {
		err = os.MkdirAll(to, 0o755)
	}
	for i := 0; err == nil && i < len(entries); i++ {
		err = merge(from+"/"+entries[i].Name(), to+"/"+entries[i].Name())
	}
	return err
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	defer target.Close()
	_, err = io.Copy(target, source)
	return err
}
