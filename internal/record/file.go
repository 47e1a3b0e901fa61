package record

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
)

// Create makes the file of a recording. Names of workloads are sensitive, so only
// its owner may read it; under sudo, that is the user who called sudo.
func Create(path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("create the recording: %s exists\nchoose another name, or remove it first", path)
	}
	if err != nil {
		return nil, fmt.Errorf("create the recording: %w\ngive --write a new file in a directory that you can write to", err)
	}
	uid, uidErr := strconv.Atoi(os.Getenv("SUDO_UID"))
	gid, gidErr := strconv.Atoi(os.Getenv("SUDO_GID"))
	if uidErr == nil && gidErr == nil {
		_ = f.Chown(uid, gid) // where that is refused, the file is still root's to hand on
	}
	return f, nil
}
