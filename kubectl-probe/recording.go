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
	// onFailure is called when a write fails.
	onFailure func()
	file      *os.File
	err       error
}

// newRecording fails at once if the file could not be made later. With no path, nothing will arrive.
func newRecording(path string, overwrite bool) (*recording, error) {
	r := &recording{path: path, overwrite: overwrite}
	if path == "" {
		return r, nil
	}
	const step = "create the recording"
	if old, err := os.Lstat(path); err == nil && (!overwrite || !old.Mode().IsRegular()) {
		return nil, problem.New(step, path+" exists", "choose another name; --overwrite replaces a plain file")
	}
	trial, err := os.CreateTemp(filepath.Dir(path), ".kubectl-probe")
	if err != nil {
		const fix = "give --write a new file in a directory that you can write to"
		return nil, &problem.Error{Step: step, Cause: err, Fix: fix}
	}
	return r, cmp.Or(trial.Close(), os.Remove(trial.Name()))
}

// Write never fails, since the stream must be drained for probe to finish. Close has the error.
func (r *recording) Write(b []byte) (int, error) {
	if r.file == nil && r.err == nil {
		r.create()
	}
	if r.err == nil {
		_, r.err = r.file.Write(b)
	}
	if r.err != nil {
		r.onFailure()
	}
	return len(b), nil
}

// create makes a new file that only its owner can read, since names of workloads are sensitive.
func (r *recording) create() {
	if r.overwrite {
		_ = os.Remove(r.path) // If that is refused, so is what follows.
	}
	r.file, r.err = os.OpenFile(r.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

func (r *recording) Close() error {
	if r.file != nil {
		r.err = cmp.Or(r.err, r.file.Close())
	}
	if r.err == nil {
		return nil
	}
	const fix = "make room there or write elsewhere; the whole lines so far are good"
	return &problem.Error{Step: "write " + r.path, Cause: r.err, Fix: fix}
}
