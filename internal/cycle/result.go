package cycle

// A Result is how a call turned out, whatever words the scheduler has for that.
type Result uint8

// The results. The zero Result is that of a call of which nothing is known.
const (
	Succeeded Result = iota + 1
	// Failed means that the profile counts its state as a refusal.
	Failed
	// ResultUnknown means that it returned, and its outcome could not be read.
	ResultUnknown
	// NoReturn means that its return was not seen.
	NoReturn
)

var resultNames = [...]string{"", "success", "failure", "unknown", "unfinished"}

func (r Result) String() string { return resultNames[r] }

// MarshalText writes the result's name.
func (r Result) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reads a result's name. One of a later release reads as unknown.
func (r *Result) UnmarshalText(text []byte) error {
	*r = ResultUnknown
	for result, name := range resultNames {
		if name == string(text) {
			*r = Result(result)
		}
	}
	return nil
}

// Result returns how the span's calls turned out.
func (s *Span) Result() Result {
	switch {
	case s.Ended != "":
		return NoReturn
	case s.UnknownResult || s.State == Unreadable:
		return ResultUnknown
	case s.Failed:
		return Failed
	default:
		return Succeeded
	}
}
