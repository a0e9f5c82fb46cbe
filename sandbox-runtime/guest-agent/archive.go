package main

import (
	"archive/tar"
	"bufio"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

type archiveRequest struct {
	Path string `json:"path"`
}

// archive sends a shared folder as a tar archive, with the folder's own name at the top. Links stay links.
func archive(s *stream, request archiveRequest) (any, error) {
	useSharedFiles()
	root, err := filepath.EvalSymlinks(request.Path)
	if err != nil {
		return nil, err
	}
	if !isShared(root) {
		return nil, syscall.EXDEV
	}
	buffered := bufio.NewWriterSize(s, chunkSize)
	writer := tar.NewWriter(buffered)
	err = filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		return addToArchive(writer, path, filepath.Base(request.Path)+path[len(root):], info)
	})
	if err == nil {
		err = writer.Close()
	}
	if err == nil {
		err = buffered.Flush()
	}
	return nil, err
}

func addToArchive(writer *tar.Writer, path, name string, info fs.FileInfo) (err error) {
	header := tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime()}
	switch {
	case info.IsDir():
		header.Typeflag, header.Name = tar.TypeDir, name+"/"
	case info.Mode()&fs.ModeSymlink != 0:
		header.Typeflag = tar.TypeSymlink
		if header.Linkname, err = os.Readlink(path); err != nil {
			return err
		}
	case info.Mode().IsRegular():
		header.Typeflag, header.Size = tar.TypeReg, info.Size()
	default:
		return nil
	}
	if err := writer.WriteHeader(&header); err != nil || header.Size == 0 {
		return err
	}
	file, err := openPlain(path, syscall.O_RDONLY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	// A file that has shrunk meanwhile fails the archive, and one that has grown is taken as it was.
	_, err = io.CopyN(writer, file, header.Size)
	return err
}
