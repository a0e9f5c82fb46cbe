package main

import (
	"encoding/binary"
	"errors"
	"io"
	"sync"
	"sync/atomic"
)

// Tags say what a message holds.
const (
	tagData byte = iota
	tagEnd
	tagResult
	tagFailure
	tagStderr
	tagReply
)

const (
	closeNormally byte = iota
	closeByReset
)

const chunkSize = 64 << 10

var (
	errClosed = errors.New("the host closed the stream")
	errReset  = errors.New("the host reset the stream")
	// errSuspended ends every stream when the VM is about to be saved.
	errSuspended = errors.New("the channel is suspended")
)

type message struct {
	tag     byte
	payload []byte
}

// A stream is a two-way sequence of messages with its own flow control.
type stream struct {
	channel *channel
	id      uint32
	ended   chan struct{}
	// batched lets short output wait for whatever else is ready to be sent, such as the result.
	batched atomic.Bool

	mu       sync.Mutex
	changed  sync.Cond
	inbox    []message
	credit   int
	consumed int
	err      error
}

func newStream(c *channel, id uint32) *stream {
	s := &stream{channel: c, id: id, credit: window, ended: make(chan struct{})}
	s.changed.L = &s.mu
	return s
}

func (s *stream) deliver(kind, tag byte, payload []byte) {
	if kind == frameClose {
		if tag == closeByReset {
			s.end(errReset)
		} else {
			s.end(errClosed)
		}
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if kind == frameCredit {
		s.credit += int(binary.BigEndian.Uint32(payload))
	} else {
		s.inbox = append(s.inbox, message{tag, payload})
	}
	s.changed.Broadcast()
}

func (s *stream) end(reason error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		s.err = reason
		close(s.ended)
		s.changed.Broadcast()
	}
}

func (s *stream) reason() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

func (s *stream) close() { s.closeAs(closeNormally) }

func (s *stream) closeAs(how byte) {
	s.end(errClosed)
	_ = s.channel.send(s, frameClose, how, nil)
}

// receive returns the next message. Messages that came before the stream ended are still returned.
func (s *stream) receive() (message, error) {
	s.mu.Lock()
	for len(s.inbox) == 0 && s.err == nil {
		s.changed.Wait()
	}
	if len(s.inbox) == 0 {
		defer s.mu.Unlock()
		return message{}, s.err
	}
	next := s.inbox[0]
	s.inbox[0] = message{}
	s.inbox = s.inbox[1:]
	s.consumed += len(next.payload) + messageCost
	returned := 0
	if s.consumed >= window/4 {
		returned, s.consumed = s.consumed, 0
	}
	s.mu.Unlock()
	if returned > 0 {
		_ = s.channel.send(s, frameCredit, 0, binary.BigEndian.AppendUint32(nil, uint32(returned)))
	}
	return next, nil
}

func (s *stream) send(tag byte, payload []byte) error {
	cost := len(payload) + messageCost
	s.mu.Lock()
	for s.credit < cost && s.err == nil {
		s.changed.Wait()
	}
	s.credit -= cost
	err := s.err
	s.mu.Unlock()
	if err != nil {
		return err
	}
	return s.channel.send(s, frameMessage, tag, payload)
}

// copyTo writes the messages up to the next end marker.
func (s *stream) copyTo(to io.Writer) error {
	for {
		next, err := s.receive()
		if err != nil || next.tag == tagEnd {
			return err
		}
		if _, err := to.Write(next.payload); err != nil {
			return err
		}
	}
}

// Write sends data messages.
func (s *stream) Write(data []byte) (int, error) {
	for sent := 0; sent < len(data); sent += chunkSize {
		end := sent + chunkSize
		if end > len(data) {
			end = len(data)
		}
		if err := s.send(tagData, data[sent:end]); err != nil {
			return sent, err
		}
	}
	return len(data), nil
}
