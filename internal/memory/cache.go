package memory

import (
	"errors"
	"io"
	"time"
)

const (
	// A block is one of Go's own pages, which holds objects of one size.
	blockBytes = 8 << 10
	// ways is how many blocks a set holds. A block's number decides its set.
	ways = 8
	// A read of more than longRead bytes goes past the cache.
	longRead = blockBytes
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
	// A block is valid only if it has been used since the read with the number forgotAt.
	forgotAt int
	blocks   [][ways]block
}

type block struct {
	number uint64
	usedAt int
	bytes  []byte
}

// NewCache returns an empty cache of up to so many bytes, which reads until a deadline.
func NewCache(from io.ReaderAt, bytes int, deadline time.Time) *Cache {
	return &Cache{from: from, deadline: deadline, blocks: make([][ways]block, max(bytes/blockBytes/ways, 1))}
}

// Renew empties the cache, and gives it a new deadline.
func (c *Cache) Renew(deadline time.Time) {
	c.Forget()
	c.deadline = deadline
	c.expired = false
}

// Forget empties the cache, so that every later read shows memory as it is after this call.
func (c *Cache) Forget() { c.forgotAt = c.reads }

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
		if err != nil { // Only a part of the block may be mapped.
			return c.from.ReadAt(b, at)
		}
		done += copy(b[done:], bytes[next%blockBytes:])
	}
	return len(b), nil
}

// block returns the bytes of a block. On a miss, it reuses the least recently used buffer of the block's set.
func (c *Cache) block(number uint64) ([]byte, error) {
	set := &c.blocks[number%uint64(len(c.blocks))]
	spare := &set[0]
	for i := range set {
		b := &set[i]
		if b.number == number && b.usedAt > c.forgotAt {
			b.usedAt = c.reads
			return b.bytes, nil
		}
		if spare.usedAt > c.forgotAt && b.usedAt < spare.usedAt {
			spare = b
		}
	}
	if spare.bytes == nil {
		spare.bytes = make([]byte, blockBytes)
	}
	spare.usedAt = 0
	if _, err := c.from.ReadAt(spare.bytes, int64(number*blockBytes)); err != nil {
		return nil, err
	}
	spare.number = number
	spare.usedAt = c.reads
	return spare.bytes, nil
}
