package cycle

import "strconv"

// A Figure is a number together with how well it is known. The zero Figure is unknown.
type Figure struct {
	Kind  FigureKind `json:"kind"`
	Value float64    `json:"value"`
	// Low and High are the interval of an estimate, which holds the truth about 19 times in 20.
	Low  float64 `json:"low"`
	High float64 `json:"high"`
	// Gaps say why it is not exact.
	Gaps Gaps `json:"gaps"`
}

// A FigureKind says how the value of a Figure stands to the truth.
type FigureKind uint8

// The kinds of figure.
const (
	NotKnown FigureKind = iota
	Exact
	AtLeast
	AtMost
	Estimate
)

var figureKindNames = [...]string{"unknown", "exact", "atLeast", "atMost", "estimate"}

func (k FigureKind) String() string { return figureKindNames[k] }

// UnmarshalText reads a kind's name. A kind of a later release reads as unknown.
func (k *FigureKind) UnmarshalText(text []byte) error {
	*k = NotKnown
	for kind, name := range figureKindNames {
		if name == string(text) {
			*k = FigureKind(kind)
		}
	}
	return nil
}

// Seen returns a count of what was seen. It is exact if there were no gaps, and
// otherwise a lower bound.
func Seen[N int | int64 | uint64 | float64](n N, gaps Gaps) Figure {
	if gaps != 0 {
		return Figure{Kind: AtLeast, Value: float64(n), Gaps: gaps}
	}
	return Figure{Kind: Exact, Value: float64(n)}
}

// Known reports whether the figure says anything.
func (f Figure) Known() bool { return f.Kind != NotKnown }

// Least is the lowest value that the figure allows.
func (f Figure) Least() float64 {
	switch f.Kind {
	case Exact, AtLeast:
		return f.Value
	case Estimate:
		return f.Low
	default:
		return 0
	}
}

// Most is the highest value that the figure allows, if it sets a limit.
func (f Figure) Most() (_ float64, limited bool) {
	if f.Kind == Estimate {
		return f.High, true
	}
	return f.Value, f.Kind == Exact || f.Kind == AtMost
}

// MarshalJSON writes null for a value that is unknown, and an interval only for an estimate.
func (f Figure) MarshalJSON() ([]byte, error) {
	text := append(append(make([]byte, 0, 128), `{"kind":"`...), f.Kind.String()...)
	text = append(text, '"')
	number := func(key string, n float64) { text = strconv.AppendFloat(append(text, key...), n, 'f', -1, 64) }
	if f.Known() {
		number(`,"value":`, f.Value)
	} else {
		text = append(text, `,"value":null`...)
	}
	if f.Kind == Estimate {
		number(`,"low":`, f.Low)
		number(`,"high":`, f.High)
	}
	if f.Gaps == 0 {
		return append(text, '}'), nil
	}
	gaps, err := f.Gaps.MarshalJSON()
	text = append(append(text, `,"gaps":`...), gaps...)
	return append(text, '}'), err
}
