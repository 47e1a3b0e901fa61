package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/insn"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// A call is a direct call of a probed function.
type call struct {
	caller gobin.Func
	code   *insn.Code
	index  int
}

func (c call) inst() insn.Inst { return c.code.Insts[c.index] }

func (b *builder) decode(fn gobin.Func) (*insn.Code, error) {
	if code := b.code[fn.Entry]; code != nil {
		return code, nil
	}
	code, err := b.file.Code(fn)
	if err != nil {
		return nil, fmt.Errorf("the code of %s is not safe to probe: %w", fn.Name, err)
	}
	b.code[fn.Entry] = code
	return code, nil
}

// callersAt returns the function that holds an instruction, and those inlined there.
func (b *builder) callersAt(holder gobin.Func, at insn.Addr) []string {
	names := []string{holder.Name}
	inlined, _ := b.file.Source(holder, at) // Without them, the holder alone is still right.
	for _, p := range inlined {
		names = append(names, p.Function)
	}
	return names
}

// calls returns the direct calls of fn in the functions that are wanted.
func (b *builder) calls(fn gobin.Func, wanted func(callers []string) bool) ([]call, error) {
	var calls []call
	for _, at := range b.callers[fn.Entry].Calls {
		caller, ok := b.file.FuncAt(at)
		if !ok || !wanted(b.callersAt(caller, at)) {
			continue
		}
		if caller.Assembly {
			return nil, fmt.Errorf("its caller %s is written in assembly", caller.Name)
		}
		code, err := b.decode(caller)
		if err != nil {
			return nil, err
		}
		if i, ok := code.Index(at); ok { // Otherwise the bytes only looked like a call.
			calls = append(calls, call{caller, code, i})
		}
	}
	return calls, nil
}

// allCalls returns every call of fn, if they can all be known.
func (b *builder) allCalls(fn gobin.Func) ([]call, bool) {
	if c := b.callers[fn.Entry]; c == nil || c.Indirect {
		return nil, false
	}
	calls, err := b.calls(fn, func([]string) bool { return true })
	return calls, err == nil && len(calls) > 0
}

// isSplit reports whether from divides a function's calls, so that each span takes only some.
func (b *builder) isSplit(fn gobin.Func) bool {
	return slices.ContainsFunc(b.spansByFunc[fn.Entry], func(s *profile.Span) bool { return len(s.From) > 0 })
}

var errIndirect = errors.New("it is called through a closure or an interface, " +
	"so its calls cannot be divided among spans by their from keys")

// ownCalls returns the calls that a span takes when its function is split: a
// call goes to the first span whose from names its caller, or else to the span
// with no from.
func (b *builder) ownCalls(sel selection) ([]call, error) {
	if len(sel.span.From) == 0 && b.callers[sel.fn.Entry].Indirect {
		return nil, errIndirect
	}
	spans := b.spansByFunc[sel.fn.Entry]
	calls, err := b.calls(sel.fn, func(callers []string) bool {
		i := slices.IndexFunc(spans, func(s *profile.Span) bool { return b.selects(s.From, callers) })
		if i < 0 {
			return len(sel.span.From) == 0
		}
		return spans[i] == sel.span
	})
	if err == nil && len(calls) == 0 {
		callers := cmp.Or(strings.Join(sel.span.From, " or "), "any other function")
		err = fmt.Errorf("it is not called directly from %s", callers)
	}
	return calls, err
}
