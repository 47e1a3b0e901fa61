package plan

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// A scope is what a function's expressions can name.
type scope struct {
	types typeFinder
	frame gobin.Frame
	// names is the signature that fits, if the profile has one.
	names *profile.Signature
	// hidden counts the parameters that a profile's signature leaves out: a receiver and a generic dictionary.
	hidden int
	method bool
	// err, if set, is why the frame is not known.
	err error
}

// newScope finds the function's frame, from the first of some signatures that
// fits all that the binary says or, if there is none, from the binary alone.
func newScope(types typeFinder, signatures []profile.Signature, fn gobin.Func) scope {
	in := scope{types: types, method: fn.Receiver() != ""}
	var hidden []*gobin.Type
	if in.method {
		hidden = append(hidden, types.receiver(fn.Receiver()))
	}
	if fn.IsGeneric() && !fn.IsClosure() {
		hidden = append(hidden, gobin.Plain("its dictionary", reflect.UnsafePointer, 0))
	}
	in.hidden = len(hidden)

	actual, err := types.file.Signature(fn)
	if len(signatures) == 0 {
		switch {
		case err == nil:
			in.frame, in.err = types.file.Frame(fn, actual)
		case errors.Is(err, gobin.ErrUndescribed):
			in.err = fmt.Errorf("%w: add a signature to the span", err)
		default:
			in.err = err
		}
		return in
	}
	known := err == nil && len(actual.Params) >= len(hidden)
	for i := range signatures {
		declared := gobin.Signature{
			Params:  slices.Concat(hidden, in.declare(signatures[i].Params)),
			Results: in.declare(signatures[i].Results),
		}
		if known {
			err = compareSignatures(declared, actual, len(hidden))
			declared = actual
		} else {
			err = checkTypesKnown(signatures, declared, len(hidden))
		}
		if err == nil {
			in.frame, err = types.file.Frame(fn, declared)
		}
		if err == nil {
			in.names = &signatures[i]
			in.err = nil
			return in
		}
		in.err = cmp.Or(in.err, fmt.Errorf("its signature does not fit: %w", err))
	}
	return in
}

func (in *scope) declare(params []profile.Param) (types []*gobin.Type) {
	for _, p := range params {
		types = append(types, in.types.find(p.Type))
	}
	return types
}

// checkTypesKnown rejects a signature that has a type which the binary lacks, since it is
// probably for another version. It does so only if there are several to choose from.
func checkTypesKnown(signatures []profile.Signature, declared gobin.Signature, hidden int) error {
	for _, t := range slices.Concat(declared.Params[hidden:], declared.Results) {
		if err := checkKnown(t); err != nil && len(signatures) > 1 {
			return err
		}
	}
	return nil
}

func compareSignatures(declared, actual gobin.Signature, hidden int) error {
	paramsAgree := slices.EqualFunc(declared.Params[hidden:], actual.Params[hidden:], isCompatible)
	if paramsAgree && slices.EqualFunc(declared.Results, actual.Results, isCompatible) {
		return nil
	}
	return fmt.Errorf("the binary has %s", gobin.Signature{Params: actual.Params[hidden:], Results: actual.Results})
}

// operand returns the value that a name stands for, and whether it is a result.
func (in *scope) operand(name string) (_ gobin.Value, result bool, _ error) {
	from, i, _ := in.names.Find(name)
	values := in.frame.Params
	switch {
	case in.err != nil:
		return gobin.Value{}, false, in.err
	case from == profile.Result:
		values = in.frame.Results
	case from == profile.Arg:
		i += in.hidden
	case !in.method:
		return gobin.Value{}, false, errors.New("the function is not a method, so it has no receiver")
	}
	if i >= len(values) {
		return gobin.Value{}, false, errors.New("the function has no such argument or result")
	}
	return values[i], from == profile.Result, nil
}
