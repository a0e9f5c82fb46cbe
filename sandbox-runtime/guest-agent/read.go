package main

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"sort"
	"syscall"
)

type readRequest struct {
	Path   string `json:"path"`
	Offset int64  `json:"offset"`
	Length int64  `json:"length"`
	// MaxEntries bounds a folder's listing, whose Offset counts entries.
	MaxEntries int64 `json:"maxEntries"`
}

type readResult struct {
	Folder bool  `json:"folder"`
	Size   int64 `json:"size"`
	// Modified is in nanoseconds since 1970.
	Modified int64 `json:"modified"`
}

type entry struct {
	Name []byte `json:"name"`
	Mode uint32 `json:"mode"`
	Size int64  `json:"size"`
}

var errSpecialFile = errors.New("not a regular file or a folder")

// readPath sends part of a file as data, or part of a folder as one JSON entry to a message.
func readPath(s *stream, request readRequest) (any, error) {
	useSharedFiles()
	info, err := os.Stat(request.Path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return nil, errSpecialFile
	}
	file, err := openPlain(request.Path, syscall.O_RDONLY, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info.IsDir() {
		return listFolder(s, file, request)
	}
	buffer := chunks.Get().(*[chunkSize]byte)
	defer chunks.Put(buffer)
	_, err = io.CopyBuffer(s, io.NewSectionReader(file, request.Offset, request.Length), buffer[:])
	if err == nil && request.Length > chunkSize {
		// A long read may have overlapped a change.
		info, err = file.Stat()
	}
	if err != nil {
		return nil, err
	}
	return readResult{Size: info.Size(), Modified: info.ModTime().UnixNano()}, nil
}

func listFolder(s *stream, folder *os.File, request readRequest) (any, error) {
	names, err := folder.Readdirnames(-1)
	if err != nil {
		return nil, err
	}
	sort.Strings(names)
	for i := request.Offset; i < int64(len(names)) && i-request.Offset < request.MaxEntries; i++ {
		// An entry that has just vanished is listed with no mode, which keeps the pages in step.
		var stat syscall.Stat_t
		_ = syscall.Lstat(request.Path+"/"+names[i], &stat)
		encoded, _ := json.Marshal(entry{[]byte(names[i]), stat.Mode, stat.Size})
		if err := s.send(tagData, encoded); err != nil {
			return nil, err
		}
	}
	return readResult{Folder: true, Size: int64(len(names))}, nil
}
