package decode

import (
	"encoding/binary"
	"hash/maphash"
	"slices"
	"time"
	"unsafe"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// A Value is a number or a text that was read of a call. Behind a nil pointer it is zero or empty.
type Value struct {
	Number int64
	// Text is UTF-8, and is valid only as long as its call.
	Text  string
	IsNil bool
	// Unreadable is set if the target's memory was not resident.
	Unreadable bool
}

func (e *event) word(read int) uint64 {
	return binary.LittleEndian.Uint64(e.data[e.site.Reads[read].At:])
}

func (e *event) isCalledFrom(c *plan.CallerCheck) bool {
	return slices.Contains(c.Distances, int64(e.word(c.Return)-e.word(c.PC)))
}

func (e *event) enters(how profile.Join) bool {
	return slices.ContainsFunc(e.site.Actions, func(a plan.Action) bool {
		return a.Verb == plan.Enter && a.Hook.Joins == how
	})
}

// bind copies what a record says of a call.
func (c *Call) bind(a *plan.Action, e *event) {
	for _, b := range a.Bindings {
		read := &e.site.Reads[b.Read]
		word := binary.LittleEndian.Uint64(e.data[read.At:])
		v := &c.values[b.Slot]
		bit := uint16(1) << uint8(b.Read)
		v.Number, v.Text, v.IsNil, v.Unreadable = 0, "", e.Nil&bit != 0, e.Faults&bit != 0
		c.bound |= 1 << uint8(b.Slot)
		// The bytes above a narrow number are junk.
		unusedBits := 64 - 8*read.Size
		switch {
		case v.Unreadable:
			v.Text = cycle.Unreadable
		case v.IsNil:
		case read.Capacity > 0:
			length := min(word, uint64(read.Capacity))
			v.Text = c.keepText(e.data[read.At+8:][:length], word > length)
			if e.aliases != nil && c.Hook.Alias == plan.NoSlot {
				v.Text = e.aliases.Of(v.Text)
			}
		case c.Hook.Signed[b.Slot] > 0:
			v.Number = int64(word<<unusedBits) >> unusedBits
		default:
			v.Number = int64(word << unusedBits >> unusedBits)
		}
	}
	for i := range c.Hook.Formulas {
		if formula := &c.Hook.Formulas[i]; formula.Late == (a.Verb != plan.Enter) {
			c.values[formula.Slot] = c.evaluate(formula)
			c.bound |= 1 << formula.Slot
		}
	}
}

func (c *Call) evaluate(formula *plan.Formula) Value {
	for _, guard := range formula.Guards {
		v := &c.values[guard.Slot]
		if v.Unreadable {
			return *v
		}
		holds := v.Number == guard.Is || guard.OrMore && v.Number > guard.Is
		if v.IsNil || !holds {
			return Value{IsNil: true}
		}
	}
	if len(formula.Parts) > 1 {
		return c.concatenate(formula.Parts)
	}
	part := &formula.Parts[0]
	if part.Slot == plan.NoSlot {
		return Value{Text: part.Literal}
	}
	v := c.values[part.Slot]
	if part.ByType && !v.Unreadable {
		v.Text, v.Number = part.Constant(v.Number), 0
	}
	return v
}

// concatenate joins texts. The result is unreadable if any part is, and still holds the others.
func (c *Call) concatenate(parts []plan.Part) Value {
	if !slices.ContainsFunc(parts, func(p plan.Part) bool { return c.Text(p.Slot) != "" }) {
		return Value{IsNil: true}
	}
	var joined Value
	start := len(c.text)
	for i := range parts {
		part := c.Value(parts[i].Slot)
		c.text = append(append(c.text, parts[i].Literal...), part.Text...)
		joined.Unreadable = joined.Unreadable || part.Unreadable
	}
	joined.Text = c.textFrom(start)
	return joined
}

// keepText copies text out of a record, and marks it if it was longer.
func (c *Call) keepText(text []byte, cut bool) string {
	start := len(c.text)
	c.text = cycle.AppendText(c.text, text, cut)
	return c.textFrom(start)
}

// textFrom returns what was appended since the call's text had some length, without a copy.
// Those bytes do not change until the Call is used again.
func (c *Call) textFrom(start int) string {
	return unsafe.String(unsafe.SliceData(c.text[start:]), len(c.text)-start)
}

// Has reports whether a slot was read, and no nil pointer was in the way.
func (c *Call) Has(s plan.Slot) bool {
	// As an unsigned number, NoSlot shifts every bit away.
	return c.bound>>uint8(s)&1 == 1 && !c.values[s].IsNil
}

// Value returns what a slot holds, or zero.
func (c *Call) Value(s plan.Slot) Value {
	if !c.Has(s) {
		return Value{}
	}
	return c.values[s]
}

// Number returns the number in a slot, if it has one that could be read.
func (c *Call) Number(s plan.Slot) (int64, bool) {
	if !c.Has(s) || c.values[s].Unreadable {
		return 0, false
	}
	return c.values[s].Number, true
}

// Text returns the text in a slot, or "".
func (c *Call) Text(s plan.Slot) string {
	if !c.Has(s) {
		return ""
	}
	return c.values[s].Text
}

var identitySeed = maphash.MakeSeed()

// Identity returns the pointer or number in a slot, or the hash of its text.
func (c *Call) Identity(s plan.Slot) (int64, bool) {
	n, ok := c.Number(s)
	if ok && c.values[s].Text != "" {
		n = int64(maphash.String(identitySeed, c.values[s].Text))
	}
	return n, ok
}

// Time returns the time in two slots, or the zero time.
func (c *Call) Time(s plan.TimeSlots) time.Time {
	wall, hasWall := c.Number(s.Wall)
	ext, hasExt := c.Number(s.Ext)
	if !hasWall || !hasExt {
		return time.Time{}
	}
	return gobin.TimeFrom(uint64(wall), ext)
}
