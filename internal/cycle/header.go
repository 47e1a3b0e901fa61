package cycle

import "time"

// Schema is the version of the JSON Lines format.
const Schema = 1

// A Header describes one attachment to one process.
type Header struct {
	Schema int `json:"schema"`
	// Target tells the lines of this attachment from those of any other.
	Target  string  `json:"-"`
	Start   Time    `json:"start"`
	Version string  `json:"version"`
	Process Process `json:"process"`
	Binary  Binary  `json:"binary"`
	Profile string  `json:"profile"`
	// Detail, Sites and Budget are the flags of those names.
	Detail Tier   `json:"detail"`
	Sites  string `json:"sites"`
	Budget string `json:"budget"`
	Keep   Keep   `json:"keep"`
	// Filter holds the rules by which a report has since chosen among the cycles; none, if they cannot say it.
	Filter *Keep `json:"filter,omitempty"`
	// Kinds are the spans that are traced, the root first.
	Kinds  []Kind `json:"kinds,omitempty"`
	Levels Levels `json:"levels"`
	// Vocabulary holds the scheduler's own words.
	Vocabulary Vocabulary `json:"vocabulary,omitzero"`
	// Warnings say what the profile names that this binary cannot give.
	Warnings []string `json:"warnings,omitempty"`
}

// Process identifies the scheduler's process.
type Process struct {
	PID  int    `json:"pid"`
	Name string `json:"name"`
	Host string `json:"host"`
	// Container is the id of the one that it runs in, and Pod the uid of that one's pod.
	Container string `json:"containerId,omitempty"`
	Pod       string `json:"podUid,omitempty"`
}

// Binary identifies the scheduler's executable.
type Binary struct {
	Path      string `json:"path"`
	GoVersion string `json:"goVersion"`
	Arch      string `json:"arch"`
}

// Keep holds the keep flags. A cycle is kept if any of them accepts it.
type Keep struct {
	Slow    *time.Duration `json:"slowNs,omitempty"`
	Matches []Match        `json:"matches,omitempty"`
	// Sample is the chance of keeping any cycle.
	Sample float64 `json:"sample,omitempty"`
	// Spread keeps a few cycles a second of each Class and detail.
	Spread bool `json:"spread,omitempty"`
	All    bool `json:"all,omitempty"`
}

// Levels are those whose spans are named after a request, and after a node.
type Levels struct {
	Request string `json:"request,omitempty"`
	Node    string `json:"node,omitempty"`
}
