package main

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

type inspectRequest struct {
	Path string `json:"path"`
	// Depth 0 asks about the path itself.
	Depth int `json:"depth"`
	Most  int `json:"most"`
	// Room bounds the bytes of all entries.
	Room int `json:"room"`
}

type details struct {
	Path       string `json:"path"`
	Mode       uint32 `json:"mode"`
	Size       int64  `json:"size"`
	Modified   int64  `json:"modified"`
	Link       string `json:"link,omitempty"`
	TargetMode uint32 `json:"targetMode"`
}

var errTooManyEntries = errors.New("it holds more entries than one answer takes. Ask about a folder within it")

// inspect sends one entry to a message. Of links, only one that is the path itself is followed.
func inspect(s *stream, request inspectRequest) (any, error) {
	useSharedFiles()
	send := func(found details) error {
		encoded, _ := json.Marshal(found)
		if request.Most, request.Room = request.Most-1, request.Room-len(encoded); request.Most < 0 || request.Room < 0 {
			return errTooManyEntries
		}
		return s.send(tagData, encoded)
	}
	if request.Depth == 0 {
		found, err := describe(request.Path, "")
		if err != nil {
			return nil, err
		}
		return nil, send(found)
	}
	root := strings.TrimSuffix(request.Path, "/") + "/"
	return nil, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if path == root {
			return err
		}
		// An entry that has just vanished is left out.
		found, missing := describe(path, path[len(root):])
		if err != nil || missing != nil {
			return nil
		}
		if err = send(found); err == nil && entry.IsDir() && strings.Count(found.Path, "/")+1 >= request.Depth {
			return filepath.SkipDir
		}
		return err
	})
}

func describe(path, shown string) (details, error) {
	var own, target syscall.Stat_t
	if err := syscall.Lstat(path, &own); err != nil {
		return details{}, err
	}
	found := details{Path: shown, Mode: own.Mode, Size: own.Size, Modified: own.Mtim.Nano()}
	if own.Mode&syscall.S_IFMT == syscall.S_IFLNK {
		found.Link, _ = os.Readlink(path)
		_ = syscall.Stat(path, &target)
		found.TargetMode = target.Mode
	}
	return found, nil
}

type changeRequest struct {
	Path string `json:"path"`
	To   string `json:"to"`
}

func inSharedFolder(path string) bool { return isShared(nearestExisting(filepath.Dir(path))) }

func remove(_ *stream, request changeRequest) (any, error) {
	useSharedFiles()
	if !inSharedFolder(request.Path) {
		return nil, syscall.EXDEV
	}
	return nil, os.RemoveAll(request.Path)
}

func move(_ *stream, request changeRequest) (any, error) {
	useSharedFiles()
	if !inSharedFolder(request.Path) || !inSharedFolder(request.To) {
		return nil, syscall.EXDEV
	}
	source, err := os.Lstat(request.Path)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(request.To), 0o755)
	}
	if err == nil {
		err = syscall.Rename(request.Path, request.To)
	}
	if err != syscall.EXDEV {
		return nil, err
	}
	return nil, moveByCopy(source, request.Path, request.To)
}

// moveByCopy is for two mounts, which may show the same folder. The source goes only once the copy is in place.
func moveByCopy(source fs.FileInfo, from, to string) error {
	for above := to; above != "/"; above = filepath.Dir(above) {
		if found, err := os.Lstat(above); err == nil && os.SameFile(source, found) {
			if above == to {
				return nil
			}
			return syscall.EINVAL
		}
	}
	draft, err := os.MkdirTemp(filepath.Dir(to), ".bulkhead-move-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	copied := filepath.Join(draft, "entry")
	err = filepath.Walk(from, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		return copyEntry(path, copied+path[len(from):], info)
	})
	if err == nil {
		err = syscall.Rename(copied, to)
	}
	if err == nil {
		err = os.RemoveAll(from)
	}
	return err
}

func copyEntry(from, to string, info fs.FileInfo) error {
	if info.IsDir() {
		return os.Mkdir(to, info.Mode().Perm()|0o700)
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(target, to)
	}
	if !info.Mode().IsRegular() {
		return errSpecialFile
	}
	source, err := openPlain(from, syscall.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := openPlain(to, syscall.O_WRONLY|syscall.O_CREAT|syscall.O_EXCL, uint32(info.Mode().Perm()))
	if err != nil {
		return err
	}
	defer target.Close()
	if _, err = io.Copy(target, source); err != nil {
		return err
	}
	return os.Chtimes(to, info.ModTime(), info.ModTime())
}
