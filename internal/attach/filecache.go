package attach

import (
	"sync"

	"github.com/schedprobe/schedprobe/internal/target"
)

// maxCachedFiles is more executables than a host runs.
const maxCachedFiles = 4096

// A FileCache remembers one result for each executable, so that none is read twice.
// The zero FileCache is empty, and is safe for several goroutines.
type FileCache[Result comparable] struct {
	mu      sync.Mutex
	results map[target.FileVersion]Result
}

// Get returns the result for a file, if there is one.
func (c *FileCache[Result]) Get(file target.FileVersion) (r Result, known bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r, known = c.results[file]
	return r, known
}

// Put stores the result for a file. A cache that is full starts anew.
func (c *FileCache[Result]) Put(file target.FileVersion, r Result) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.results == nil || len(c.results) == maxCachedFiles {
		c.results = map[target.FileVersion]Result{}
	}
	c.results[file] = r
}
