package cycle

import (
	"fmt"
	"strings"
)

// A Match selects the spans that have all of its tags; an empty tag is not
// compared. Info matches a part of the span's info, the others the whole.
type Match Tags

// ParseMatch reads a list such as level=app,name=etl-7. In info, a comma that no
// key=value follows is part of the value, as in info=any of 5,000 nodes.
func ParseMatch(text string) (Match, error) {
	var m Match
	tags := map[string]*string{"level": &m.Level, "phase": &m.Phase, "name": &m.Name, "state": &m.State, "info": &m.Info}
	var tag *string
	for part := range strings.SplitSeq(text, ",") {
		key, value, ok := strings.Cut(part, "=")
		if !ok && tag == &m.Info {
			m.Info += "," + part
			continue
		}
		key, value = strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(value)
		switch tag = tags[key]; {
		case !ok || value == "":
			return Match{}, fmt.Errorf("%q is not tag=value: write it like level=app,name=etl-7", part)
		case tag == nil:
			return Match{}, fmt.Errorf("%q is no tag: choose level, phase, name, state or info", key)
		case *tag != "":
			return Match{}, fmt.Errorf("a span has one %s: repeat --match to keep either", key)
		}
		*tag = value
	}
	return m, nil
}

// Selects reports whether a span with these tags and this name matches. The
// name comes as bytes so that asking allocates nothing; t.Name is not read.
func (m Match) Selects(t Tags, name []byte) bool {
	same := func(want, have string) bool { return want == "" || strings.EqualFold(want, have) }
	return (m.Name == "" || m.Name == string(name)) &&
		same(m.Level, t.Level) && same(m.Phase, t.Phase) && same(m.State, t.State) && strings.Contains(t.Info, m.Info)
}
