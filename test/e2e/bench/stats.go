package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// An estimate is a figure and its 95% confidence interval.
type estimate struct{ value, low, high float64 }

// bootstrap computes a figure of the samples, and estimates its confidence interval by resampling them.
func bootstrap[S any](samples []S, figure func([]S) float64) estimate {
	const draws = 2000
	random := rand.New(rand.NewPCG(1, 1))
	drawn := make([]S, len(samples))
	figures := make([]float64, draws)
	for i := range figures {
		for j := range drawn {
			drawn[j] = samples[random.IntN(len(samples))]
		}
		figures[i] = figure(drawn)
	}
	slices.Sort(figures)
	return estimate{figure(samples), figures[draws/40], figures[draws-1-draws/40]}
}

func mean(samples []float64) (sum float64) {
	for _, s := range samples {
		sum += s
	}
	return sum / float64(len(samples))
}

// studentMean estimates a mean from a few samples, for which bootstrap gives too narrow an interval.
func studentMean(samples []float64) estimate {
	n, centre := float64(len(samples)), mean(samples)
	var squares float64
	for _, s := range samples {
		squares += (s - centre) * (s - centre)
	}
	// This is within 1% of the 97.5th percentile of Student's t, from two degrees of freedom on.
	freedom := n - 1
	t := 1.96 + (2.37+(2.8+3.6/freedom)/freedom)/freedom
	margin := t * math.Sqrt(squares/freedom/n)
	return estimate{centre, centre - margin, centre + margin}
}

func geometricMean(a, b float64) float64 { return math.Sqrt(a * b) }

func (e estimate) times(factor float64) estimate {
	return estimate{e.value * factor, e.low * factor, e.high * factor}
}

func exactly(value float64) estimate { return estimate{value, value, value} }

// in formats the estimate in a unit, after multiplying it by scale. For example, in(" ms", 1000) formats seconds.
func (e estimate) in(unit string, scale float64) string {
	text := fmt.Sprintf("%.2f%s", e.value*scale, unit)
	if e.low != e.high {
		text += fmt.Sprintf(" (%.2f to %.2f)", e.low*scale, e.high*scale)
	}
	return text
}

// A verdict says whether an estimate meets a target. The values are ordered from worst to best.
type verdict int

const (
	missed verdict = iota
	likelyMissed
	likelyMet
	met
)

func (v verdict) String() string { return [...]string{"MISSED", "MISSED?", "met?", "met"}[v] }

// atMost compares the estimate with an upper limit. The verdict is certain
// only if the whole interval lies on one side of the limit.
func (e estimate) atMost(limit float64) verdict {
	switch {
	case e.high <= limit:
		return met
	case e.value <= limit:
		return likelyMet
	case e.low <= limit:
		return likelyMissed
	default:
		return missed
	}
}

func (e estimate) atLeast(limit float64) verdict {
	return estimate{-e.value, -e.high, -e.low}.atMost(-limit)
}

func (e estimate) within(share float64) verdict { return min(e.atLeast(1-share), e.atMost(1+share)) }
