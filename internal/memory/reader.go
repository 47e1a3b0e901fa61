// Package memory reads Go's own structures out of another process: strings, times, slices,
// maps, channels, goroutines and their stacks. The process does not stand still, and is not
// trusted. Every read is bounded, but what it returns may be stale or torn, and memory that
// was freed reads without an error. A caller that shows a value must check it.
package memory

import (
	"encoding/binary"
	"io"
	"slices"
)

var le = binary.LittleEndian

// A Reader reads bytes and words. It is for one goroutine.
type Reader struct {
	from   io.ReaderAt
	buffer []byte
}

// NewReader returns a reader of a process's memory, or of a Cache of it.
func NewReader(from io.ReaderAt) *Reader { return &Reader{from: from} }

// Bytes returns memory that is valid until the next call, or nil if it cannot be read.
func (r *Reader) Bytes(at uint64, n int) []byte {
	r.buffer = slices.Grow(r.buffer[:0], max(n, 1))[:n]
	if !r.fill(r.buffer, at) {
		return nil
	}
	return r.buffer
}

func (r *Reader) fill(b []byte, at uint64) bool {
	_, err := r.from.ReadAt(b, int64(at))
	return err == nil
}

// Word returns 0 for what cannot be read.
func (r *Reader) Word(at uint64) uint64 {
	if b := r.Bytes(at, 8); b != nil {
		return le.Uint64(b)
	}
	return 0
}
