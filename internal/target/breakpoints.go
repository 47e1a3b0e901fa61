package target

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"

	"github.com/prometheus/procfs"
)

const (
	// maxBreakpoints is twice what the largest plan has. More are not a dead probe's.
	maxBreakpoints = 4096
	// maxCodeBytes is the limit on a whole binary.
	maxCodeBytes = 512 << 20
)

// breakpoint is the instruction that the kernel writes for a uprobe.
var breakpoint = map[string][]byte{"amd64": {0xcc}, "arm64": {0xa0, 0x00, 0x20, 0xd4}}[runtime.GOARCH]

// Breakpoints returns the offsets in the executable at which the process has a breakpoint that
// the file has not. It returns none while a debugger is attached, whose breakpoints look the same.
// memory and entry are as OpenMemory gave them.
func (p *Process) Breakpoints(memory io.ReaderAt, entry uint64) (offsets []uint64, _ error) {
	code, err := p.mappingAt(entry)
	if err != nil || p.isDebugged() {
		return nil, err
	}
	pages, err := p.copiedPages(code)
	if err != nil {
		return nil, err
	}
	inMemory, inFile := make([]byte, os.Getpagesize()), make([]byte, os.Getpagesize())
	for _, page := range pages {
		offset := code.Offset + int64(page-code.StartAddr)
		if _, err := memory.ReadAt(inMemory, int64(page)); err != nil {
			return nil, err
		}
		n, err := p.Exe.ReadAt(inFile, offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		for at := 0; at+len(breakpoint) <= n; at += len(breakpoint) {
			if bytes.HasPrefix(inMemory[at:], breakpoint) && !bytes.HasPrefix(inFile[at:], breakpoint) {
				offsets = append(offsets, uint64(offset)+uint64(at))
			}
		}
		if len(offsets) > maxBreakpoints {
			return nil, nil
		}
	}
	return offsets, nil
}

// HasBreakpoint reports whether the process has a breakpoint at an offset in its executable.
func (p *Process) HasBreakpoint(memory io.ReaderAt, entry, offset uint64) (bool, error) {
	code, err := p.mappingAt(entry)
	if err != nil {
		return false, err
	}
	// A mapping may have been split, but its parts keep their distances.
	address := int64(code.StartAddr) - code.Offset + int64(offset)
	instruction := make([]byte, len(breakpoint))
	_, err = memory.ReadAt(instruction, address)
	return bytes.Equal(instruction, breakpoint), err
}

func (p *Process) mappingAt(address uint64) (*procfs.ProcMap, error) {
	process, err := procfs.NewProc(p.PID)
	if err != nil {
		return nil, err
	}
	all, err := process.ProcMaps()
	if err != nil {
		return nil, err
	}
	holds := func(m *procfs.ProcMap) bool { return uint64(m.StartAddr) <= address && address < uint64(m.EndAddr) }
	i := slices.IndexFunc(all, holds)
	if i < 0 || all[i].Inode == 0 || all[i].EndAddr-all[i].StartAddr > maxCodeBytes {
		return nil, errors.New("the process's code is not mapped from its executable")
	}
	return all[i], nil
}

func (p *Process) isDebugged() bool {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID))
	return err != nil || !bytes.Contains(status, []byte("\nTracerPid:\t0\n"))
}

// copiedPages returns the pages of a mapping of which the process has a copy of its own. Only
// those can have breakpoints, and reading the others would load them from the disk.
func (p *Process) copiedPages(m *procfs.ProcMap) (pages []uintptr, _ error) {
	// These are bits of an entry of pagemap; see proc_pid_pagemap(5).
	const present, swapped, ofFile = 1 << 63, 1 << 62, 1 << 61
	pagemap, err := os.Open(fmt.Sprintf("/proc/%d/pagemap", p.PID))
	if err != nil {
		return nil, err
	}
	defer pagemap.Close()
	size := uintptr(os.Getpagesize())
	entries := make([]byte, (m.EndAddr-m.StartAddr)/size*8)
	if _, err := pagemap.ReadAt(entries, int64(m.StartAddr/size*8)); err != nil {
		return nil, err
	}
	for i := range len(entries) / 8 {
		entry := binary.NativeEndian.Uint64(entries[8*i:])
		if entry&(present|swapped) != 0 && entry&ofFile == 0 {
			pages = append(pages, m.StartAddr+uintptr(i)*size)
		}
	}
	return pages, nil
}
