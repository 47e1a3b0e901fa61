package uprobe

import (
	"errors"
	"os"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"
)

// AnyKernel is a program's KernelVersion. It keeps cilium/ebpf from looking the version up,
// which fails under setcap. Kernels since 5.0 ignore the value.
const AnyKernel = 5<<16 | 15<<8

// Detect returns the best method that this kernel and these privileges allow. If that
// is Perf, it also says why Tracefs cannot be used.
func Detect() (_ Method, noTracefs error) {
	if haveMulti() {
		return Multi, nil
	}
	fs, err := openTracefs()
	if err != nil {
		return Perf, err
	}
	fs.close()
	return Tracefs, nil
}

// haveMulti reports whether uprobe_multi works. It asks for invalid links, and goes by their errors.
// The features of cilium/ebpf are not asked, since its own test program does not load under setcap.
func haveMulti() bool {
	program, err := ebpf.NewProgram(&ebpf.ProgramSpec{
		Type: ebpf.Kprobe, AttachType: ebpf.AttachTraceUprobeMulti, KernelVersion: AnyKernel, License: "MIT",
		Instructions: asm.Instructions{asm.Mov.Imm(asm.R0, 0), asm.Return()},
	})
	if err != nil {
		return false
	}
	defer program.Close()
	// A kernel that knows the link says that a directory is no executable. Any other says EINVAL.
	if !errors.Is(tryMulti(program, "/", 0), unix.EBADF) {
		return false
	}
	// The link's pid filter saw only a process's first thread until Linux 6.10 and 6.6.35. The
	// same commit made a negative pid EINVAL; before it, that is a process which does not exist.
	return !errors.Is(tryMulti(program, "/proc/self/exe", 1<<32-1), unix.ESRCH)
}

// tryMulti returns the error of a link at an offset where no instruction is.
func tryMulti(program *ebpf.Program, path string, pid uint32) error {
	name := append([]byte(path), 0)
	offset := uint64(1)
	attr := struct {
		linkAttr
		path, offsets, refCounters, cookies unsafe.Pointer
		count, flags, pid, _                uint32
	}{
		linkAttr: linkAttr{program: uint32(program.FD()), attachType: unix.BPF_TRACE_UPROBE_MULTI},
		path:     unsafe.Pointer(&name[0]), offsets: unsafe.Pointer(&offset), count: 1, pid: pid,
	}
	made, err := createLink(unsafe.Pointer(&attr), unsafe.Sizeof(attr))
	if err == nil {
		_ = made.Close()
	}
	return err
}

// linkAttr is the beginning of every attribute of BPF_LINK_CREATE.
type linkAttr struct{ program, target, attachType, _ uint32 }

func createLink(attr unsafe.Pointer, size uintptr) (descriptor, error) {
	fd, _, errno := unix.Syscall(unix.SYS_BPF, unix.BPF_LINK_CREATE, uintptr(attr), size)
	if errno != 0 {
		return -1, os.NewSyscallError("bpf", errno)
	}
	return descriptor(fd), nil
}

// A descriptor is an open link or perf event.
type descriptor int

func (d descriptor) Close() error { return unix.Close(int(d)) }
