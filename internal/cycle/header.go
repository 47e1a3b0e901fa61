package cycle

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
	// Filter is set if a report has since chosen among the cycles. It holds that report's rules,
	// or none if the choice cannot be put as rules.
	Filter *Keep `json:"filter,omitempty"`
	// Kinds are the spans that are traced, the root first.
	Kinds  []Kind `json:"kinds,omitempty"`
	Levels Levels `json:"levels"`
	// HasAliases is set if requests go by their users' names, though the scheduler knows them by UIDs.
	// A UID that was asked for by a match stays.
	HasAliases bool `json:"hasAliases,omitempty"`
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
