package cycle

import (
	"errors"
	"fmt"
	"strings"

	"github.com/schedprobe/schedprobe/internal/diag"
)

// A Match selects the spans that have all of its tags; an empty tag is not
// compared. Info matches a part of the span's info, and Name as IsNamed says.
type Match Tags

// ParseMatch reads a list such as level=app,name=etl-7. In info, a comma that no
// key=value follows is part of the value, as in info=any of 5,000 nodes.
func ParseMatch(text string) (Match, error) {
	var m Match
	tags := map[string]*string{
		"level": &m.Level, "phase": &m.Phase, "name": &m.Name, "state": &m.State, "info": &m.Info,
	}
	var tag *string
	for part := range strings.SplitSeq(Escaped(text), ",") {
		key, value, ok := strings.Cut(part, "=")
		if !ok && tag == &m.Info {
			m.Info += "," + part
			continue
		}
		key, value = strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(value)
		tag = tags[key]
		switch {
		case !ok || value == "":
			return Match{}, fmt.Errorf("%q is not tag=value: write it like level=app,name=etl-7", part)
		case tag == nil:
			return Match{}, fmt.Errorf("%q is not a tag: choose level, phase, name, state or info", key)
		case *tag != "":
			return Match{}, fmt.Errorf("%s is given twice: use one --match for each value", key)
		}
		*tag = value
	}
	return m, nil
}

// Selects reports whether a span with these tags matches.
func (m *Match) Selects(t *Tags) bool {
	if m.Name != "" && !IsNamed(t.Name, m.Name) {
		return false
	}
	return m.allows(t.Level, t.Phase) && same(m.State, t.State) && strings.Contains(t.Info, m.Info)
}

// SelectsPlacement reports whether the match asks only for a name, which a placement has.
// A request can be placed with no span of its own, and so can a node be used.
func (m *Match) SelectsPlacement(p *Placement) bool {
	return m.Name != "" && *m == Match{Name: m.Name} && (IsNamed(p.Request, m.Name) || p.Node == m.Name)
}

func (m *Match) allows(level, phase string) bool { return same(m.Level, level) && same(m.Phase, phase) }

func same(want, have string) bool { return want == "" || strings.EqualFold(want, have) }

// ErrNoSuchSpan is the cause of the error for a match that can select no span.
var ErrNoSuchSpan = errors.New("none of the traced spans has this level and phase")

// Needs returns the tier that must be armed for the match to see all that it
// might select. It fails if no kind of span has its level and phase.
func (m *Match) Needs(kinds []Kind) (Tier, error) {
	var titles []string
	needs, found := TierCycle, false
	for _, k := range kinds {
		titles = append(titles, Tags{Level: k.Level, Phase: k.Phase}.Title())
		if m.allows(k.Level, k.Phase) {
			needs, found = max(needs, k.Tier), true
		}
	}
	if !found {
		return 0, diag.WithFix(ErrNoSuchSpan, "choose a [level]phase from these: "+strings.Join(titles, " "))
	}
	// A span may take its state and its info from the spans below it.
	switch {
	case m.Info != "":
		return TierNode, nil
	case m.State != "":
		return max(needs, TierObject), nil
	default:
		return needs, nil
	}
}
