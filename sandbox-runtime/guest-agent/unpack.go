package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"syscall"
)

// An unpacker writes an image's files to a folder. Each is new, so no link in the image is ever followed.
type unpacker struct {
	image *image
	// room bounds what is written, since an image can give many files the same content.
	room    int64
	written map[uint64]string
	buffer  []byte
}

// runUnpack takes an empty folder, where the image lies in standard input, and whether to wait for the disk.
func runUnpack(arguments []string) error {
	if len(arguments) != 4 {
		return errors.New("usage: agent --unpack FOLDER OFFSET SIZE SYNC")
	}
	offset, _ := strconv.ParseInt(arguments[1], 10, 64)
	size, _ := strconv.ParseInt(arguments[2], 10, 64)
	syscall.Umask(0)
	if err := unpack(io.NewSectionReader(os.Stdin, offset, size), arguments[0]); err != nil || arguments[3] != "true" {
		return err
	}
	folder, err := os.Open(arguments[0])
	if err != nil {
		return err
	}
	defer folder.Close()
	if _, _, errno := syscall.Syscall(sysSyncfs, folder.Fd(), 0, 0); errno != 0 {
		return errno
	}
	return nil
}

func unpack(file *io.SectionReader, folder string) error {
	img, err := openImage(file)
	if err != nil {
		return err
	}
	root, err := img.inode(img.root)
	if err != nil {
		return err
	}
	u := unpacker{image: img, room: file.Size(), written: map[uint64]string{img.root: folder}, buffer: make([]byte, 1<<20)}
	return u.fill(root, folder)
}

func (u *unpacker) fill(folder *inode, path string) error {
	entries, err := u.image.entries(folder)
	for i := 0; err == nil && i < len(entries); i++ {
		err = u.add(entries[i].number, path+"/"+entries[i].name)
	}
	if err == nil && folder.opaque {
		if err = syscall.Setxattr(path, "user.overlay.opaque", []byte("y"), 0); err != nil {
			err = fmt.Errorf("this file system takes no extended attributes: %w", err)
		}
	}
	return err
}

func (u *unpacker) add(number uint64, path string) error {
	// The kernel refuses a second name for a folder, which ends any circle.
	if first, known := u.written[number]; known {
		return os.Link(first, path)
	}
	node, err := u.image.inode(number)
	if err != nil {
		return err
	}
	if u.room -= node.size; u.room < 0 {
		return errDamaged
	}
	switch kind := node.mode & syscall.S_IFMT; {
	case kind == syscall.S_IFDIR:
		u.written[number] = path
		if err = syscall.Mkdir(path, node.mode&0o1777|0o700); err == nil {
			err = u.fill(node, path)
		}
	case kind == syscall.S_IFREG:
		u.written[number] = path
		err = u.writeFile(node, path)
	case kind == syscall.S_IFLNK:
		target, _ := io.ReadAll(io.LimitReader(node.content, syscall.PathMax))
		return os.Symlink(string(target), path)
	case kind == syscall.S_IFCHR && node.device == 0:
		// This is how a layer removes a file. Any user may make one.
		return syscall.Mknod(path, syscall.S_IFCHR, 0)
	default:
		return nil
	}
	if err != nil {
		return err
	}
	// Python takes its compiled files for stale if the sources' times change.
	return syscall.UtimesNano(path, []syscall.Timespec{node.modified, node.modified})
}

func (u *unpacker) writeFile(node *inode, path string) error {
	file, err := openPlain(path, syscall.O_WRONLY|syscall.O_CREAT|syscall.O_EXCL, node.mode&0o777)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := io.CopyBuffer(struct{ io.Writer }{file}, struct{ io.Reader }{node.content}, u.buffer)
	if err == nil && size != node.size {
		return errDamaged
	}
	return err
}
