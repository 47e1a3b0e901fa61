package state

import (
	"bytes"
	"io"
)

// A readLog is a reader of memory that keeps what it has read, and gives the same bytes when it
// is asked for them again.
type readLog struct {
	from io.ReaderAt
	// paused is set while reads go past it.
	paused bool
	reading
}

// A reading is some reads. Its bytes are theirs, one after another.
type reading struct {
	places []place
	bytes  []byte
}

type place struct {
	at     int64
	length int
}

// maxRepeated bounds the reads that are searched for a repetition. An entry has about ten.
const maxRepeated = 16

// ReadAt implements io.ReaderAt.
func (j *readLog) ReadAt(b []byte, at int64) (int, error) {
	if j.paused {
		return j.from.ReadAt(b, at)
	}
	start := 0
	for _, p := range j.places[:min(len(j.places), maxRepeated)] {
		if p == (place{at, len(b)}) {
			return copy(b, j.bytes[start:]), nil
		}
		start += p.length
	}
	n, err := j.from.ReadAt(b, at)
	if err == nil {
		j.places, j.bytes = append(j.places, place{at, len(b)}), append(j.bytes, b...)
	}
	return n, err
}

// set makes the reading a copy of another.
func (r *reading) set(other *reading) {
	r.places, r.bytes = append(r.places[:0], other.places...), append(r.bytes[:0], other.bytes...)
}

// stillHolds makes some reads again, and reports whether they find the same.
func (e *evaluator) stillHolds(r *reading) bool {
	e.readLog.paused = true
	rest := r.bytes
	for _, p := range r.places {
		if !bytes.Equal(e.memory.Bytes(uint64(p.at), p.length), rest[:p.length]) {
			return false
		}
		rest = rest[p.length:]
	}
	return true
}
