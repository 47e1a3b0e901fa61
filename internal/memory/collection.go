package memory

import (
	"errors"

	"github.com/schedprobe/schedprobe/internal/gobin"
)

// Why a slice or a map was not read whole.
var (
	ErrUnreadable = errors.New("the slice or map cannot be read")
	ErrTooLarge   = errors.New("the slice or map is too large")
)

// maxCopied bounds what is copied of one slice or map. A map of 100,000 pointers takes 6 MiB.
const maxCopied = 32 << 20

// maxHinted bounds the room that is allocated in advance for a map's length, which cannot be trusted.
const maxHinted = 16 << 10

// An Element is a copy of one element of a slice, or of one entry of a map. A slice has no keys.
type Element struct{ Key, Value []byte }

// A copier gathers the elements of one slice or map, within limits.
type copier struct {
	*Reader
	elements []Element
	limit    int
	copied   int
	// err is the first error. The elements from before it stay.
	err error
}

// copy returns a copy of count things of some size each, or nil after an error.
func (c *copier) copy(at, count uint64, size int) []byte {
	if c.err != nil {
		return nil
	}
	// Even an empty thing counts, so that no walk is endless.
	if count > maxCopied || int(count)*max(size, 1) > maxCopied-c.copied {
		c.err = ErrTooLarge
		return nil
	}
	c.copied += int(count) * max(size, 1)
	b := make([]byte, int(count)*size)
	if !c.fill(b, at) {
		c.err = ErrUnreadable
		return nil
	}
	return b
}

// word is like copy for one word. It returns 0 after an error.
func (c *copier) word(at uint64) uint64 {
	if b := c.copy(at, 1, 8); b != nil {
		return le.Uint64(b)
	}
	return 0
}

func (c *copier) add(e Element) {
	if len(c.elements) >= c.limit {
		c.err = ErrTooLarge
		return
	}
	c.elements = append(c.elements, e)
}

// Slice copies up to limit elements, given a slice's three words. With an error it
// returns those that it has.
func (r *Reader) Slice(header []byte, elementBytes, limit int) ([]Element, error) {
	array, length, capacity := le.Uint64(header), le.Uint64(header[8:]), le.Uint64(header[16:])
	if length > capacity {
		return nil, ErrUnreadable
	}
	c := copier{Reader: r, limit: limit}
	count := min(length, uint64(limit)+1)
	all := c.copy(array, count, elementBytes)
	for i := 0; i < int(count) && c.err == nil; i++ {
		c.add(Element{Value: all[i*elementBytes:][:elementBytes]})
	}
	return c.elements, c.err
}

// Map copies up to limit entries of the map at an address, in no order. With an error it
// returns those that it has. While the map grows, an entry may be missing or doubled.
func (r *Reader) Map(at uint64, l *gobin.MapLayout, limit int) ([]Element, error) {
	c := copier{Reader: r, limit: limit}
	if at != 0 { // Its first word is its length, which is only a hint here.
		c.elements = make([]Element, 0, min(c.word(at), uint64(limit), maxHinted))
	}
	switch {
	case at == 0:
	case l.Swiss:
		c.swissMap(at, l)
	default:
		c.bucketMap(at, l)
	}
	return c.elements, c.err
}

// swissMap follows internal/runtime/maps/map.go, from Go 1.24. A small map is one group. A larger
// one has a directory of tables, in which a table that has not been split appears several times in a row.
func (c *copier) swissMap(at uint64, l *gobin.MapLayout) {
	directory, length := c.word(at+uint64(l.Directory)), c.word(at+uint64(l.DirectoryLength))
	if length == 0 && directory != 0 {
		c.groups(directory, 1, l)
	}
	if length == 0 {
		return
	}
	tables := c.copy(directory, length, 8)
	var previous uint64
	for ; len(tables) > 0 && c.err == nil; tables = tables[8:] {
		table := le.Uint64(tables)
		if table != previous {
			c.groups(c.word(table+uint64(l.TableGroups)), c.word(table+uint64(l.TableMask))+1, l)
		}
		previous = table
	}
}

// bucketMap follows runtime/map.go, up to Go 1.23. While a map grows, each entry is either in
// an old bucket or in a new one.
func (c *copier) bucketMap(at uint64, l *gobin.MapLayout) {
	const sameSizeGrow, mostBits = 8, 32
	bits, flags := uint8(c.word(at+uint64(l.BucketBits))), uint8(c.word(at+uint64(l.Flags)))
	buckets, old := c.word(at+uint64(l.Buckets)), c.word(at+uint64(l.OldBuckets))
	count := uint64(1) << min(bits, mostBits)
	switch {
	case old != 0 && flags&sameSizeGrow != 0:
		c.chains(old, count, l)
	case old != 0:
		c.chains(old, count/2, l)
	}
	if buckets != 0 {
		c.chains(buckets, count, l)
	}
}

// chains adds the entries of some buckets in a row, and of the overflow buckets behind each.
func (c *copier) chains(at, count uint64, l *gobin.MapLayout) {
	for all := c.groups(at, count, l); len(all) > 0; all = all[l.GroupBytes:] {
		for bucket := all; len(bucket) > 0 && le.Uint64(bucket[l.Overflow:]) != 0; {
			bucket = c.groups(le.Uint64(bucket[l.Overflow:]), 1, l)
		}
	}
}

// groups adds the entries of some groups or buckets in a row, and returns its copy of them.
func (c *copier) groups(at, count uint64, l *gobin.MapLayout) []byte {
	// A group begins with one byte for each of its slots, which says whether that is in use.
	all := c.copy(at, count, l.GroupBytes)
	for group := all; len(group) > 0 && c.err == nil; group = group[l.GroupBytes:] {
		for slot, control := range group[:gobin.MapSlots] {
			if isSlotUsed(control, l) {
				c.add(Element{Key: l.Keys.At(group, slot), Value: l.Values.At(group, slot)})
			}
		}
	}
	return all
}

// isSlotUsed reports whether a slot's control byte says that it holds an entry.
func isSlotUsed(control byte, l *gobin.MapLayout) bool {
	const swissEmpty, leastTopHash = 0x80, 5
	if l.Swiss {
		return control < swissEmpty
	}
	return control >= leastTopHash
}
