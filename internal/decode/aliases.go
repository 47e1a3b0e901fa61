package decode

import (
	"strings"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// Aliases holds the names by which users know the requests that probes read as UIDs.
//
// A request keeps the first name under which it is reported, so that all its calls add up under
// one. If its alias is not known by then, that is its UID.
type Aliases struct {
	// Each use enters a UID in recent. When that is full it becomes older, and the rest is forgotten.
	recent, older map[string]string
	capacity      int
	// kept holds the UIDs that users have asked for, which are never replaced.
	kept map[string]bool
}

// minCapacity is for the requests that come and go between two listings.
const minCapacity = 10_000

func newAliases() *Aliases {
	return &Aliases{recent: map[string]string{}, capacity: minCapacity, kept: map[string]bool{}}
}

// Keep makes sure that a UID is never replaced by an alias.
func (a *Aliases) Keep(uid string) { a.kept[uid] = true }

// Expect makes room for so many waiting requests.
func (a *Aliases) Expect(waiting int) { a.capacity = minCapacity + 2*waiting }

// Offer gives a request an alias, unless it has a name already or that is empty. It returns the request's name.
func (a *Aliases) Offer(uid, alias string) string {
	if !cycle.IsUID(uid) || a.kept[uid] {
		return uid
	}
	if name, ok := a.recent[uid]; ok {
		return name
	}
	uid = strings.Clone(uid)
	name, ok := a.older[uid]
	switch {
	case ok:
	case alias != "":
		name = strings.Clone(alias)
	default:
		name = uid
	}
	if len(a.recent) >= a.capacity {
		a.older, a.recent = a.recent, map[string]string{}
	}
	a.recent[uid] = name
	return name
}

// Of returns the name of a request.
func (a *Aliases) Of(uid string) string { return a.Offer(uid, "") }
