package decode

import (
	"fmt"
	"testing"
)

func uid(n int) string { return fmt.Sprintf("00000000-0000-0000-0000-%012x", n) }

func TestRequestKeepsItsFirstName(t *testing.T) {
	a := newAliases()
	a.Keep(uid(3))
	a.Offer(uid(1), "ml/early")
	a.Of(uid(2))
	a.Offer(uid(2), "ml/late")
	a.Offer(uid(3), "ml/asked")
	for text, want := range map[string]string{uid(1): "ml/early", uid(2): uid(2), uid(3): uid(3), "node-1": "node-1"} {
		if got := a.Of(text); got != want {
			t.Errorf("%s is named %s, want %s", text, got, want)
		}
	}
}

func TestAliasesInUseOutlastAStreamOfOthers(t *testing.T) {
	a := newAliases()
	a.Offer(uid(0), "ml/old")
	for n := 1; n < 10*minCapacity; n++ {
		a.Offer(uid(n), "ml/passing")
		if n%(minCapacity/2) == 0 && a.Of(uid(0)) != "ml/old" {
			t.Fatalf("it was forgotten after %d others", n)
		}
	}
	if held := len(a.recent) + len(a.older); held > 2*minCapacity {
		t.Errorf("%d are held", held)
	}
}
