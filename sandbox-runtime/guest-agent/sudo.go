package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"strings"
	"syscall"
)

// The guest's sudo is a setuid copy of the agent, so that it works in every template and asks for no password.
// Root in the guest is no boundary: the host enforces the policy either way.

const (
	sudoProgram      = "/usr/local/bin/sudo"
	sudoSettingsFile = "/run/bulkhead/sudo.json"
	// sudoStub stands where a system has no sudo, and says why there is none.
	sudoStub       = "/usr/bin/sudo"
	sudoStubScript = `#!/bin/bash
[[ ! -u ` + sudoProgram + ` ]] || exec ` + sudoProgram + ` "$@"
((EUID)) || exec -a sudo /proc/1/exe "$@"
echo 'sudo: the policy does not allow it. The operator can set tools.execute.sudo: true, for a microVM.' >&2
exit 1
`
)

type sudoSettings struct {
	// Path replaces the caller's.
	Path string `json:"path"`
	// Keep names the variables that commands need for the package cache, certificates and secrets.
	Keep []string `json:"keep"`
}

// addSudoStub may fail, as in an image without the folder. sudo is then simply not found.
func addSudoStub() {
	if stub, err := openPlain(sudoStub, syscall.O_WRONLY|syscall.O_CREAT|syscall.O_EXCL, 0o755); err == nil {
		_, _ = stub.WriteString(sudoStubScript)
		stub.Close()
	}
}

func allowSudo(_ *stream, settings sudoSettings) (any, error) {
	if onHostKernel || isShared(nearestExisting(sudoProgram)) {
		return nil, fmt.Errorf("%s is not on a VM's own disk", sudoProgram)
	}
	encoded, _ := json.Marshal(settings)
	if _, err := store(writeRequest{Path: sudoSettingsFile, Draft: ".sudo"}, encoded); err != nil {
		return nil, err
	}
	if info, err := os.Lstat(sudoProgram); err == nil && info.Mode()&os.ModeSetuid != 0 {
		return nil, nil
	}
	_ = os.Remove(sudoProgram)
	program, err := os.ReadFile("/proc/self/exe")
	if err == nil {
		_, err = store(writeRequest{Path: sudoProgram, Draft: ".sudo"}, program)
	}
	if err == nil {
		err = syscall.Chmod(sudoProgram, syscall.S_ISUID|0o755)
	}
	return nil, err
}

// runSudo becomes the command, and so returns only if it runs none.
func runSudo(arguments []string) error {
	options, err := parseSudo(arguments)
	if err != nil {
		return err
	}
	if options.answer != "" {
		fmt.Println(options.answer)
	}
	if options.answer != "" || options.idle {
		return nil
	}
	caller, _ := findAccount("#" + strconv.Itoa(os.Getuid()))
	if options.user == "" && options.group != "" {
		options.user = "#" + caller.Uid
	} else if options.user == "" {
		options.user = "#0"
	}
	target, err := findAccount(options.user)
	if err != nil {
		return err
	}
	var settings sudoSettings
	if json.Unmarshal(readSetting(sudoSettingsFile), &settings) != nil {
		// The tool's user is root, and the host has given no settings.
		settings.Path, options.keepAll = os.Getenv("PATH"), true
	}
	command := options.commandLine(os.Getenv("SHELL"))
	setSudoEnvironment(options, settings, caller, target)
	if err := becomeAccount(target, options.group); err != nil {
		return err
	}
	if options.folder != "" {
		if err := os.Chdir(options.folder); err != nil {
			return err
		}
	} else if options.login {
		_ = os.Chdir(target.HomeDir)
	}
	syscall.Umask(syscall.Umask(0) | 0o022)
	return execute(command, options.background)
}

// findAccount takes a name, or a number after a # that need not have an account.
func findAccount(name string) (*user.User, error) {
	if number, isNumber := numberIn(name); isNumber {
		if found, err := user.LookupId(number); err == nil {
			return found, nil
		}
		return &user.User{Uid: number, Gid: number, Username: name, HomeDir: "/"}, nil
	}
	found, err := user.Lookup(name)
	if err != nil {
		return nil, fmt.Errorf("unknown user %s", name)
	}
	return found, nil
}

func numberIn(name string) (string, bool) {
	number := strings.TrimPrefix(name, "#")
	_, err := strconv.ParseUint(number, 10, 31)
	return number, err == nil && number != name
}

func becomeAccount(account *user.User, group string) error {
	primary, isNumber := numberIn(group)
	if group == "" {
		primary = account.Gid
	} else if !isNumber {
		found, err := user.LookupGroup(group)
		if err != nil {
			return fmt.Errorf("unknown group %s", group)
		}
		primary = found.Gid
	}
	var groups []int
	others, _ := account.GroupIds()
	for _, id := range append([]string{primary}, others...) {
		number, _ := strconv.Atoi(id)
		groups = append(groups, number)
	}
	uid, _ := strconv.Atoi(account.Uid)
	err := syscall.Setgroups(groups)
	if err == nil {
		err = syscall.Setgid(groups[0])
	}
	if err == nil {
		err = syscall.Setuid(uid)
	}
	if err != nil {
		return fmt.Errorf("become %s: %w", account.Username, err)
	}
	return nil
}

func setSudoEnvironment(options sudoOptions, settings sudoSettings, caller, target *user.User) {
	kept := " TERM COLORTERM LANGUAGE TZ " + strings.Join(append(settings.Keep, options.keep...), " ") + " "
	path := os.Getenv("PATH")
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if !options.keepAll && !strings.HasPrefix(name, "LC_") && !strings.Contains(kept, " "+name+" ") {
			os.Unsetenv(name)
		}
	}
	asked := " " + strings.Join(options.keep, " ") + " "
	if !strings.Contains(asked, " PATH ") {
		path = settings.Path
	}
	if options.setHome || options.login || !(options.keepAll || strings.Contains(asked, " HOME ")) {
		os.Setenv("HOME", target.HomeDir)
	}
	own := []string{"PATH=" + path, "USER=" + target.Username, "LOGNAME=" + target.Username, "SHELL=" + loginShell,
		"SUDO_USER=" + caller.Username, "SUDO_UID=" + caller.Uid, "SUDO_GID=" + strconv.Itoa(os.Getgid())}
	for _, entry := range append(own, options.variables...) {
		name, value, _ := strings.Cut(entry, "=")
		os.Setenv(name, value)
	}
}

func execute(command []string, background bool) error {
	program, err := exec.LookPath(command[0])
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return fmt.Errorf("%s: command not found", command[0])
	}
	start := syscall.Exec
	if background {
		start = func(program string, command, environment []string) error {
			_, err := syscall.ForkExec(program, command, &syscall.ProcAttr{Env: environment, Files: []uintptr{0, 1, 2}})
			return err
		}
	}
	if err = start(program, command, os.Environ()); err == syscall.ENOEXEC {
		err = start("/bin/sh", append([]string{"sh", program}, command[1:]...), os.Environ())
	}
	if err != nil {
		return fmt.Errorf("unable to execute %s: %w", program, err)
	}
	return nil
}
