package main

import (
	"encoding/json"
	"io"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// A call is one piece of work for a process. It outlasts a suspension of the VM: its messages wait
// until the host follows it again on a new stream.
type call struct {
	finished chan struct{}
	stdin    io.WriteCloser
	over     atomic.Bool
	attended bool

	mu        sync.Mutex
	changed   sync.Cond
	stream    *stream
	abandoned bool
	// fed counts the bytes of input that have been passed on.
	fed int64
}

type exit struct {
	// Running says that a resident process has answered and lives on.
	Running bool  `json:"running"`
	Code    int   `json:"code"`
	Signal  int   `json:"signal"`
	Usage   usage `json:"usage"`
}

func newCall() *call {
	c := &call{finished: make(chan struct{}), stdin: noInput{}}
	c.changed.L = &c.mu
	return c
}

func (c *call) send(tag byte, payload []byte) {
	var suspended *stream
	for {
		c.mu.Lock()
		for c.stream == suspended && !c.abandoned {
			c.changed.Wait()
		}
		s, abandoned := c.stream, c.abandoned
		c.mu.Unlock()
		if abandoned || s.send(tag, payload) != errSuspended {
			return
		}
		suspended = s
	}
}

// follow ties the call to a stream, which brings its input from an offset on. Closing the stream kills
// the process's group.
func (c *call) follow(s *stream, p *process, offset int64) error {
	s.batched.Store(true)
	c.mu.Lock()
	// After a suspension, the stream that began the call can get here later than the one that follows it.
	if c.stream == nil || s.reason() != errSuspended {
		c.stream = s
	}
	c.changed.Broadcast()
	c.mu.Unlock()
	if c.stdin != (noInput{}) {
		go c.feed(s, offset)
	}
	select {
	case <-c.finished:
	case <-s.ended:
		// The host closes the stream as soon as it has the result, so a call that is over is left alone.
		if s.reason() != errSuspended {
			c.abandon(s, p)
		} else if c.attended {
			time.AfterFunc(followPatience, func() { c.abandon(s, p) })
		}
	}
	return errAnswered
}

// abandon kills the process's group, unless a later stream follows the call.
func (c *call) abandon(s *stream, p *process) {
	c.mu.Lock()
	if c.stream == s && !c.over.Load() {
		c.abandoned = true
		c.changed.Broadcast()
		defer func() { _ = grouping.kill(p.group()) }()
	}
	c.mu.Unlock()
}

// feed passes input on. Streams from before a suspension may still hold input that the program has not
// read, and that goes first. Once the program stops reading, the rest is dropped so that the host's
// sender is not held up.
func (c *call) feed(s *stream, offset int64) {
	c.mu.Lock()
	for c.fed < offset {
		c.changed.Wait()
	}
	c.mu.Unlock()
	for {
		next, err := s.receive()
		if err == errSuspended {
			return
		}
		if err != nil || next.tag == tagEnd {
			c.stdin.Close()
			return
		}
		_, _ = c.stdin.Write(next.payload)
		c.mu.Lock()
		c.fed += int64(len(next.payload))
		c.changed.Broadcast()
		c.mu.Unlock()
	}
}

// complete waits for the process to end or, if it is resident, to reply. Then it sends the rest of the
// output, the reply and the result.
func (c *call) complete(p *process, resident bool) {
	defer close(c.finished)
	var reply []byte
	var result exit
	if resident {
		select {
		case reply, result.Running = <-p.replies:
		case <-p.ended:
		}
	} else if p.reusable != nil {
		result = p.awaitTurn()
	}
	if !result.Running {
		<-p.ended
		result.Code = p.status.ExitStatus()
		if p.status.Signaled() {
			result.Signal = int(p.status.Signal())
			result.Code = 128 + result.Signal
		}
	}
	if !resident || !result.Running {
		p.reply.flush(0)
		reply = p.takeReply()
	}
	if !result.Running && p.reusable != nil && !p.reusable.hasReadScript() {
		reply = []byte(notTaken)
	} else if p.reusable != nil && p.reusable.undescribed.Load() {
		reply = []byte(unchanged)
	}
	c.stdin.Close()
	p.flushOutput()
	for ; len(reply) > chunkSize; reply = reply[chunkSize:] {
		c.send(tagReply, reply[:chunkSize])
	}
	if len(reply) > 0 {
		c.send(tagReply, reply)
	}
	if result.Running && p.reusable != nil {
		p.startWaiting()
	} else {
		result.Usage = measureUsage()
	}
	encoded, _ := json.Marshal(result)
	c.over.Store(true)
	c.send(tagResult, encoded)
	p.call.CompareAndSwap(c, nil)
}

type followRequest struct {
	Group     string `json:"group"`
	InputSent int64  `json:"inputSent"`
}

// followCall takes up a call again after a suspension. The VM may have been saved while the call was
// still being set up, so that gets time to finish. A stream that is suspended in turn may hold input.
func followCall(s *stream, request followRequest) (any, error) {
	wanted := func() bool { return s.reason() == nil || s.reason() == errSuspended }
	for deadline := time.Now().Add(30 * time.Second); wanted() && time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if p, err := findProcess(request.Group); err == nil {
			if c := p.call.Load(); c != nil {
				return nil, c.follow(s, p, request.InputSent)
			}
		}
	}
	return nil, syscall.ESRCH
}
