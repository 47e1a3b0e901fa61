package tracer

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
)

// maxBatch bounds one Read to a few milliseconds, so that a flood of records
// cannot keep its caller from disarming the probes that cause it.
const maxBatch = 8192

// Read waits for the given time, or until the program wakes it, and then hands
// over the records. Each is valid only during the call. It reports whether it
// reached the ring's end.
func (t *Tracer) Read(wait time.Duration, handle func(record []byte)) (drained bool, err error) {
	// The reader rounds down to milliseconds, so a shorter wait would spin.
	t.reader.SetDeadline(time.Now().Add(wait + time.Millisecond/2))
	for i := range maxBatch {
		err := t.reader.ReadInto(&t.record)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return true, nil
		}
		if err != nil {
			return false, fmt.Errorf("read the ring buffer: %w", err)
		}
		if i == 0 {
			t.reader.SetDeadline(time.Now())
		}
		t.recentHits[bpf.Header(t.record.RawSample).Site]++
		handle(t.record.RawSample)
	}
	return false, nil
}

// Counts returns the program's totals of hits and losses.
func (t *Tracer) Counts() (counts bpf.ProbeCounts, err error) {
	err = t.objects.Counts.Get(&counts)
	return counts, err
}

// Wall returns the wall-clock time of a recent reading of the records' clock.
func Wall(t bpf.Ktime) time.Time { return time.Now().Round(0).Add(t.Sub(bpf.Now())) }
