package main

import (
	"bytes"
	"fmt"
	"io"
	"math/rand"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// pack makes a folder with a file of each awkward size and more names than one block holds, and its image.
func pack(t *testing.T, names int) (string, []byte) {
	folder, file := t.TempDir(), filepath.Join(t.TempDir(), "image")
	must(t, os.MkdirAll(folder+"/a/b", 0o755))
	random := rand.New(rand.NewSource(1))
	for _, size := range []int{0, 1, 4095, 4096, 4097, 8192} {
		content := make([]byte, size)
		random.Read(content)
		must(t, os.WriteFile(fmt.Sprint(folder, "/a/", size), content, 0o755))
	}
	for i := 0; i < names; i++ {
		must(t, os.WriteFile(fmt.Sprint(folder, "/a/b/a-rather-long-name-", i), nil, 0o644))
	}
	must(t, os.Symlink("a/4097", folder+"/link"))
	must(t, os.Symlink("..", folder+"/up"))
	must(t, os.Link(folder+"/a/1", folder+"/second-name"))
	if output, err := exec.Command("mkfs.erofs", "--quiet", "-Uc1b9d5a2-f162-11cf-9ece-0020afc76f16", file, folder).CombinedOutput(); err != nil {
		t.Fatalf("mkfs.erofs: %v: %s", err, output)
	}
	image, err := os.ReadFile(file)
	must(t, err)
	return folder, image
}

func unpackBytes(image []byte, folder string) error {
	return unpack(io.NewSectionReader(bytes.NewReader(image), 0, int64(len(image))), folder)
}

func TestAnImageUnpacksToWhatWasPacked(t *testing.T) {
	packed, image := pack(t, 400)
	unpacked := t.TempDir()
	must(t, unpackBytes(image, unpacked))
	if output, err := exec.Command("diff", "-r", "--no-dereference", packed, unpacked).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	var was, is syscall.Stat_t
	must(t, syscall.Stat(packed+"/a/1", &was))
	must(t, syscall.Stat(unpacked+"/a/1", &is))
	if is.Nlink != 2 || is.Mode&0o100 == 0 || is.Mtim.Sec != was.Mtim.Sec {
		t.Errorf("was %+v, is %+v", was, is)
	}
}

func TestADamagedImageWritesNothingOutsideItsFolder(t *testing.T) {
	_, image := pack(t, 2)
	random, refused := rand.New(rand.NewSource(2)), 0
	for round := 0; round < 300; round++ {
		damaged := append([]byte(nil), image...)
		for i := 0; i < 4; i++ {
			damaged[1024+random.Intn(1500)] = byte(random.Intn(256))
		}
		home := t.TempDir()
		must(t, os.Mkdir(home+"/inside", 0o755))
		if unpackBytes(damaged, home+"/inside") != nil {
			refused++
		}
		if entries, _ := os.ReadDir(home); len(entries) != 1 {
			t.Fatalf("round %d wrote %v", round, entries)
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}
