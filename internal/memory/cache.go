package memory

import (
	"errors"
	"io"
	"time"
)

const (
	// A block is one page of the smallest size, so it is readable as a whole or not at all.
	blockBytes = 4 << 10
	// cachedBlocks bounds a cache to 4 MiB.
	cachedBlocks = 1 << 10
	// A read of more than longRead bytes goes past the cache.
	longRead = 2 * blockBytes
	// clockEvery is how many reads pass between two looks at the clock.
	clockEvery = 1 << 10
)

// ErrTimeUp is the error of every read after a Cache's deadline.
var ErrTimeUp = errors.New("the time for reading is up")

// A Cache reads memory in blocks. Objects that were allocated together lie together, so
// that saves most system calls. Its deadline ends any walk that a loop would make endless.
type Cache struct {
	from     io.ReaderAt
	deadline time.Time
	reads    int
	expired  bool
	// A block is valid only if it has the cache's generation.
	generation uint32
	blocks     [cachedBlocks]*block
}

type block struct {
	number     uint64
	generation uint32
	bytes      []byte
}

// NewCache returns an empty cache, which reads until a deadline.
func NewCache(from io.ReaderAt, deadline time.Time) *Cache {
	return &Cache{from: from, deadline: deadline, generation: 1}
}

// Forget empties the cache, so that every later read shows memory as it is after this call.
func (c *Cache) Forget() { c.generation++ }

// Expired reports whether a read has been refused because of the deadline.
func (c *Cache) Expired() bool { return c.expired }

// ReadAt implements io.ReaderAt.
func (c *Cache) ReadAt(b []byte, at int64) (int, error) {
	c.reads++
	if !c.expired && (c.reads%clockEvery == 0 || len(b) > longRead) {
		c.expired = time.Now().After(c.deadline)
	}
	if c.expired {
		return 0, ErrTimeUp
	}
	if len(b) > longRead {
		return c.from.ReadAt(b, at)
	}
	for done := 0; done < len(b); {
		next := uint64(at) + uint64(done)
		bytes, err := c.block(next / blockBytes)
		if err != nil {
			return done, err
		}
		done += copy(b[done:], bytes[next%blockBytes:])
	}
	return len(b), nil
}

func (c *Cache) block(number uint64) ([]byte, error) {
	b := c.blocks[number%cachedBlocks]
	if b == nil {
		b = &block{bytes: make([]byte, blockBytes)}
		c.blocks[number%cachedBlocks] = b
	}
	if b.number == number && b.generation == c.generation {
		return b.bytes, nil
	}
	b.generation = 0
	if _, err := c.from.ReadAt(b.bytes, int64(number*blockBytes)); err != nil {
		return nil, err
	}
	b.number, b.generation = number, c.generation
	return b.bytes, nil
}
