package lifecycle

import (
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// longestPause bounds the time between two reports of overdue bindings.
const longestPause = time.Hour

// open returns the latest look at the bindings, or nil.
func (m *LoadMeter) open() *cycle.OpenBindings {
	if m.bindings == nil {
		return nil
	}
	return &m.bindings.Open
}

func (m *LoadMeter) addBindings(seen *BindingsLook, now time.Time) {
	if m.bindings == nil {
		m.bindings = &cycle.BindingTotals{Slow: map[cycle.BindingCause]cycle.SlowBindings{}}
	}
	totals := m.bindings
	totals.Open = openBindings(seen, now)
	totals.MostInFlight = max(totals.MostInFlight, int(seen.InFlight.Value))
	for cause, slow := range totals.Open.Slow {
		worst := totals.Slow[cause]
		if slow.Age > worst.Age {
			worst.Oldest, worst.Age, worst.Stack = slow.Oldest, slow.Age, slow.Stack
		}
		worst.Count = max(worst.Count, slow.Count)
		worst.Time += time.Duration(slow.Count) * min(seen.SincePrevious, slow.Age)
		totals.Slow[cause] = worst
	}
}

func openBindings(seen *BindingsLook, now time.Time) cycle.OpenBindings {
	open := cycle.OpenBindings{Time: cycle.Time{Time: now}, InFlight: seen.InFlight}
	if len(seen.Open) == 0 {
		return open
	}
	oldest := &seen.Open[0]
	open.Oldest, open.Cause = oldest.Request, oldest.Cause
	open.Age = max(now.Sub(oldest.Since), 0)
	if open.Age < cycle.SlowBinding {
		return open
	}
	open.Slow = map[cycle.BindingCause]cycle.SlowBindings{open.Cause: {Stack: seen.Stack}}
	for _, b := range seen.Open {
		age := now.Sub(b.Since)
		if age < cycle.SlowBinding {
			break
		}
		slow := open.Slow[b.Cause]
		if slow.Count == 0 {
			slow.Oldest, slow.Age = b.Request, age
		}
		slow.Count++
		open.Slow[b.Cause] = slow
	}
	return open
}

// Overdue returns the open bindings if the oldest is older than a limit, at growing intervals, and else nil.
func (m *LoadMeter) Overdue(limit time.Duration) *cycle.OpenBindings {
	open := m.open()
	switch {
	case open == nil || open.Age < min(limit, cycle.SlowBinding):
		m.pause = 0
		return nil
	case open.Age < limit || open.Time.Before(m.nextOverdue):
		return nil
	}
	m.pause = min(max(2*m.pause, limit, time.Second), longestPause)
	m.nextOverdue = open.Time.Add(m.pause)
	return new(*open)
}
