// The guest agent is process 1 in every microVM. It starts processes and moves bytes for the host.
// It enforces nothing: the host assumes that code in the guest has taken it over.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
)

// An operation serves one stream that the host opened, and returns the stream's result.
type operation func(s *stream, request []byte) (any, error)

var operations = map[string]operation{
	"device":    typed(nameFuseDevice),
	"hold":      typed(holdRelay),
	"announcer": typed(nameAnnouncer),
	"announce":  typed(announce),
	"prepare":   typed(prepare),
	"fuse":      typed(relayFuse),
	"refresh":   typed(refreshFuse),
	"run":       typed(run),
	"rerun":     typed(rerun),
	// An agent that knows no terminals would ignore the field in a run, but refuses this name.
	"terminal":  typed(run),
	"start":     typed(startWithPid),
	"terminate": typed(terminateGroup),
	"inspect":   typed(inspect),
	"move":      typed(move),
	"remove":    typed(remove),
	"sudo":      typed(allowSudo),
	"resize":    typed(resize),
	"prompting": typed(awaitsKeys),
	"ask":       typed(ask),
	"alive":     typed(isAlive),
	"watch":     typed(watch),
	"follow":    typed(followCall),
	"interrupt": typed(interruptGroup),
	"dial":      typed(dial),
	"kill":      typed(killGroup),
	"usage":     typed(reportUsage),
	"read":      typed(readPath),
	"write":     typed(writePath),
	"upload":    typed(upload),
	"archive":   typed(archive),
	"layers":    typed(addLayers),
}

// otherRoles holds what the program does when it is not process 1 of a VM, by its first argument.
var otherRoles = map[string]func([]string) error{
	"--relay":     runRelay,
	"--process":   runHosted,
	"--unpack":    runUnpack,
	"--fuse-node": runWithFuseNode,
}

func main() {
	runtime.GOMAXPROCS(2)
	if os.Getpid() != 1 && filepath.Base(os.Args[0]) == "sudo" {
		if err := runSudo(os.Args[1:]); err != nil {
			fmt.Fprintln(os.Stderr, "sudo:", err)
			os.Exit(1)
		}
		return
	}
	if len(os.Args) > 1 && otherRoles[os.Args[1]] != nil {
		if err := otherRoles[os.Args[1]](os.Args[2:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	port, err := boot()
	if err == nil {
		// A second thread would only be woken to find nothing to do, which under emulation is dear.
		runtime.GOMAXPROCS(1)
		host := newChannel(port, serve)
		if err = startNetwork(host); err == nil {
			err = host.run()
		}
	}
	endVM(err)
}

func endVM(err error) {
	// The kernel prints this at once. What is written to the console would be lost in the reboot.
	_ = writeSetting("/dev/kmsg", fmt.Sprintln("<2>bulkhead-agent:", err))
	// QEMU runs with -no-reboot, so this ends the VM.
	_ = syscall.Reboot(syscall.LINUX_REBOOT_CMD_RESTART)
}

func typed[R any](handle func(*stream, R) (any, error)) operation {
	return func(s *stream, raw []byte) (any, error) {
		var request R
		if err := json.Unmarshal(raw, &request); err != nil {
			return nil, err
		}
		return handle(s, request)
	}
}

// errAnswered says that an operation has seen to its own result.
var errAnswered = errors.New("answered")

type failure struct {
	Errno   int    `json:"errno"`
	Message string `json:"message"`
}

func serve(s *stream, name string, request []byte) {
	defer s.close()
	var result any
	err := fmt.Errorf("unknown operation %q", name)
	if handle, known := operations[name]; known {
		result, err = handle(s, request)
	}
	if err == errAnswered {
		return
	}
	tag := tagResult
	if err != nil {
		var errno syscall.Errno
		errors.As(err, &errno)
		tag, result = tagFailure, failure{int(errno), err.Error()}
	}
	encoded, _ := json.Marshal(result)
	_ = s.send(tag, encoded)
}
