package analyze

import (
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A BacklogTrend is the backlog over time, in order.
type BacklogTrend []cycle.Backlog

// maxBacklogPoints is more than a screen or a page has room for.
const maxBacklogPoints = 1024

// add takes the points of a summary. A trend that is full is first halved.
func (t *BacklogTrend) add(s *cycle.Summary) {
	if s.Load == nil {
		return
	}
	for _, point := range s.Load.Backlog {
		if len(*t) == maxBacklogPoints {
			*t = t.Within(maxBacklogPoints / 2)
		}
		*t = append(*t, point)
	}
}

// Within returns at most n points, which divide the time evenly. Each has the highest counts of its part.
func (t BacklogTrend) Within(n int) (fewer BacklogTrend) {
	if len(t) <= n {
		return t
	}
	start := t[0].Time.Time
	step := max(t[len(t)-1].Time.Sub(start), 0)/time.Duration(n) + 1
	slot := time.Duration(-1)
	for _, point := range t {
		pointSlot := min(max(point.Time.Sub(start)/step, 0), time.Duration(n-1))
		if pointSlot > slot {
			slot = pointSlot
			fewer = append(fewer, cycle.Backlog{Time: point.Time})
		}
		last := &fewer[len(fewer)-1]
		last.Requests = highest(last.Requests, point.Requests)
		last.Events = highest(last.Events, point.Events)
	}
	return fewer
}

// maxSeries is more statuses, and more channels, than a profile can have.
const maxSeries = 64

func highest[Key ~string](into, from map[Key]int64) map[Key]int64 {
	for key, n := range from {
		if into == nil {
			into = map[Key]int64{}
		}
		if len(into) < maxSeries {
			into[key] = max(into[key], n)
		}
	}
	return into
}
