package main

import (
	"bytes"
	"io"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"
)

type runRequest struct {
	Group    string   `json:"group"`
	Argv     []string `json:"argv"`
	Env      []string `json:"env"`
	User     uint32   `json:"user"`
	Now      int64    `json:"now"`
	Resident bool     `json:"resident"`
	// NoInput gives the program /dev/null to read.
	NoInput bool `json:"noInput"`
	// Reusable lets the program stay after its call, for rerun.
	Reusable bool             `json:"reusable"`
	Terminal *terminalRequest `json:"terminal"`
}

// run starts a program. The stream brings its script and then its input. A resident program is only
// started, and gets its work from ask.
func run(s *stream, request runRequest) (any, error) {
	return start(s, request, func(*process) {})
}

// startWithPid is run with a first result, which is the program's number.
func startWithPid(s *stream, request runRequest) (any, error) {
	var flush *time.Timer
	defer func() {
		if flush != nil {
			flush.Stop()
		}
	}()
	return start(s, request, func(p *process) {
		_ = s.send(tagResult, []byte(strconv.Itoa(p.pid)))
		// A short program's number goes out with its result.
		flush = time.AfterFunc(50*time.Millisecond, func() { _ = s.channel.flush() })
	})
}

func start(s *stream, request runRequest, started func(*process)) (any, error) {
	// The guest's clock stands still while the host sleeps.
	if err := setClock(request.Now, time.Second); err != nil {
		return nil, err
	}
	if request.Resident {
		_, err := startProcess(s, request, nil)
		return nil, err
	}
	c := newCall()
	c.attended = request.Terminal != nil && request.Terminal.Attended
	p, err := startProcess(s, request, c)
	if err != nil {
		return nil, err
	}
	started(p)
	go c.complete(p, false)
	return nil, c.follow(s, p, 0)
}

func isAlive(_ *stream, request groupRequest) (any, error) {
	p, err := findProcess(request.Group)
	return err == nil && !p.hasEnded(), nil
}

// watch answers when a program has ended, which spares the host asking before each call.
func watch(s *stream, request groupRequest) (any, error) {
	if p, err := findProcess(request.Group); err == nil {
		select {
		case <-p.ended:
		case <-s.ended:
		}
	}
	return nil, nil
}

type askRequest struct {
	Group string `json:"group"`
	Now   int64  `json:"now"`
	// Stdin, if set, is where to make the FIFO from which the program reads this call's input. A program
	// that has a terminal reads from that.
	Stdin string `json:"stdin"`
}

// ask gives a resident program a request. The stream brings the request and then the call's input.
func ask(s *stream, request askRequest) (any, error) {
	p, err := findProcess(request.Group)
	if err != nil {
		return nil, err
	}
	var content bytes.Buffer
	if err := s.copyTo(&content); err != nil {
		return nil, err
	}
	if err := setClock(request.Now, time.Second); err != nil {
		return nil, err
	}
	c := newCall()
	if p.terminal != nil && request.Stdin != "" {
		c.stdin = p.terminal
	} else if c.stdin, err = newFifo(request.Stdin, p.user); err != nil {
		return nil, err
	}
	p.call.Store(c)
	go func() { _, _ = direct(p.input).Write(content.Bytes()) }()
	go c.complete(p, true)
	return nil, c.follow(s, p, 0)
}

// A fifo is the writing end of a named pipe. Opening it waits for the reader, so that neither input nor
// its end can be missed.
type fifo struct {
	path   string
	opened chan struct{}
	file   *os.File
	remove sync.Once
}

type noInput struct{}

func (noInput) Write(data []byte) (int, error) { return len(data), nil }
func (noInput) Close() error                   { return nil }

func newFifo(path string, user uint32) (io.WriteCloser, error) {
	if path == "" {
		return noInput{}, nil
	}
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return nil, err
	}
	f := &fifo{path: path, opened: make(chan struct{})}
	go func() {
		defer close(f.opened)
		f.file, _ = os.OpenFile(path, os.O_WRONLY, 0)
		_ = os.Remove(path)
	}()
	return f, os.Chown(path, int(user), int(user))
}

func (f *fifo) Write(data []byte) (int, error) {
	<-f.opened
	return f.file.Write(data)
}

// Close does not wait. If no reader has come after a minute, the agent stands in for it.
func (f *fifo) Close() error {
	f.remove.Do(func() {
		go func() {
			select {
			case <-f.opened:
			case <-time.After(time.Minute):
				if reader, err := openPlain(f.path, syscall.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil {
					<-f.opened
					reader.Close()
				}
			}
			f.file.Close()
		}()
	})
	return nil
}
