package inspect

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schedprobe/schedprobe/internal/diag"
)

func TestMatching(t *testing.T) {
	names := []string{"main.fit", "main.fits", "main.(*App).Try"}
	for pattern, want := range map[string][]string{
		"main.fit":  {"main.fit"},
		"main.fit*": {"main.fit", "main.fits"},
		"app).try":  {"main.(*App).Try"},
	} {
		got, err := matching("function", pattern, names)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v; the names differ (-want +got):\n%s", pattern, err, diff)
		}
	}
}

func TestFailedSearchHasAFix(t *testing.T) {
	for _, test := range []struct {
		pattern   string
		names     []string
		text, fix string
	}{
		{"main.fti", []string{"main.fit"}, `no type matches "main.fti"`, "did you mean main.fit?"},
		{"x", []string{"main.fit"}, `no type matches "x"`, "give a part of its name; a * stands for any text"},
		{
			"*", make([]string, maxFound+1),
			`2001 types match "*", and the limit is 2000`, "give more of the name, such as its package",
		},
	} {
		_, err := matching("type", test.pattern, test.names)
		if err == nil || err.Error() != test.text {
			t.Errorf("%s: the error is %v, want %s", test.pattern, err, test.text)
		}
		if fix := diag.FixOf(err); fix != test.fix {
			t.Errorf("%s: the fix is %q, want %q", test.pattern, fix, test.fix)
		}
	}
}
