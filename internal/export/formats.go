// Package export holds the table of output formats, and the formats that are other
// systems' files. Its subpackages send telemetry over the network.
package export

import (
	"bufio"
	"slices"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/view"
)

// formats lists every value of --format for cycles. The flags, their help and their
// completion come from it, so a new format needs only its file and its row here.
var formats = []Format{
	{Name: "text", Writes: AtEnd, Open: openReport},
	{Name: "tree", Writes: PerCycle, ShowsStuck: true, Open: openTree},
	{Name: "json", Writes: PerCycle, ShowsStuck: true, Open: openJSON},
	{Name: "activities", Writes: PerCycle, Open: openActivities},
	{Name: "mantis", Writes: PerCycle, Open: openMantis},
	{Name: "none", Writes: Never, Open: openNone},
	{Name: "perfetto", Writes: WhileReading, Open: openPerfetto},
	{Name: "pprof", Writes: AtEnd, Binary: true, Open: openPprof},
	{Name: "pprof-stacks", Writes: AtEnd, Binary: true, Open: openStacks},
	{Name: "html", Writes: AtEnd, Open: openPage},
	{Name: "findings", Writes: AtEnd, Open: openFindings},
}

// A Format is one way to write a scheduler's cycles.
type Format struct {
	Name   string
	Writes WriteMode
	// Binary is set if it is not text, and so must not go to a terminal.
	Binary bool
	// ShowsStuck is set if it shows a cycle or a binding that has not ended while tracing goes on.
	ShowsStuck bool
	// Open begins a file in this format.
	Open func(Destination) File
}

// WriteMode says when a format writes.
type WriteMode uint8

// The write modes.
const (
	Never        WriteMode = iota
	PerCycle               // each cycle by itself, so that a reader can follow along
	WhileReading           // each cycle as it comes, into a file that is whole only at its end
	AtEnd                  // once it has been given everything
)

// IsLive reports whether the format can follow a running scheduler.
func (f Format) IsLive() bool { return f.Writes == Never || f.Writes == PerCycle }

// WritesEarly reports whether the format writes before it has been given everything.
func (f Format) WritesEarly() bool { return f.Writes == PerCycle || f.Writes == WhileReading }

// A Destination is where a format writes.
type Destination struct {
	// Out is shared by all attachments, so that none splits another's line.
	Out *bufio.Writer
	// Screen says how text may look there.
	Screen view.Screen
	// Notify tells the user what the format itself cannot say.
	Notify diag.Notify
}

// A File is the output of any number of attachments in one format.
type File interface {
	// Attachment returns the output for one more attachment.
	Attachment() cycle.Output
	// Close writes what is left. The caller must then flush the destination.
	Close() error
}

// Names returns the names of all formats. The first is the default for a recording.
func Names() []string { return namesOf(func(Format) bool { return true }) }

// LiveNames returns the names of the formats that can follow a running scheduler. The
// first is the default.
func LiveNames() []string { return namesOf(Format.IsLive) }

func namesOf(wanted func(Format) bool) (names []string) {
	for _, f := range formats {
		if wanted(f) {
			names = append(names, f.Name)
		}
	}
	return names
}

// Named returns the format with a name, which must be one of Names.
func Named(name string) Format {
	return formats[slices.IndexFunc(formats, func(f Format) bool { return f.Name == name })]
}

// A perCycleFile is a File whose attachments share nothing, and that has no end to write.
type perCycleFile func() cycle.Output

func (f perCycleFile) Attachment() cycle.Output { return f() }
func (perCycleFile) Close() error               { return nil }
