package main

import (
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"testing"
)

type testHost struct {
	t   *testing.T
	in  io.Reader
	out io.Writer
}

func connectTestHost(t *testing.T, serve func(*stream, string, []byte)) *testHost {
	fromHost, toGuest := io.Pipe()
	fromGuest, toHost := io.Pipe()
	t.Cleanup(func() { toGuest.Close() })
	go func() {
		_ = newChannel(struct {
			io.Reader
			io.Writer
		}{fromHost, toHost}, serve).run()
	}()
	h := &testHost{t, fromGuest, toGuest}
	h.send(frameHello, 0, nil)
	h.expect(frameHello)
	return h
}

func (h *testHost) send(kind byte, id uint32, payload []byte) {
	frame := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32([]byte{kind, 0}, id), uint32(len(payload)))
	if _, err := h.out.Write(append(frame, payload...)); err != nil {
		h.t.Fatal(err)
	}
}

func (h *testHost) expect(kind byte) []byte {
	h.t.Helper()
	var header [headerSize]byte
	if _, err := io.ReadFull(h.in, header[:]); err != nil || header[0] != kind {
		h.t.Fatalf("got a frame of kind %d, not %d (%v)", header[0], kind, err)
	}
	payload := make([]byte, binary.BigEndian.Uint32(header[6:]))
	if _, err := io.ReadFull(h.in, payload); err != nil {
		h.t.Fatal(err)
	}
	return payload
}

func TestAStreamWithoutCreditHoldsUpNoOtherAndEndsAtASuspension(t *testing.T) {
	ended := make(chan error)
	h := connectTestHost(t, func(s *stream, name string, request []byte) {
		if name == "echo" {
			_ = s.send(tagData, request)
			return
		}
		_, err := s.Write(make([]byte, 2*window))
		ended <- err
	})
	h.send(frameOpen, 1, []byte("flood "))
	for i := 0; i < window/(chunkSize+messageCost); i++ {
		h.expect(frameMessage)
	}
	h.send(frameOpen, 3, []byte("echo hi"))
	if got := string(h.expect(frameMessage)); got != "hi" {
		t.Fatalf("got %d bytes of the flood past its window", len(got))
	}
	h.send(frameSuspend, 0, nil)
	h.expect(frameSuspend)
	if err := <-ended; err != errSuspended {
		t.Fatalf("the flood ended with %v", err)
	}
}

func TestWritingInPlaceGrowsAndShrinksAFileWithTwoNames(t *testing.T) {
	one, two := filepath.Join(t.TempDir(), "one"), filepath.Join(t.TempDir(), "two")
	if os.WriteFile(one, []byte("abc"), 0o644) != nil || os.Link(one, two) != nil {
		t.Fatal("cannot make the file")
	}
	for _, content := range []string{"longer", "s", ""} {
		if _, err := store(writeRequest{Path: one, Draft: "draft"}, []byte(content)); err != nil {
			t.Fatal(err)
		}
		if got, _ := os.ReadFile(two); string(got) != content {
			t.Fatalf("the other name has %q, not %q", got, content)
		}
	}
}
