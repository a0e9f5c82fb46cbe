package main

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

type writeRequest struct {
	Path   string `json:"path"`
	Append bool   `json:"append"`
	// Draft is the name under which the content is written before it takes the file's place.
	Draft string `json:"draft"`
	// SharedOnly refuses, with EXDEV, a path that leads to this VM's own disk.
	SharedOnly bool `json:"sharedOnly"`
}

type writeResult struct {
	Size int64 `json:"size"`
}

// writing keeps one write's undoing from cutting off another's content.
var writing sync.Mutex

func writePath(s *stream, request writeRequest) (any, error) {
	var content bytes.Buffer
	if err := s.copyTo(&content); err != nil {
		return nil, err
	}
	if request.SharedOnly {
		useSharedFiles()
	}
	writing.Lock()
	defer writing.Unlock()
	size, err := store(request, content.Bytes())
	return writeResult{size}, err
}

// store writes all of the content or leaves the file as it was.
func store(request writeRequest, content []byte) (int64, error) {
	path, old, err := target(request.Path, request.SharedOnly)
	if err != nil {
		return 0, err
	}
	size := int64(len(content))
	whole := io.NewSectionReader(bytes.NewReader(content), 0, size)
	if old == nil {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return 0, err
		}
		return size, replace(path, request.Draft, 0o644, content)
	}
	if request.Append {
		return old.Size + size, overwrite(path, old.Size, old.Size, whole)
	}
	// A rename would part the file from its other names, and cannot replace a mounted file.
	if old.Nlink == 1 {
		if err := replace(path, request.Draft, old.Mode&0o777, content); !needsOverwrite(err) {
			return size, err
		}
	}
	return size, overwrite(path, old.Size, 0, whole)
}

// target finds the file that a write to the path would change. It gives no attributes if there is none yet.
func target(given string, sharedOnly bool) (string, *syscall.Stat_t, error) {
	path, err := followLinks(given)
	if err != nil {
		return "", nil, err
	}
	if sharedOnly && !isShared(nearestExisting(path)) {
		return "", nil, syscall.EXDEV
	}
	var old syscall.Stat_t
	switch err := syscall.Stat(path, &old); {
	case err == syscall.ENOENT:
		return path, nil, nil
	case err != nil:
		return "", nil, err
	case old.Mode&syscall.S_IFMT == syscall.S_IFDIR:
		return path, nil, syscall.EISDIR
	case old.Mode&syscall.S_IFMT != syscall.S_IFREG:
		return "", nil, errSpecialFile
	case old.Mode&0o200 == 0:
		return "", nil, syscall.EACCES
	}
	return path, &old, nil
}

func replace(path, draftName string, mode uint32, content []byte) error {
	folder, _ := filepath.Split(path)
	draft, err := openPlain(folder+draftName, syscall.O_WRONLY|syscall.O_CREAT|syscall.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer draft.Close()
	_, err = draft.Write(content)
	if err == nil && mode&0o022 != 0 {
		err = draft.Chmod(os.FileMode(mode))
	}
	if err == nil {
		err = syscall.Rename(draft.Name(), path)
	}
	if err != nil {
		_ = syscall.Unlink(draft.Name())
	}
	return err
}

// overwrite writes in place. The part that makes the file longer goes first, since only that part
// can run out of space, and it can be taken back.
func overwrite(path string, oldSize, offset int64, content *io.SectionReader) error {
	file, err := openPlain(path, syscall.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	put := func(from, to int64) error {
		_, err := file.Seek(offset+from, io.SeekStart)
		if err == nil {
			_, err = io.Copy(file, io.NewSectionReader(content, from, to-from))
		}
		return err
	}
	within := oldSize - offset
	if within > content.Size() {
		within = content.Size()
	}
	if err := put(within, content.Size()); err != nil {
		_ = file.Truncate(oldSize)
		return err
	}
	if err := put(0, within); err != nil || offset+content.Size() >= oldSize {
		return err
	}
	return file.Truncate(offset + content.Size())
}

// followLinks follows a link in the last name, also one whose target does not exist yet.
func followLinks(path string) (string, error) {
	for hops := 0; hops < 40; hops++ {
		target, err := os.Readlink(path)
		if err != nil {
			return path, nil
		}
		if !filepath.IsAbs(target) {
			folder, err := filepath.EvalSymlinks(filepath.Dir(path))
			if err != nil {
				return "", err
			}
			target = filepath.Join(folder, target)
		}
		path = target
	}
	return "", syscall.ELOOP
}

func nearestExisting(path string) string {
	for path != "/" && syscall.Access(path, 0) != nil {
		path = filepath.Dir(path)
	}
	return path
}
