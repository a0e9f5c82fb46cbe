package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"syscall"
)

// An image is an uncompressed EROFS file system, laid out as the kernel's erofs_fs.h says. Without a VM
// none can be mounted, and the stock unpacker drops the mark by which a layer replaces a whole folder.
// An installer's VM made it, so nothing in it is believed.
type image struct {
	*io.SectionReader
	block, inodes, sharedAttributes int64
	built                           syscall.Timespec
	root                            uint64
}

type inode struct {
	mode, device uint32
	size         int64
	modified     syscall.Timespec
	// opaque says that a folder hides the folders of its name in the layers below.
	opaque  bool
	content io.Reader
}

type folderEntry struct {
	name   string
	number uint64
}

var (
	le         = binary.LittleEndian
	errDamaged = errors.New("the image is damaged")
)

func openImage(file *io.SectionReader) (*image, error) {
	img := &image{SectionReader: file}
	head, err := img.bytesAt(1024, 48)
	if err != nil || le.Uint32(head) != 0xe0f5e1e2 || head[12] < 9 || head[12] > 16 {
		return nil, errDamaged
	}
	img.block, img.root = 1<<head[12], uint64(le.Uint16(head[14:]))
	img.built = syscall.Timespec{Sec: int64(le.Uint64(head[24:])), Nsec: int64(le.Uint32(head[32:]))}
	img.inodes, img.sharedAttributes = int64(le.Uint32(head[40:]))*img.block, int64(le.Uint32(head[44:]))*img.block
	return img, nil
}

func (img *image) bytesAt(offset, size int64) ([]byte, error) {
	data := make([]byte, size)
	if count, _ := img.ReadAt(data, offset); count < len(data) {
		return nil, errDamaged
	}
	return data, nil
}

func (img *image) inode(number uint64) (*inode, error) {
	const extended, plain, inlineTail = 1, 0, 2
	at := img.inodes + int64(number&(1<<48-1))*32
	raw, err := img.bytesAt(at, 32)
	if err != nil {
		return nil, err
	}
	format := le.Uint16(raw)
	node := &inode{mode: uint32(le.Uint16(raw[4:])), device: le.Uint32(raw[16:]), size: int64(le.Uint32(raw[8:])), modified: img.built}
	node.modified.Sec += int64(le.Uint32(raw[12:]))
	if format&extended != 0 {
		if raw, err = img.bytesAt(at, 64); err != nil {
			return nil, err
		}
		node.size = int64(le.Uint64(raw[8:]))
		node.modified = syscall.Timespec{Sec: int64(le.Uint64(raw[32:])), Nsec: int64(le.Uint32(raw[40:]))}
	}
	at += int64(len(raw))
	if words := int64(le.Uint16(raw[2:])); words > 0 {
		if node.opaque, err = img.isOpaque(at, 8+4*words); err != nil {
			return nil, err
		}
		at += 8 + 4*words
	}
	layout := format >> 1 & 7
	if layout != plain && layout != inlineTail {
		return nil, fmt.Errorf("the image is compressed or in chunks (layout %d)", layout)
	}
	if node.size < 0 || node.size > img.Size() {
		return nil, errDamaged
	}
	inBlocks := node.size
	if layout == inlineTail && node.size > 0 {
		inBlocks = (node.size - 1) / img.block * img.block
	}
	node.content = io.MultiReader(
		io.NewSectionReader(img, int64(node.device)*img.block, inBlocks), io.NewSectionReader(img, at, node.size-inBlocks))
	return node, nil
}

// isOpaque looks through an inode's extended attributes: numbers of shared ones, and then its own.
func (img *image) isOpaque(at, size int64) (bool, error) {
	const trusted = 4
	mark := append([]byte{byte(len("overlay.opaque")), trusted, 1, 0}, "overlay.opaquey"...)
	all, err := img.bytesAt(at, size)
	if err != nil || 12+4*int(all[4]) > len(all) {
		return false, errDamaged
	}
	for i := 0; i < int(all[4]); i++ {
		if shared, _ := img.bytesAt(img.sharedAttributes+4*int64(le.Uint32(all[12+4*i:])), int64(len(mark))); bytes.Equal(shared, mark) {
			return true, nil
		}
	}
	for next := 12 + 4*int(all[4]); next+4 <= len(all); next += (4 + int(all[next]) + int(le.Uint16(all[next+2:])) + 3) &^ 3 {
		if bytes.HasPrefix(all[next:], mark) {
			return true, nil
		}
	}
	return false, nil
}

// entries reads a folder. Each block has fixed-size records first, and then their names.
func (img *image) entries(folder *inode) ([]folderEntry, error) {
	const record = 12
	var found []folderEntry
	buffer := make([]byte, img.block)
	for {
		size, _ := io.ReadFull(folder.content, buffer)
		if size == 0 {
			return found, nil
		}
		block := buffer[:size]
		if size < record || int(le.Uint16(block[8:])) > size {
			return nil, errDamaged
		}
		count := int(le.Uint16(block[8:])) / record
		for i := 0; i < count; i++ {
			start, end := int(le.Uint16(block[i*record+8:])), size
			if i+1 < count {
				end = int(le.Uint16(block[(i+1)*record+8:]))
			}
			if start > end || end > size {
				return nil, errDamaged
			}
			name, _, _ := bytes.Cut(block[start:end], []byte{0})
			if len(name) == 0 || bytes.IndexByte(name, '/') >= 0 {
				return nil, errDamaged
			}
			if string(name) != "." && string(name) != ".." {
				found = append(found, folderEntry{string(name), le.Uint64(block[i*record:])})
			}
		}
	}
}
