package record

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zstd"
)

// A File is a recording that is being written.
type File struct {
	file *os.File
	// compressor is nil unless the name ends in .zst.
	compressor *zstd.Encoder
}

// Create makes the file of a recording. Names of workloads are sensitive, so only
// its owner may read it; under sudo, that is the user who called sudo.
func Create(path string, overwrite bool) (*File, error) {
	// A new file, so that neither the old one's mode nor a link to it is inherited.
	if old, err := os.Lstat(path); overwrite && err == nil && old.Mode().IsRegular() {
		_ = os.Remove(path) // if that is refused, so is what follows
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("create the recording: %s exists\nchoose another name; --overwrite replaces a plain file", path)
	}
	if err != nil {
		return nil, fmt.Errorf("create the recording: %w\ngive --write a new file in a directory that you can write to", err)
	}
	uid, uidErr := strconv.Atoi(os.Getenv("SUDO_UID"))
	gid, gidErr := strconv.Atoi(os.Getenv("SUDO_GID"))
	if uidErr == nil && gidErr == nil {
		_ = file.Chown(uid, gid) // where that is refused, the file is still root's to hand on
	}
	f := &File{file: file}
	if strings.HasSuffix(strings.ToLower(path), ".zst") {
		f.compressor, err = zstd.NewWriter(file, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20), zstd.WithEncoderLevel(zstd.SpeedFastest))
	}
	return f, err
}

// Write holds nothing back: what it has taken can be read after a crash.
func (f *File) Write(b []byte) (int, error) {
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
func (f *File) Close() (err error) {
	if size, _ := f.file.Seek(0, io.SeekCurrent); size == 0 {
		defer os.Remove(f.file.Name())
	} else if f.compressor != nil {
		err = f.compressor.Close()
	}
	if err = errors.Join(err, f.file.Close()); err != nil {
		return fmt.Errorf("close the recording: %w", err)
	}
	return nil
}
