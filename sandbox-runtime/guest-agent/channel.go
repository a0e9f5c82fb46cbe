package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"runtime"
	"sync"
)

// The wire format is described in docs/architecture.md.
const (
	protocolVersion = 1
	headerSize      = 10
	maxPayload      = 132 << 10
	window          = 512 << 10
	smallFrame      = 8 << 10
	messageCost     = 64
)

const (
	frameHello byte = iota + 1
	frameOpen
	frameMessage
	frameCredit
	frameClose
	frameSuspend
)

// A channel carries many streams over the one serial port.
type channel struct {
	port  io.ReadWriter
	serve func(s *stream, name string, request []byte)

	writing sync.Mutex
	// unsent holds frames that wait to share a write with the next.
	unsent []byte

	mu      sync.Mutex
	greeted bool
	streams map[uint32]*stream
	lastID  uint32
}

func newChannel(port io.ReadWriter, serve func(*stream, string, []byte)) *channel {
	return &channel{port: port, serve: serve, streams: map[uint32]*stream{}}
}

func (c *channel) run() error {
	reader := bufio.NewReaderSize(c.port, 16<<10)
	var header [headerSize]byte
	for {
		if _, err := io.ReadFull(reader, header[:]); err != nil {
			return fmt.Errorf("read the channel: %w", err)
		}
		size := binary.BigEndian.Uint32(header[6:])
		if size > maxPayload {
			return fmt.Errorf("frame of %d bytes", size)
		}
		payload := make([]byte, size)
		if _, err := io.ReadFull(reader, payload); err != nil {
			return fmt.Errorf("read the channel: %w", err)
		}
		c.dispatch(header[0], header[1], binary.BigEndian.Uint32(header[2:]), payload)
	}
}

func (c *channel) dispatch(kind, tag byte, id uint32, payload []byte) {
	switch kind {
	case frameHello:
		c.turn(true, frameHello, binary.BigEndian.AppendUint32(nil, protocolVersion))
	case frameSuspend:
		c.turn(false, frameSuspend, nil)
	case frameOpen:
		name, request, _ := bytes.Cut(payload, []byte{' '})
		c.mu.Lock()
		s := c.register(id)
		c.mu.Unlock()
		go c.serve(s, string(name), request)
	default:
		c.mu.Lock()
		s := c.streams[id]
		c.mu.Unlock()
		if s != nil {
			s.deliver(kind, tag, payload)
		}
	}
}

// turn ends all streams and acknowledges a greeting or a suspension. Nothing is written after the
// latter, so a saved VM never holds half a frame.
func (c *channel) turn(greeted bool, kind byte, payload []byte) {
	c.writing.Lock()
	defer c.writing.Unlock()
	c.mu.Lock()
	ended := c.streams
	c.streams, c.greeted = map[uint32]*stream{}, greeted
	c.mu.Unlock()
	for _, s := range ended {
		s.end(errSuspended)
	}
	_ = c.write(kind, 0, 0, payload)
}

// open starts a stream towards the host. The guest's ids are even.
func (c *channel) open(name string, request []byte) (*stream, error) {
	c.writing.Lock()
	defer c.writing.Unlock()
	c.mu.Lock()
	if !c.greeted {
		c.mu.Unlock()
		return nil, errSuspended
	}
	c.lastID += 2
	s := c.register(c.lastID)
	c.mu.Unlock()
	return s, c.write(frameOpen, 0, s.id, append([]byte(name+" "), request...))
}

func (c *channel) register(id uint32) *stream {
	s := newStream(c, id)
	c.streams[id] = s
	return s
}

// send writes a frame unless its stream has been forgotten. A closing frame forgets the stream.
func (c *channel) send(s *stream, kind, tag byte, payload []byte) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	c.mu.Lock()
	current := c.streams[s.id] == s
	if current && kind == frameClose {
		delete(c.streams, s.id)
	}
	c.mu.Unlock()
	if !current {
		return s.reason()
	}
	// Each write costs an interrupt. A stream is closed soon after these, unless it flushes them.
	if kind == frameMessage && len(payload) < smallFrame && (tag == tagReply || tag == tagResult || tag == tagFailure) {
		c.add(kind, tag, s.id, payload)
		return nil
	}
	if kind == frameMessage && s.batched.Load() && len(c.unsent)+len(payload) < smallFrame {
		c.add(kind, tag, s.id, payload)
		go func() {
			runtime.Gosched()
			_ = c.flush()
		}()
		return nil
	}
	return c.write(kind, tag, s.id, payload)
}

func (c *channel) add(kind, tag byte, id uint32, payload []byte) {
	c.unsent = append(c.unsent, kind, tag)
	c.unsent = binary.BigEndian.AppendUint32(c.unsent, id)
	c.unsent = binary.BigEndian.AppendUint32(c.unsent, uint32(len(payload)))
	c.unsent = append(c.unsent, payload...)
}

func (c *channel) write(kind, tag byte, id uint32, payload []byte) error {
	c.add(kind, tag, id, payload)
	return c.writeUnsent()
}

func (c *channel) flush() error {
	c.writing.Lock()
	defer c.writing.Unlock()
	return c.writeUnsent()
}

func (c *channel) writeUnsent() (err error) {
	if len(c.unsent) > 0 {
		_, err = c.port.Write(c.unsent)
		c.unsent = c.unsent[:0]
	}
	return err
}
