package api

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A query chooses among what is remembered.
type query struct {
	target string
	keep   cycle.Keep
	limit  int
}

const defaultLimit = 20

func parseQuery(raw string) (query, error) {
	q := query{limit: defaultLimit}
	values, err := url.ParseQuery(raw)
	if err != nil {
		return q, err
	}
	for key, all := range values {
		if err := q.set(key, all); err != nil {
			return q, err
		}
	}
	return q, nil
}

func (q *query) set(key string, values []string) error {
	switch key {
	case "target":
		q.target = values[0]
	case "limit":
		limit, err := strconv.Atoi(values[0])
		if err != nil || limit < 1 || limit > maxCycles {
			return fmt.Errorf("limit must be a whole number from 1 to %d", maxCycles)
		}
		q.limit = limit
	case "slow":
		slow, err := time.ParseDuration(values[0])
		if err != nil {
			return errors.New("slow must be a length of time with its unit, such as 50ms")
		}
		q.keep.Slow = &slow
	case "match":
		for _, text := range values {
			m, err := cycle.ParseMatch(text)
			if err != nil {
				return fmt.Errorf("match: %w", err)
			}
			q.keep.Matches = append(q.keep.Matches, m)
		}
	default:
		return fmt.Errorf("unknown parameter %q: choose target, limit, slow or match", key)
	}
	return nil
}

// chooses reports whether the query names an attachment by its id, its profile or its pid, or names none.
func (q *query) chooses(h *cycle.Header) bool {
	return slices.Contains([]string{"", h.Target, h.Profile, strconv.Itoa(h.Process.PID)}, q.target)
}
