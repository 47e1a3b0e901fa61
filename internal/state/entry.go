package state

import (
	"bytes"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/plan"
)

// A rawEntry is an entry as one reading of it gave it. Its texts are the evaluator's, and may be garbage.
type rawEntry struct {
	Entry
	name, alias, reason, node []byte
	owners                    [][]byte
}

// status applies a list's rules. It returns the one that applies, or nil.
func (e *evaluator) status(l *plan.RequestList, now time.Time) (cycle.Status, *plan.Rule) {
	for i := range l.Rules {
		r := &l.Rules[i]
		if e.meets(r.When) && (r.Until == nil || e.time(r.Until).After(now)) {
			return r.Status, r
		}
	}
	return l.Status, nil
}

// readNames reads the names by which a request may be asked for.
func (e *evaluator) readNames(l *plan.RequestList, d *rawEntry) {
	d.name, _ = e.phrase(l.Name, maxName)
	d.alias = nil
	d.owners = d.owners[:0]
	for _, alias := range l.Alias {
		if text, whole := e.phrase(alias, maxName); whole {
			d.alias = text
			break
		}
	}
	for _, owner := range l.Owners {
		if text, _ := e.phrase(owner, maxName); len(text) > 0 {
			d.owners = append(d.owners, text)
		}
	}
	e.failed = e.failed || len(d.name) == 0
}

// maxAttempts is more than a request that is tried without a pause has in years.
const maxAttempts = 1 << 40

// readDetails reads the rest. The key is that of the request's place in a map, if it has one.
func (e *evaluator) readDetails(l *plan.RequestList, rule *plan.Rule, key []byte, d *rawEntry) {
	d.reason = nil
	if rule != nil {
		d.reason, _ = e.phrase(rule.Reason, maxReason)
	}
	d.node, _ = e.phrase(l.Node, maxName)
	d.Created, d.FirstQueued, d.Since = e.time(l.Created), e.time(l.FirstQueued), e.time(l.Since)
	d.Attempts.N, d.Attempts.Known = e.number(l.Attempts)
	d.Priority.N, d.Priority.Known = e.number(l.Priority)
	if d.Attempts.N < 0 || d.Attempts.N > maxAttempts || !e.hasKey(l, key) {
		e.failed = true
	}
}

func (e *evaluator) hasKey(l *plan.RequestList, key []byte) bool {
	if l.Key == nil {
		return true
	}
	// Neither may be cut, since they would be cut in different places.
	const maxKey = 4 * maxName
	want, _ := e.phrase(l.Key, maxKey)
	e.readLog.paused = false
	raw, isCut := e.textAt(key, maxKey)
	return isCut || bytes.Equal(want, raw) || bytes.Equal(want, cycle.AppendEscaped(nil, raw))
}

// sharedTexts holds one copy of each text that many requests have, such as a reason.
type sharedTexts map[string]string

func (shared sharedTexts) of(text []byte) string {
	kept, ok := shared[string(text)]
	if !ok {
		kept = string(text)
		shared[kept] = kept
	}
	return kept
}

// entry returns the raw entry with texts of its own.
func (d *rawEntry) entry(shared sharedTexts) *Entry {
	e := new(d.Entry)
	e.Name, e.Alias = string(d.name), string(d.alias)
	e.Reason, e.Node = shared.of(d.reason), shared.of(d.node)
	for _, owner := range d.owners {
		e.Owners = append(e.Owners, shared.of(owner))
	}
	return e
}
