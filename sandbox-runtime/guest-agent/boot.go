package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
	"unsafe"
)

const (
	private      = "/run/bulkhead/private"
	templateRoot = private + "/template"
	systemRoot   = private + "/system"
	ownDisk      = private + "/disk"
	sharedRoot   = private + "/shared"

	systemDevice    = "/dev/vda"
	scratchDevice   = "/dev/vdb"
	layersDevice    = "/dev/vdc"
	additionsDevice = "/dev/vdd"
)

// With these off, an upper folder is a plain layer that can be mounted anywhere.
var overlayOptions = "index=off,metacopy=off,redirect_dir=off,xino=on"

type mountSpec struct {
	kind, source, target string
	flags                uintptr
	options              string
}

// boot turns the initramfs into the running system and returns the port to the host.
func boot() (io.ReadWriter, error) {
	for _, step := range []func() error{mountKernelFileSystems, loadModules, mountRoot, finishRoot, startGroups, mountFuse, startRelay} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	go reapChildren()
	calmMonitor(2 * time.Millisecond)
	calmScheduler()
	if hasVsock() {
		return openVsock()
	}
	port, err := awaitDevice("/dev/vport*p1")
	if err != nil {
		return nil, err
	}
	file, err := os.OpenFile(port, os.O_RDWR|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	return direct(file), nil
}

// calmMonitor lets the Go runtime's monitor, which is the first thread that it starts, oversleep. It asks to
// be woken every 20 microseconds while the agent works, and under emulation each wake-up costs more than that.
func calmMonitor(slack time.Duration) {
	folder, err := os.Open("/proc/self/task")
	if err != nil {
		return
	}
	defer folder.Close()
	if threads, _ := folder.Readdirnames(2); len(threads) == 2 {
		_ = writeSetting("/proc/"+threads[1]+"/timerslack_ns", fmt.Sprint(slack.Nanoseconds()))
	}
}

// calmScheduler lets a program run on when it wakes another, until it waits or its turn is over. An emulator
// forgets what it knows of addresses at each switch between programs.
func calmScheduler() {
	const place = private + "/debug"
	if mountAll(mountSpec{"debugfs", "debug", place, 0, ""}) == nil {
		_ = writeSetting(place+"/sched/features", "NO_WAKEUP_PREEMPTION")
		_ = syscall.Unmount(place, 0)
	}
}

func mountAll(specs ...mountSpec) error {
	for _, m := range specs {
		if err := os.MkdirAll(m.target, 0o755); err != nil {
			return err
		}
		if err := syscall.Mount(m.source, m.target, m.kind, m.flags, m.options); err != nil {
			return fmt.Errorf("mount %s at %s: %w", m.source, m.target, err)
		}
	}
	return nil
}

func mountKernelFileSystems() error {
	return mountAll(
		mountSpec{"devtmpfs", "dev", "/dev", syscall.MS_NOSUID, ""},
		mountSpec{"tmpfs", "run", "/run", syscall.MS_NOSUID | syscall.MS_NODEV, "mode=755,size=32m"})
}

// loadModules loads the initramfs's modules, whose names sort in the order that they need.
func loadModules() error {
	modules, _ := filepath.Glob("/modules/*")
	for _, path := range modules {
		image, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		noOptions := []byte{0}
		if _, _, errno := syscall.Syscall(syscall.SYS_INIT_MODULE, uintptr(unsafe.Pointer(&image[0])),
			uintptr(len(image)), uintptr(unsafe.Pointer(&noOptions[0]))); errno != 0 && errno != syscall.EEXIST {
			return fmt.Errorf("load %s: %w", path, errno)
		}
		_ = os.Remove(path)
	}
	return nil
}

func awaitDevice(pattern string) (string, error) {
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if found, _ := filepath.Glob(pattern); len(found) > 0 {
			return found[0], nil
		}
	}
	return "", fmt.Errorf("%s did not appear", pattern)
}

// A layout says what a template adds to the Debian root that every template carries.
type layout struct {
	// OwnRoot is set if the first layer is a whole root, which takes the place of Debian's.
	OwnRoot bool     `json:"ownRoot"`
	Layers  []extent `json:"layers"`
}

// mountTemplate shows the whole template at templateRoot. It returns where Debian's root is, and the
// template's folders, newest first.
func mountTemplate() (system string, lowers []string, err error) {
	var additions layout
	text, err := os.ReadFile("/layout.json")
	if os.IsNotExist(err) {
		return templateRoot, []string{templateRoot}, mountImage(systemDevice, templateRoot)
	}
	if err == nil {
		err = json.Unmarshal(text, &additions)
	}
	if err == nil {
		err = mountImage(systemDevice, systemRoot)
	}
	if !additions.OwnRoot {
		lowers = []string{systemRoot}
	}
	for i := 0; err == nil && i < len(additions.Layers); i++ {
		lowers = append([]string{fmt.Sprint(private, "/t", i+1)}, lowers...)
		if err = addPartition(additionsDevice, i+1, additions.Layers[i]); err == nil {
			err = mountImage(fmt.Sprint(additionsDevice, i+1), lowers[0])
		}
	}
	if err != nil {
		return "", nil, fmt.Errorf("mount the template: %w", err)
	}
	return systemRoot, lowers, showTemplate(lowers)
}

func showTemplate(lowers []string) error {
	// An overlay that cannot be written needs two lower folders.
	if len(lowers) == 1 {
		return mountAll(mountSpec{"", lowers[0], templateRoot, syscall.MS_BIND, ""})
	}
	return mountAll(mountSpec{"overlay", "overlay", templateRoot, syscall.MS_RDONLY,
		"lowerdir=" + strings.Join(lowers, ":") + "," + overlayOptions})
}

func mountImage(device, target string) error {
	return mountAll(mountSpec{"erofs", device, target, syscall.MS_RDONLY, ""})
}

// formatDisk uses Debian's mke2fs, since an OCI image may have none.
func formatDisk(system string) error {
	if err := mountAll(mountSpec{"", "/dev", system + "/dev", syscall.MS_BIND, ""}); err != nil {
		return err
	}
	// No journal: the disk lives no longer than the memory that goes with it.
	format := exec.Command("/usr/sbin/mke2fs", "-qF", "-t", "ext4", "-b", "4096", "-i", "16384", "-m", "0",
		"-O", "^has_journal,^resize_inode,^metadata_csum,uninit_bg", "-E", "lazy_itable_init=1,nodiscard", scratchDevice)
	format.Dir, format.SysProcAttr = "/", &syscall.SysProcAttr{Chroot: system}
	if output, err := format.CombinedOutput(); err != nil {
		return fmt.Errorf("format the disk: %w: %s", err, output)
	}
	return syscall.Unmount(system+"/dev", 0)
}

// mountRoot puts the read-only template under an overlay on the VM's own disk, and moves into it.
func mountRoot() error {
	if _, err := awaitDevice(additionsDevice); err != nil {
		return err
	}
	system, lowers, err := mountTemplate()
	if err != nil {
		return err
	}
	if err := formatDisk(system); err != nil {
		return err
	}
	if err := mountAll(mountSpec{"ext4", scratchDevice, ownDisk, syscall.MS_NOATIME, "noinit_itable,nobarrier,discard"}); err != nil {
		return err
	}
	if err := mountOverlay("/root", strings.Join(lowers, ":"), ownDisk+"/root"); err != nil {
		return err
	}
	return moveIntoRoot("/dev", "/run")
}

// moveIntoRoot makes /root the root, and takes some mounts along.
func moveIntoRoot(mounts ...string) error {
	for _, path := range mounts {
		if err := mountAll(mountSpec{"", path, "/root" + path, syscall.MS_MOVE, ""}); err != nil {
			return err
		}
	}
	if err := os.Chdir("/root"); err != nil {
		return err
	}
	if err := syscall.Mount(".", "/", "", syscall.MS_MOVE, ""); err != nil {
		return err
	}
	return syscall.Chroot(".")
}

func mountOverlay(target, lowers, home string) error {
	for _, folder := range []string{home + "/upper", home + "/work"} {
		if err := os.MkdirAll(folder, 0o755); err != nil {
			return err
		}
	}
	return mountAll(mountSpec{"overlay", "overlay", target, syscall.MS_NOATIME,
		fmt.Sprintf("lowerdir=%s,upperdir=%s/upper,workdir=%s/work,%s", lowers, home, home, overlayOptions)})
}

func finishRoot() error {
	const plain = syscall.MS_NOSUID | syscall.MS_NODEV
	if err := mountAll(
		mountSpec{"proc", "proc", "/proc", plain, ""},
		mountSpec{"sysfs", "sys", "/sys", plain, ""},
		mountSpec{"cgroup2", "cgroup", "/sys/fs/cgroup", plain, "favordynmods"},
		mountSpec{"devpts", "devpts", "/dev/pts", syscall.MS_NOSUID, "gid=5,mode=620,ptmxmode=666"},
		mountSpec{"tmpfs", "shm", "/dev/shm", plain, "mode=1777"}); err != nil {
		return err
	}
	if err := linkDescriptors(); err != nil {
		return err
	}
	for name, value := range map[string]string{
		"kernel/hostname": "sandbox",
		// Running out of memory is then always a kill, which is counted and can be explained.
		"vm/overcommit_memory":                "1",
		"net/ipv4/ip_unprivileged_port_start": "0",
	} {
		if err := writeSetting("/proc/sys/"+name, value); err != nil {
			return err
		}
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 16384, Max: 16384}); err != nil {
		return err
	}
	addSudoStub()
	return os.Chmod(private, 0o700)
}

func linkDescriptors() error {
	for name, target := range map[string]string{"fd": "", "stdin": "/0", "stdout": "/1", "stderr": "/2"} {
		if err := os.Symlink("/proc/self/fd"+target, "/dev/"+name); err != nil {
			return err
		}
	}
	return nil
}

func writeSetting(path, value string) error {
	file, err := openPlain(path, syscall.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.WriteString(value)
	return err
}

// openPlain opens a file without adding it to Go's poller. Polling a FUSE file asks the host, by way
// of this very process, from a place where the Go runtime cannot yield.
func openPlain(path string, flags int, mode uint32) (*os.File, error) {
	for {
		fd, err := syscall.Open(path, flags|syscall.O_CLOEXEC, mode)
		if err == nil {
			return os.NewFile(uintptr(fd), path), nil
		}
		if err != syscall.EINTR {
			return nil, &os.PathError{Op: "open", Path: path, Err: err}
		}
	}
}
