// Package guardian makes every probe a lease. A small process of its own, the guardian, alone
// makes and closes the links. It closes them when probe dies, stops renewing the lease, or lets
// a group of probes pass its cutoff. So neither a stopped nor a killed probe leaves any behind.
//
// probe asks for changes through a pipe, and renews the lease through memory that both share
// with the BPF program. While a guardian lives, only it writes the gate.
package guardian

import (
	"math"
	"os"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"github.com/schedprobe/schedprobe/bpf"
)

// A Lease is one process's view of the shared memory.
type Lease struct {
	memory []byte
	shared *bpf.ProbeLease
}

// MapLease maps the BPF program's section of that name.
func MapLease(section *ebpf.Map) (*Lease, error) {
	memory, err := unix.Mmap(section.FD(), 0, os.Getpagesize(), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, os.NewSyscallError("mmap", err)
	}
	return &Lease{memory: memory, shared: (*bpf.ProbeLease)(unsafe.Pointer(&memory[0]))}, nil
}

// Close unmaps it.
func (l *Lease) Close() { _ = unix.Munmap(l.memory) }

// Gate returns the gate as it is now.
func (l *Lease) Gate() bpf.Gate { return bpf.Gate(atomic.LoadUint64(&l.shared.Gate)) }

// SetGate is for the guardian, and for probe while it has none. It notes when each group was closed.
func (l *Lease) SetGate(next bpf.Gate, now bpf.Ktime) {
	for _, group := range bpf.Groups {
		if l.Gate().Opens(group) && !next.Opens(group) {
			atomic.StoreUint64(&l.shared.ClosedAt[group], uint64(now))
		}
	}
	atomic.StoreUint64(&l.shared.Gate, uint64(next))
}

// ClosedAt returns when a group was last closed.
func (l *Lease) ClosedAt(group bpf.Group) bpf.Ktime {
	return bpf.Ktime(atomic.LoadUint64(&l.shared.ClosedAt[group]))
}

// NoCutoff is the cutoff of a group that may be hit any number of times.
const NoCutoff = math.MaxUint64

// Renew sets the time at which the lease runs out. The cutoffs have, for each group, the total
// of hits at which it is disarmed before then, together with the groups below it.
func (l *Lease) Renew(cutoffs [bpf.NumGroups]uint64, until bpf.Ktime) {
	for group, cutoff := range cutoffs {
		atomic.StoreUint64(&l.shared.Cutoff[group], cutoff)
	}
	l.extend(until)
}

// SetSteppedHits says how many hits a stepped one counts toward a cutoff.
func (l *Lease) SetSteppedHits(n uint32) { atomic.StoreUint32(&l.shared.SteppedHits, n) }

func (l *Lease) extend(until bpf.Ktime) { atomic.StoreUint64(&l.shared.Until, uint64(until)) }

func (l *Lease) until() bpf.Ktime { return bpf.Ktime(atomic.LoadUint64(&l.shared.Until)) }

// ownerDied is the bit that the kernel sets in a robust futex.
const ownerDied = 0x40000000

// GuardianDied reports whether the guardian has begun to exit. The program writes no record from then on.
func (l *Lease) GuardianDied() bool { return atomic.LoadUint32(&l.shared.Owner)&ownerDied != 0 }

// LengthFor returns how long a lease lasts, on a machine where a hit takes some time. probe renews
// it at least every 50 ms. An emulated machine is slow in all things, and gets longer ones.
func LengthFor(hit time.Duration) time.Duration { return max(120*time.Millisecond, 30_000*hit) }
