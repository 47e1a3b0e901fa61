package decode

import (
	"encoding/binary"
	"hash/maphash"
	"slices"
	"unicode/utf8"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// A value is a number or a text that was read of a call. Behind a nil pointer it
// is zero or empty.
type value struct {
	number int64
	text   string
	isNil  bool
	// faulted is set if the target's memory was not resident.
	faulted bool
}

func (e *event) word(read int) uint64 {
	return binary.LittleEndian.Uint64(e.data[e.site.Reads[read].At:])
}

func (e *event) calledFrom(c *plan.CallerCheck) bool {
	return slices.Contains(c.Distances, int64(e.word(c.Return)-e.word(c.PC)))
}

func (e *event) enters(how profile.Join) bool {
	return slices.ContainsFunc(e.site.Actions, func(a plan.Action) bool { return a.Verb == plan.Enter && a.Hook.Joins == how })
}

// bind copies what a record says of a call into its frame.
func (d *draft) bind(f *frame, a *plan.Action, e *event) {
	for _, b := range a.Bindings {
		r, v := &e.site.Reads[b.Read], &f.values[b.Slot]
		f.bound |= 1 << b.Slot
		*v = value{isNil: e.Nil>>b.Read&1 == 1, faulted: e.Faults>>b.Read&1 == 1}
		switch word := e.word(b.Read); {
		case v.faulted:
			v.text = cycle.Unreadable
		case v.isNil:
		case r.Capacity > 0:
			v.text = d.keepText(e.data[r.At+8:][:min(word, uint64(r.Capacity))], word > uint64(r.Capacity))
		case f.hook.Signed[b.Slot] > 0:
			v.number = int64(word<<(64-8*r.Size)) >> (64 - 8*r.Size)
		default: // the bytes above a narrow value are junk
			v.number = int64(word << (64 - 8*r.Size) >> (64 - 8*r.Size))
		}
	}
	for i := range f.hook.Formulas {
		if formula := &f.hook.Formulas[i]; formula.Late == (a.Verb != plan.Enter) {
			f.values[formula.Slot], f.bound = d.evaluate(f, formula), f.bound|1<<formula.Slot
		}
	}
}

func (d *draft) evaluate(f *frame, formula *plan.Formula) value {
	for _, g := range formula.Guards {
		switch v := &f.values[g.Slot]; {
		case v.faulted:
			return *v
		case v.isNil || v.number < g.Is || v.number > g.Is && !g.OrMore:
			return value{isNil: true}
		}
	}
	if len(formula.Parts) > 1 {
		return d.concatenate(f, formula.Parts)
	}
	part := &formula.Parts[0]
	if part.Slot == plan.NoSlot {
		return value{text: part.Literal}
	}
	v := f.values[part.Slot]
	if part.ByType && !v.faulted {
		v.text, v.number = part.Constant(v.number), 0
	}
	return v
}

func (d *draft) concatenate(f *frame, parts []plan.Part) value {
	if !slices.ContainsFunc(parts, func(p plan.Part) bool { return f.text(p.Slot) != "" }) {
		return value{isNil: true}
	}
	if len(d.text) > maxText {
		d.damaged = true
		return value{text: cycle.Cut}
	}
	start := len(d.text)
	for i := range parts {
		d.text = append(append(d.text, parts[i].Literal...), f.text(parts[i].Slot)...)
	}
	return value{text: d.textFrom(start)}
}

// keepText copies text into the arena, and marks it if it was longer.
func (d *draft) keepText(text []byte, cut bool) string {
	if len(d.text) > maxText {
		d.damaged = true
		return cycle.Cut
	}
	start := len(d.text)
	if !cut {
		d.text = append(d.text, text...)
		return d.textFrom(start)
	}
	for i := len(text) - 1; i >= max(0, len(text)-utf8.UTFMax); i-- {
		if utf8.RuneStart(text[i]) {
			if !utf8.FullRune(text[i:]) {
				text = text[:i]
			}
			break
		}
	}
	d.text = append(append(d.text, text...), cycle.Cut...)
	return d.textFrom(start)
}

// has reports whether a slot was read, and no nil pointer was in the way.
func (f *frame) has(s plan.Slot) bool {
	return s != plan.NoSlot && f.bound>>s&1 == 1 && !f.values[s].isNil
}

// value returns what a slot holds, or zero.
func (f *frame) value(s plan.Slot) value {
	if !f.has(s) {
		return value{}
	}
	return f.values[s]
}

func (f *frame) number(s plan.Slot) (int64, bool) {
	if !f.has(s) || f.values[s].faulted {
		return 0, false
	}
	return f.values[s].number, true
}

// identity returns a pointer or a number, or the hash of a string.
func (f *frame) identity(s plan.Slot) (int64, bool) {
	n, ok := f.number(s)
	if ok && f.values[s].text != "" {
		n = int64(maphash.String(seed, f.values[s].text))
	}
	return n, ok
}

func (f *frame) text(s plan.Slot) string {
	if !f.has(s) {
		return ""
	}
	return f.values[s].text
}
