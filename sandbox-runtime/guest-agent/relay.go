package main

import (
	"encoding/binary"
	"fmt"
	"os"
	"syscall"
	"time"
	"unsafe"
)

// The relay is a process of its own that carries FUSE between the kernel and a serial port of its own. It has one
// thread, allocates nothing and calls the kernel directly: under emulation, Go's scheduler would cost more than the trip.
// docs/architecture.md describes what passes over the port.

const (
	opLookup      = 1
	opForget      = 2
	opGetattr     = 3
	opRelease     = 18
	opReleaseDir  = 29
	opInterrupt   = 36
	opBatchForget = 42

	requestHeaderSize = 40
	replyHeaderSize   = 16
	attributesSize    = 104
	rootNode          = 1

	// These stand where a reply has its error.
	kindHint    = 100
	kindProceed = 101

	// The agent gives the relay orders by looking these up in the root, which puts them in line with the requests.
	orderHold      = "hold"
	orderDropHints = "drop-hints"

	// How much, and for how long, requests that need no answer wait to share a write with the next.
	maxDeferred = 8 << 10
	deferFor    = 20 * time.Millisecond

	relayDevice, relayPort = 3, 4
)

// relayPid is 0 where FUSE goes over the channel.
var relayPid int

// startRelay does nothing in a VM that has no port for files.
func startRelay() error {
	if os.Getenv("BULKHEAD_FILES") != "port" {
		return nil
	}
	path, err := awaitDevice("/dev/vport*p2")
	if err != nil {
		return err
	}
	port, err := syscall.Open(path, syscall.O_RDWR|syscall.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer syscall.Close(port)
	if err := syscall.SetNonblock(fuse.fd, false); err != nil {
		return err
	}
	children.Lock()
	defer children.Unlock()
	relayPid, err = syscall.ForkExec("/proc/self/exe", []string{"bulkhead-files", "--relay"}, &syscall.ProcAttr{
		Env:   []string{"GOGC=off", "GODEBUG=asyncpreemptoff=1"},
		Files: []uintptr{0, 1, 2, uintptr(fuse.fd), uintptr(port)}})
	if err != nil {
		return fmt.Errorf("start the relay: %w", err)
	}
	relay := &process{ended: make(chan struct{})}
	children.waiting[relayPid] = relay
	go func() {
		<-relay.ended
		endVM(fmt.Errorf("the relay of shared files ended with status %#x", relay.status))
	}()
	return writeSetting(fmt.Sprint("/proc/", relayPid, "/oom_score_adj"), "-1000")
}

func orderRelay(order string) {
	if relayPid != 0 {
		_ = syscall.Access(sharedRoot+"/"+order, 0)
	}
}

// holdRelay has the relay tell the host that nothing is on its way, and then wait. The VM can then be saved.
func holdRelay(_ *stream, _ struct{}) (any, error) {
	orderRelay(orderHold)
	return nil, nil
}

// A hint is the answer to the next request for a node's attributes. The kernel asks for them again after nearly every
// operation, and the host knows them already when it answers that operation.
type hint [replyHeaderSize + attributesSize]byte

// A node's hint is in the slot that its number leaves as a remainder.
const hintSlots = 2048

type relay struct {
	device, port int
	hinted       [hintSlots]uint64
	hints        [hintSlots]hint
	// outgoing begins with the requests that have been put off.
	outgoing [maxDeferred + maxPayload]byte
	deferred int
	incoming [maxPayload]byte
	empty    [replyHeaderSize]byte
}

func runRelay([]string) error {
	calmMonitor(time.Hour)
	return (&relay{device: relayDevice, port: relayPort}).run()
}

func (r *relay) run() error {
	err := r.receive()
	for err == nil {
		if r.deferred >= maxDeferred || (r.deferred > 0 && !awaitInput(r.device, deferFor)) {
			err = r.send(r.deferred)
			continue
		}
		size, errno := transfer(syscall.SYS_READ, r.device, r.outgoing[r.deferred:])
		if errno == 0 {
			err = r.handle(r.outgoing[r.deferred : r.deferred+size])
		} else if errno != syscall.ENOENT { // its caller has been killed
			err = errno
		}
	}
	return err
}

func (r *relay) handle(request []byte) error {
	node := binary.LittleEndian.Uint64(request[16:])
	slot := node % hintSlots
	hinted := r.hinted[slot] == node
	if hinted && !isRelease(request) {
		r.hinted[slot] = 0
	}
	switch opcode := binary.LittleEndian.Uint32(request[4:]); {
	case opcode == opInterrupt: // requests are served in order, so it has been answered
	case opcode == opForget || opcode == opBatchForget:
		r.deferred += len(request)
	case isRelease(request):
		r.answer(request, r.empty[:], 0)
		r.deferred += len(request)
	case opcode == opGetattr && hinted:
		r.answer(request, r.hints[slot][:], 0)
	case isOrder(request, orderDropHints):
		r.hinted = [hintSlots]uint64{}
		r.answer(request, r.empty[:], syscall.ENOENT)
	default:
		if err := r.send(r.deferred + len(request)); err != nil {
			return err
		}
		if isOrder(request, orderHold) {
			r.hinted = [hintSlots]uint64{}
			r.answer(request, r.empty[:], syscall.ENOENT)
		}
		return r.receive()
	}
	return nil
}

func isRelease(request []byte) bool {
	opcode := binary.LittleEndian.Uint32(request[4:])
	return opcode == opRelease || opcode == opReleaseDir
}

func isOrder(request []byte, order string) bool {
	return binary.LittleEndian.Uint32(request[4:]) == opLookup && binary.LittleEndian.Uint64(request[16:]) == rootNode &&
		string(request[requestHeaderSize:len(request)-1]) == order
}

func (r *relay) answer(request, reply []byte, failure syscall.Errno) {
	binary.LittleEndian.PutUint32(reply, uint32(len(reply)))
	binary.LittleEndian.PutUint32(reply[4:], -uint32(failure))
	copy(reply[8:16], request[8:16])
	_, _ = transfer(syscall.SYS_WRITE, r.device, reply)
}

func (r *relay) send(size int) error {
	r.deferred = 0
	for sent := 0; sent < size; {
		count, errno := transfer(syscall.SYS_WRITE, r.port, r.outgoing[sent:size])
		if errno != 0 {
			return errno
		}
		sent += count
	}
	return nil
}

// receive takes hints until the reply comes, or the word to proceed.
func (r *relay) receive() error {
	for start, end := 0, 0; ; {
		message := r.incoming[start:end]
		if len(message) < replyHeaderSize || len(message) < int(binary.LittleEndian.Uint32(message)) {
			count, errno := transfer(syscall.SYS_READ, r.port, r.incoming[end:])
			if errno != 0 {
				return errno
			}
			if count == 0 { // the host has not connected yet
				time.Sleep(time.Millisecond)
			}
			end += count
			continue
		}
		message = message[:binary.LittleEndian.Uint32(message)]
		switch binary.LittleEndian.Uint32(message[4:]) {
		case kindHint:
			r.keep(message)
			start += len(message)
		case kindProceed:
			return nil
		default:
			// This fails for a request whose caller has been killed.
			_, _ = transfer(syscall.SYS_WRITE, r.device, message)
			return nil
		}
	}
}

// keep takes a hint, whose node stands where a reply has its request's number. An empty one takes back the last.
func (r *relay) keep(message []byte) {
	node := binary.LittleEndian.Uint64(message[8:])
	slot := node % hintSlots
	if len(message) == len(hint{}) {
		r.hinted[slot] = node
		copy(r.hints[slot][:], message)
	} else if r.hinted[slot] == node {
		r.hinted[slot] = 0
	}
}

func transfer(call uintptr, fd int, data []byte) (int, syscall.Errno) {
	for {
		count, _, errno := syscall.RawSyscall(call, uintptr(fd), uintptr(unsafe.Pointer(&data[0])), uintptr(len(data)))
		if errno != syscall.EINTR {
			return int(count), errno
		}
	}
}

func awaitInput(fd int, patience time.Duration) bool {
	const pollIn = 1
	request := struct {
		fd               int32
		events, happened int16
	}{fd: int32(fd), events: pollIn}
	limit := syscall.NsecToTimespec(int64(patience))
	ready, _, errno := syscall.RawSyscall6(syscall.SYS_PPOLL, uintptr(unsafe.Pointer(&request)), 1,
		uintptr(unsafe.Pointer(&limit)), 0, 0, 0)
	return errno == 0 && ready == 1
}
