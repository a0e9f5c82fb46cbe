package main

import (
	"bytes"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"unsafe"
)

const maxReply = 32 << 20

// A process is a program with its descriptors: 0 to 2 as usual, its script at 3, and a pipe for
// replies, each ended by a zero byte, at 4. A resident process serves many calls, and reads their
// requests from descriptor 0.
type process struct {
	name           atomic.Value
	user           uint32
	pid            int
	input          *os.File
	stdout, stderr *output
	reply          *output
	unfinished     []byte
	replies        chan []byte
	call           atomic.Pointer[call]
	// terminal, if it has one, stands for both outputs and for the code's input.
	terminal *terminal
	reusable *reusable

	ended  chan struct{}
	status syscall.WaitStatus
}

// processes holds, by group, those that the host may still ask about.
var processes = struct {
	sync.Mutex
	byGroup map[string]*process
}{byGroup: map[string]*process{}}

func findProcess(group string) (*process, error) {
	processes.Lock()
	defer processes.Unlock()
	if p, known := processes.byGroup[group]; known {
		return p, nil
	}
	return nil, syscall.ESRCH
}

func (p *process) group() string { return p.name.Load().(string) }

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// rename gives the process and its group to another call, unless it has ended.
func (p *process) rename(group string, next *call) bool {
	processes.Lock()
	defer processes.Unlock()
	if p.hasEnded() {
		return false
	}
	grouping.rename(p.group(), group)
	delete(processes.byGroup, p.group())
	p.name.Store(group)
	p.call.Store(next)
	processes.byGroup[group] = p
	return true
}

// descriptors holds the two ends of what a program gets, by its number for each. One file can have several.
type descriptors struct {
	ours, theirs [6]*os.File
	terminal     *terminal
}

func (d *descriptors) open(s *stream, request runRequest) (err error) {
	if d.theirs[3], err = receiveScript(s); err != nil {
		return err
	}
	pipes := []int{0, 1, 2, 4}
	if request.Terminal != nil {
		if d.terminal, d.theirs[1], err = openTerminal(request.User, *request.Terminal); err != nil {
			return err
		}
		d.ours[1], d.theirs[2], pipes = d.terminal.master, d.theirs[1], []int{0, 4}
		if !request.Resident {
			d.theirs[0], pipes = d.theirs[1], pipes[1:]
		}
	} else if request.NoInput {
		d.theirs[0], err = openPlain("/dev/null", syscall.O_RDONLY, 0)
		pipes = pipes[1:]
	}
	for _, number := range pipes {
		if err == nil {
			d.ours[number], d.theirs[number], err = newPipe(request.User, number == 0)
		}
	}
	return err
}

func (d *descriptors) numbers() (numbers []uintptr) {
	for _, file := range d.theirs {
		if file != nil {
			numbers = append(numbers, file.Fd())
		}
	}
	return numbers
}

// startProcess reads the script from the stream. The call is in place before any output can arrive.
func startProcess(s *stream, request runRequest, first *call) (*process, error) {
	var d descriptors
	defer func() { closeAll(d.theirs[:]) }()
	p := &process{user: request.User, replies: make(chan []byte, 1), ended: make(chan struct{})}
	p.name.Store(request.Group)
	err := d.open(s, request)
	if err == nil && request.Reusable {
		if p.reusable, d.theirs[5], err = newReusable(d.theirs[3], []*os.File{d.theirs[1], d.theirs[2]}); err == nil {
			d.ours[5] = p.reusable.control
		}
	}
	if err == nil {
		err = spawn(p, request, d.numbers())
	}
	if err != nil {
		closeAll(d.ours[:])
		if d.terminal != nil {
			d.terminal.probe.Close()
		}
		return nil, err
	}
	if request.Reusable {
		d.theirs[1], d.theirs[2], d.theirs[3] = nil, nil, nil
	}
	p.input, p.terminal = d.ours[0], d.terminal
	if first != nil && p.terminal != nil {
		first.stdin = p.terminal
	} else if first != nil && p.input != nil {
		first.stdin = p.input
	}
	p.call.Store(first)
	p.reply, p.stdout = newOutput(d.ours[4], p.collectReply), newOutput(d.ours[1], p.forwardAs(tagData))
	if d.ours[2] != nil {
		p.stderr = newOutput(d.ours[2], p.forwardAs(tagStderr))
	}
	processes.Lock()
	processes.byGroup[request.Group] = p
	processes.Unlock()
	go p.forgetWhenDone()
	return p, nil
}

func (p *process) flushOutput() {
	if p.terminal != nil {
		p.stdout.flush(terminalBuffer)
	}
	p.stdout.flush(0)
	p.stderr.flush(0)
}

// forwardAs sends output to the call in progress. Between calls it is dropped, so that a child that
// outlives its call can go on writing.
func (p *process) forwardAs(tag byte) func([]byte) {
	return func(data []byte) {
		if c := p.call.Load(); c != nil && !c.over.Load() {
			c.send(tag, data)
		}
	}
}

// collectReply keeps the latest whole reply that has not been taken.
func (p *process) collectReply(data []byte) {
	for whole := true; whole; {
		var part []byte
		part, data, whole = bytes.Cut(data, []byte{0})
		if len(p.unfinished) < maxReply {
			p.unfinished = append(p.unfinished, part...)
		}
		if whole {
			p.takeReply()
			p.replies <- p.unfinished
			p.unfinished = nil
		}
	}
}

func (p *process) takeReply() []byte {
	select {
	case reply := <-p.replies:
		return reply
	default:
		return nil
	}
}

// forgetWhenDone waits until the process has ended and the host has its last result.
func (p *process) forgetWhenDone() {
	<-p.ended
	processes.Lock()
	c := p.call.Load()
	processes.Unlock()
	if c != nil {
		<-c.finished
	}
	processes.Lock()
	if processes.byGroup[p.group()] == p {
		delete(processes.byGroup, p.group())
	}
	processes.Unlock()
	p.input.Close()
	if p.terminal != nil {
		p.terminal.probe.Close()
	}
	if p.reusable != nil {
		waiting.CompareAndSwap(p, nil)
		p.reusable.close()
	}
}

// receiveScript stores the script in memory, so that a full disk does not keep it from running.
func receiveScript(s *stream) (*os.File, error) {
	name := []byte("script\x00")
	const closeOnExec = 1
	fd, _, errno := syscall.Syscall(sysMemfdCreate, uintptr(unsafe.Pointer(&name[0])), closeOnExec, 0)
	if errno != 0 {
		return nil, errno
	}
	script := os.NewFile(fd, "script")
	err := s.copyTo(script)
	if err == nil {
		_, err = script.Seek(0, 0)
	}
	if err != nil {
		script.Close()
		return nil, err
	}
	return script, nil
}
