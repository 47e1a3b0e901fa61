package profile

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

func TestVocabularyIsReadInAnyLetterCase(t *testing.T) {
	p, err := Parse("my.yaml", []byte(`
name: x
Terms: {root: job}
nottried: It waits its turn.
activities: {RERESERVED: [try], states: {held: RESERVED}}
spans: [{func: main.cycle, level: root, phase: try, outcomes: [{state: held}]}]
`))
	if err != nil {
		t.Fatal(err)
	}
	want := cycle.Vocabulary{
		Terms:      map[string]string{"root": "job"},
		NotTried:   "It waits its turn.",
		Activities: cycle.ActivityMapping{ReReserved: []string{"try"}, States: map[string]string{"held": "RESERVED"}},
	}
	if diff := cmp.Diff(want, p.Vocabulary); diff != "" {
		t.Errorf("the vocabulary differs (-want +got):\n%s", diff)
	}
}

func TestVocabularyOfABuiltinProfile(t *testing.T) {
	profiles, err := Builtin()
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range profiles {
		if len(p.Vocabulary.Terms) == 0 || p.Vocabulary.NotTried == "" {
			t.Errorf("%s lacks terms or notTried: %+v", p.Name, p.Vocabulary)
		}
		if diff := cmp.Diff(p.Vocabulary, VocabularyOf(p.Name)); diff != "" {
			t.Errorf("the vocabulary of %s differs (-want +got):\n%s", p.Name, diff)
		}
	}
}

func TestVocabularyOfAnotherProfileIsZero(t *testing.T) {
	if diff := cmp.Diff(cycle.Vocabulary{}, VocabularyOf("batch")); diff != "" {
		t.Errorf("the vocabulary differs (-want +got):\n%s", diff)
	}
}
