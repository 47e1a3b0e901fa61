package main

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/schedprobe/schedprobe/kubectl-probe/internal/problem"
)

// A recording is the file of --write. It is made when its first bytes arrive, so a run
// that fails before that replaces nothing.
type recording struct {
	path      string
	overwrite bool
	file      *os.File
}

// newRecording checks now that the file can be created later. An empty path means that nothing is recorded.
func newRecording(path string, overwrite bool) (*recording, error) {
	r := &recording{path: path, overwrite: overwrite}
	if path == "" {
		return r, nil
	}
	const step = "create the recording"
	if old, err := os.Lstat(path); err == nil && (!overwrite || !old.Mode().IsRegular()) {
		return nil, problem.New(step, path+" exists", "choose another name, or give --overwrite for a regular file")
	}
	testFile, err := os.CreateTemp(filepath.Dir(path), ".kubectl-probe")
	if err != nil {
		const fix = "give --write a new file in a directory that you can write to"
		return nil, &problem.Error{Step: step, Cause: err, Fix: fix}
	}
	return r, cmp.Or(testFile.Close(), os.Remove(testFile.Name()))
}

// Write makes a file that only its owner can read, since names of workloads are sensitive.
func (r *recording) Write(b []byte) (n int, err error) {
	if r.file == nil {
		if r.overwrite {
			_ = os.Remove(r.path) // If this fails, OpenFile reports the error.
		}
		r.file, err = os.OpenFile(r.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return 0, err
		}
	}
	return r.file.Write(b)
}

func (r *recording) Close() error {
	if r.file == nil {
		return nil
	}
	return r.file.Close()
}
