package diag

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestWrappedErrorKeepsItsCauseAndTheNearestFix(t *testing.T) {
	inner := WithFix(fs.ErrPermission, "use sudo")
	err := fmt.Errorf("trace pid 7: %w", &Error{Step: "open it", Cause: inner, Fix: "see --help"})
	want := Notice{Warning: true, Text: "trace pid 7: open it: permission denied", Fix: "use sudo"}
	if diff := cmp.Diff(want, Warning(err)); diff != "" {
		t.Error(diff)
	}
	if !errors.Is(err, fs.ErrPermission) {
		t.Error("the cause is hidden")
	}
}

func TestPlainErrorHasNoFix(t *testing.T) {
	if fix := FixOf(errors.New("one\ntwo")); fix != "" {
		t.Errorf("the fix is %q", fix)
	}
}
