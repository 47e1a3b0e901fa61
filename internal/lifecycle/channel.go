package lifecycle

import (
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/state"
)

const (
	// maxArrivals bounds the looks that a channel remembers. Past it every second one is forgotten.
	maxArrivals = 512
	// largeChannel is more events than a reader takes between two looks. The head of a
	// smaller channel may go round unnoticed.
	largeChannel = 1 << 16
)

// A channel tells how long its events wait, from its length and its head alone. Events leave
// in the order in which they came, so the oldest came before the first look at which more had
// come than have left by now.
type channel struct {
	cycle.EventChannel
	head int64
	// taken counts the events that have left its buffer since the first look.
	taken int64
	// arrivals are the looks at which events had come that are still there.
	arrivals []arrival
	readers  hotspots
}

type arrival struct {
	at time.Time
	// total counts the events that had come by then.
	total int64
}

// addChannels reports whether any is behind.
func (m *LoadMeter) addChannels(look *Look, length time.Duration) (behind bool) {
	for _, now := range look.Lengths.Channels {
		i := slices.IndexFunc(m.channels, func(c *channel) bool { return c.Name == now.Name })
		if i < 0 {
			i = len(m.channels)
			m.channels = append(m.channels, &channel{
				EventChannel: cycle.EventChannel{Name: now.Name, Carries: now.Carries}, head: now.Head,
			})
		}
		c := m.channels[i]
		c.add(now, look.Time)
		if c.Lag >= cycle.SlowEvent {
			behind = true
			c.readers.add(look.Readers[c.Name], length)
		}
	}
	return behind
}

func (c *channel) add(now state.Channel, at time.Time) {
	if now.Capacity < largeChannel && now.Head != c.head {
		c.arrivals = c.arrivals[:0]
	}
	c.taken += ((now.Head-c.head)%now.Capacity + now.Capacity) % now.Capacity
	c.head = now.Head
	c.arrivals = slices.DeleteFunc(c.arrivals, func(a arrival) bool { return a.total <= c.taken || now.Length == 0 })
	if len(c.arrivals) == maxArrivals {
		for i := range maxArrivals / 2 {
			c.arrivals[i] = c.arrivals[2*i]
		}
		c.arrivals = c.arrivals[:maxArrivals/2]
	}
	c.Length, c.Lag = now.Length, 0
	if now.Length > 0 {
		c.arrivals = append(c.arrivals, arrival{at, c.taken + now.Length})
		c.Lag = at.Sub(c.arrivals[0].at)
	}
	c.Peak, c.PeakLag = max(c.Peak, c.Length), max(c.PeakLag, c.Lag)
}

func (c *channel) result() cycle.EventChannel {
	result := c.EventChannel
	result.Reader = c.readers.commonest()
	return result
}
