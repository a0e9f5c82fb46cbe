package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
)

type uploadRequest struct {
	Path  string `json:"path"`
	Draft string `json:"draft"`
	// Mode is the permissions to give. With 0, a file keeps those that it has.
	Mode   uint32 `json:"mode"`
	Folder bool   `json:"folder"`
}

// upload stores content of any length in a shared folder. The file changes only once all of it has come.
func upload(s *stream, request uploadRequest) (any, error) {
	useSharedFiles()
	path, old, err := target(request.Path, true)
	if request.Folder && (err == nil || err == syscall.EISDIR) {
		return writeResult{}, os.MkdirAll(path, 0o755)
	}
	if err != nil {
		return nil, err
	}
	draft, beside, err := newDraft(path, request.Draft, old)
	if err != nil {
		return nil, err
	}
	defer draft.Close()
	renamed := false
	defer func() {
		if !renamed {
			_ = syscall.Unlink(draft.Name())
		}
	}()
	if err := s.copyTo(draft); err != nil {
		return nil, err
	}
	size, err := draft.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil, err
	}
	writing.Lock()
	defer writing.Unlock()
	if beside {
		if err = draft.Chmod(modeFor(request.Mode, old)); err == nil {
			err = syscall.Rename(draft.Name(), path)
		}
		if renamed = err == nil; renamed || old == nil || !needsOverwrite(err) {
			return writeResult{size}, err
		}
	}
	return writeResult{size}, overwrite(path, old.Size, 0, io.NewSectionReader(draft, 0, size))
}

// newDraft puts the draft beside the file, or on the VM's own disk if the file can only be written in place.
func newDraft(path, name string, old *syscall.Stat_t) (draft *os.File, beside bool, err error) {
	const flags = syscall.O_RDWR | syscall.O_CREAT | syscall.O_EXCL
	if old == nil {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return nil, false, err
		}
	}
	if old == nil || old.Nlink == 1 {
		draft, err = openPlain(filepath.Join(filepath.Dir(path), name), flags, 0o600)
		if err == nil || old == nil || !needsOverwrite(err) {
			return draft, true, err
		}
	}
	// A refusal should not have to wait for the content.
	file, err := openPlain(path, syscall.O_WRONLY, 0)
	if err != nil {
		return nil, false, err
	}
	file.Close()
	draft, err = openPlain("/var/tmp/"+name, flags, 0o600)
	return draft, false, err
}

func modeFor(asked uint32, old *syscall.Stat_t) os.FileMode {
	if asked != 0 {
		return os.FileMode(asked & 0o777)
	}
	if old != nil {
		return os.FileMode(old.Mode & 0o777)
	}
	return 0o644
}

// needsOverwrite says that a file cannot be replaced by a rename, as a mounted one cannot.
func needsOverwrite(err error) bool {
	return errors.Is(err, syscall.EBUSY) || errors.Is(err, syscall.EROFS) || errors.Is(err, syscall.EACCES)
}
