package record

import (
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/schedprobe/schedprobe/internal/diag"
)

// A File is a recording that is being written.
type File struct {
	file io.WriteCloser
	// path is empty unless Create has made the file.
	path string
	// hasText is set once something has been written.
	hasText bool
	// compressor is nil for plain text.
	compressor compressor
}

type compressor interface {
	io.WriteCloser
	// Flush writes out enough for a reader to get all that was written so far.
	Flush() error
}

// Create makes the file of a recording, which is compressed if its name ends in .zst
// or .gz. Names of workloads are sensitive, so only its owner may read it. Under sudo,
// that is the user who called sudo.
func Create(path string, overwrite bool) (*File, error) {
	// The file is always new, so that it inherits neither the old one's mode nor a link to it.
	old, err := os.Lstat(path)
	if overwrite && err == nil && old.Mode().IsRegular() {
		_ = os.Remove(path) // If this fails, so does OpenFile.
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, createError(path, err)
	}
	uid, uidErr := strconv.Atoi(os.Getenv("SUDO_UID"))
	gid, gidErr := strconv.Atoi(os.Getenv("SUDO_GID"))
	if uidErr == nil && gidErr == nil {
		_ = file.Chown(uid, gid) // If this fails, the file stays root's.
	}
	f, err := Stream(file, path)
	f.path = path
	return f, err
}

// Stream writes a recording to an open file or pipe. The extension of name chooses the compression.
func Stream(file io.WriteCloser, name string) (f *File, err error) {
	f = &File{file: file}
	switch strings.ToLower(filepath.Ext(name)) {
	case ".zst":
		f.compressor, err = zstd.NewWriter(file,
			zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20), zstd.WithEncoderLevel(zstd.SpeedFastest))
	case ".gz":
		f.compressor, err = gzip.NewWriterLevel(file, gzip.BestSpeed)
	}
	return f, err
}

func createError(path string, err error) error {
	fix := "give --write a new file in a directory that you can write to"
	if errors.Is(err, fs.ErrExist) {
		err = fmt.Errorf("%s exists", path)
		fix = "choose another name; --overwrite replaces a plain file"
	}
	return &diag.Error{Step: "create the recording", Cause: err, Fix: fix}
}

// Write flushes the compressor each time, so that all that was written can be read after probe is killed.
func (f *File) Write(b []byte) (int, error) {
	f.hasText = f.hasText || len(b) > 0
	if f.compressor == nil {
		return f.file.Write(b)
	}
	n, err := f.compressor.Write(b)
	if err == nil {
		err = f.compressor.Flush()
	}
	return n, err
}

// Close ends the recording. It removes one that is empty, which would stand in the
// way of the next try.
func (f *File) Close() error {
	var compressErr error
	if !f.hasText && f.path != "" {
		defer os.Remove(f.path)
	}
	if f.hasText && f.compressor != nil {
		compressErr = f.compressor.Close()
	}
	if err := cmp.Or(compressErr, f.file.Close()); err != nil {
		return fmt.Errorf("close the recording: %w", err)
	}
	return nil
}
