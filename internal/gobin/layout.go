package gobin

import (
	"bytes"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/schedprobe/schedprobe/internal/insn"
)

// For its tracebacks the runtime keeps the layout of each function's first
// arguments: the offset and the size of each word, between these marks. See
// EmitArgInfo in the compiler.
const (
	markFirst  = 0xf0
	markFar    = 0xfb // a word whose offset is too large
	markMore   = 0xfc
	markClose  = 0xfd
	markOpen   = 0xfe
	markEnd    = 0xff
	shownWords = 10
	shownDepth = 5
	maxLayout  = (shownDepth*3+2)*shownWords + 1
)

// layout returns a function's record of its arguments, without its end mark.
func (f *File) layout(fn Func) ([]byte, error) {
	base, err := f.funcDataBase()
	offset, ok := f.funcs.data(fn.index, argInfo)
	if err != nil || !ok {
		return nil, err
	}
	record := make([]byte, maxLayout)
	for f.read(record, base+insn.Addr(offset)) != nil && len(record) > 1 { // It may end its segment.
		record = record[:len(record)-1]
	}
	record, _, _ = bytes.Cut(record, []byte{markEnd})
	return record, nil
}

// ArgLayout describes the sizes of a function's first arguments, the receiver among
// them. Braces hold the parts of a string, slice, interface, array or struct.
func (f *File) ArgLayout(fn Func) (string, error) {
	record, err := f.layout(fn)
	return describeLayout(record), err
}

// FirstArgOffset returns the place of a function's first argument among those on the stack.
func (f *File) FirstArgOffset(fn Func) (offset int, ok bool) {
	record, err := f.layout(fn)
	if err != nil || len(record) == 0 || record[0] >= markFirst {
		return 0, false
	}
	return int(record[0]), true
}

var markTexts = map[byte]string{markFar: "?", markMore: "...", markClose: "}", markOpen: "{"}

func describeLayout(record []byte) string {
	var words []string
	for i := 0; i < len(record); i++ {
		if record[i] < markFirst && i+1 < len(record) {
			i++
			words = append(words, strconv.Itoa(int(record[i])))
		} else {
			words = append(words, markTexts[record[i]])
		}
	}
	return "(" + strings.NewReplacer("{, ", "{", ", }", "}").Replace(strings.Join(words, ", ")) + ")"
}

// checkLayout compares each argument with the runtime's record of it. That tells apart
// signatures whose arguments have the same total size.
func (f *File) checkLayout(fn Func, params []Value) error {
	record, err := f.layout(fn)
	if err != nil {
		return err
	}
	if strings.Contains(fn.Name, "[") && len(params) > 0 { // The compiler takes the first for a dictionary.
		params = params[1:]
	}
	var w layoutWriter
	for _, p := range params {
		if !w.add(p.Type, p.offset, 0) {
			break
		}
	}
	if !bytes.Equal(record, w.record) {
		return fmt.Errorf("the sizes of its arguments are %s, but the signature needs %s",
			describeLayout(record), describeLayout(w.record))
	}
	return nil
}

// A layoutWriter makes the record that the compiler would for a signature.
type layoutWriter struct {
	record []byte
	words  int
}

// add appends a value of some type, and reports whether there is room for more.
func (w *layoutWriter) add(t *Type, offset, depth int) bool {
	parts, composite := partsOf(t)
	switch {
	case w.words >= shownWords:
		w.record = append(w.record, markMore)
		return false
	case !composite && offset >= markFirst:
		w.record = append(w.record, markFar)
	case !composite:
		w.record = append(w.record, byte(offset), byte(t.Size))
	case depth+1 >= shownDepth:
		w.record = append(w.record, markOpen, markMore, markClose)
	case len(parts) == 0:
		w.record = append(w.record, markOpen, markClose)
	default:
		w.record = append(w.record, markOpen)
		for _, part := range parts {
			if !w.add(part.Type, offset+part.Offset, depth+1) {
				break
			}
		}
		w.record = append(w.record, markClose)
		return true
	}
	w.words++
	return true
}

// partsOf returns a composite type's parts. For an array, it returns at most one more than can be shown.
func partsOf(t *Type) (parts []Field, composite bool) {
	var elem *Type
	count := wordsOf(t.Kind)
	switch t.Kind {
	case reflect.Struct:
		parts, _ = t.parts() // After an error the layouts differ, and the caller reports that.
		return parts, true
	case reflect.Array:
		elem, _ = t.Elem()
		if elem != nil {
			count = min(t.Len, shownWords+1)
		}
	case reflect.Complex64, reflect.Complex128:
		elem = Plain("", reflect.Float64, t.Size/2)
		count = 2
	case reflect.String, reflect.Interface, reflect.Slice:
		elem = Plain("", reflect.Uintptr, 8)
	default:
		return nil, false
	}
	for i := range count {
		parts = append(parts, Field{Offset: i * elem.Size, Type: elem})
	}
	return parts, true
}
