package gobin

import (
	"errors"
	"fmt"
	"reflect"
)

// MapSlots is how many entries a group of a Swiss map holds, and a bucket of an older one.
const MapSlots = 8

// maxGroupBytes is above any group, since a key or a value of over 128 bytes is stored behind a pointer.
const maxGroupBytes = 4096

// A MapLayout says where the entries of one type of map lie.
type MapLayout struct {
	// Swiss is set for the maps of Go 1.24 and later. The others have buckets.
	Swiss bool
	// GroupBytes is the size of a group or a bucket.
	GroupBytes   int
	Keys, Values SlotLayout

	// These are offsets in a Swiss map's header, and in one of its tables.
	Directory, DirectoryLength, TableGroups, TableMask int
	// These are offsets in the header of a map of buckets. Overflow is in a bucket.
	Flags, BucketBits, Buckets, OldBuckets, Overflow int
}

// A SlotLayout says where the keys of a group lie, or its values.
type SlotLayout struct {
	// Type is the type of what a slot holds. It is a pointer if the key or the value is too large for a slot.
	Type          *Type
	first, stride int
}

// At returns the key or the value of one slot of a group.
func (s SlotLayout) At(group []byte, slot int) []byte {
	return group[s.first+slot*s.stride:][:s.Type.Size]
}

// MapLayout reads a map's layout from the descriptor of its groups, which the compiler makes
// like any struct's. See reflectdata/map.go and map_noswiss.go there.
func (f *File) MapLayout(t *Type) (*MapLayout, error) {
	if t.Kind != reflect.Map || t.group == nil {
		return nil, fmt.Errorf("the binary does not describe the entries of %s", t.Name)
	}
	group, err := t.group()
	if err != nil {
		return nil, err
	}
	l := &MapLayout{GroupBytes: group.Size}
	ff := fieldFinder{file: f}
	if overflow, err := group.Select("overflow"); err == nil {
		const header = "runtime.hmap"
		l.Overflow = overflow[0].Offset
		l.Flags, l.BucketBits = ff.offset(header, "flags"), ff.offset(header, "B")
		l.Buckets, l.OldBuckets = ff.offset(header, "buckets"), ff.offset(header, "oldbuckets")
	} else {
		const header, table = "internal/runtime/maps.Map", "internal/runtime/maps.table"
		l.Swiss = true
		l.Directory, l.DirectoryLength = ff.offset(header, "dirPtr"), ff.offset(header, "dirLen")
		l.TableGroups, l.TableMask = ff.offset(table, "groups", "data"), ff.offset(table, "groups", "lengthMask")
	}
	var keysErr, valuesErr error
	l.Keys, keysErr = slotLayout(group, "keys", "key")
	l.Values, valuesErr = slotLayout(group, "elems", "elem")
	if ff.err != nil || keysErr != nil || valuesErr != nil || !l.fits() {
		return nil, fmt.Errorf("the layout of %s is unknown: it is damaged, or %s needs a newer probe",
			t.Name, f.GoVersion)
	}
	return l, nil
}

// slotLayout finds the keys or the values: in an array of their own, or as one field of each slot.
func slotLayout(group *Type, array, field string) (SlotLayout, error) {
	path, err := group.Select(array)
	inSlots := err != nil
	if inSlots {
		path, err = group.Select("slots")
	}
	if err != nil {
		return SlotLayout{}, err
	}
	element, err := path[0].Type.Elem()
	if err != nil {
		return SlotLayout{}, err
	}
	s := SlotLayout{Type: element, first: path[0].Offset, stride: element.Size}
	if !inSlots {
		return s, nil
	}
	path, err = element.Select(field)
	if err != nil {
		return SlotLayout{}, err
	}
	s.Type, s.first = path[0].Type, s.first+path[0].Offset
	return s, nil
}

// fits reports whether all that is read of a group lies within it.
func (l *MapLayout) fits() bool {
	end := func(s SlotLayout) int { return s.first + (MapSlots-1)*s.stride + s.Type.Size }
	return l.GroupBytes <= maxGroupBytes && max(end(l.Keys), end(l.Values), l.Overflow+8) <= l.GroupBytes
}

// A ChannelLayout has the offsets in runtime.hchan of a channel's length, of its capacity, and
// of the place in its buffer from which the next value is taken.
type ChannelLayout struct{ Length, Capacity, Head int }

// ChannelLayout reads the layout from the binary.
func (f *File) ChannelLayout() (ChannelLayout, error) {
	const channel = "runtime.hchan"
	ff := fieldFinder{file: f}
	l := ChannelLayout{
		Length: ff.offset(channel, "qcount"), Capacity: ff.offset(channel, "dataqsiz"),
		Head: ff.offset(channel, "recvx"),
	}
	if ff.err != nil {
		return l, errors.New("the binary does not describe its channels")
	}
	return l, nil
}
