package bpf

import (
	"time"
	"unsafe"
)

// Ktime is a reading of CLOCK_MONOTONIC, in nanoseconds.
type Ktime int64

// Sub returns the time from u to t.
func (t Ktime) Sub(u Ktime) time.Duration { return time.Duration(t - u) }

// The limits of the probe program. probe.c defines them.
const (
	// MaxReads is how many values one site may read, and MaxHops how many loads one value may take.
	MaxReads = int(ProbeConstantMAX_READS)
	MaxHops  = int(ProbeConstantMAX_HOPS)
	// NameBytes and MessageBytes are the lengths to which the two kinds of text are cut.
	NameBytes    = int(ProbeConstantNAME_BYTES)
	MessageBytes = int(ProbeConstantMESSAGE_BYTES)
	// HeaderBytes is the length of the header with which every record begins.
	HeaderBytes = int(ProbeConstantHEADER_BYTES)
	// MaxRecord is the most that a record's header and values may take.
	MaxRecord = int(ProbeConstantMAX_RECORD)
)

// Header returns the header of a record, in place.
func Header(record []byte) *ProbeHeader {
	return (*ProbeHeader)(unsafe.Pointer(unsafe.SliceData(record[:HeaderBytes])))
}

// Sample returns a record of the samplers' ring, in place.
func Sample(record []byte) *SamplerSample {
	return (*SamplerSample)(unsafe.Pointer(unsafe.SliceData(record[:unsafe.Sizeof(SamplerSample{})])))
}
