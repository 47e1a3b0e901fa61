package export

import (
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/record"
	"github.com/schedprobe/schedprobe/internal/view"
)

// This file connects probe's own formats, which record and view write, to the table.

func openNone(Destination) File {
	return perCycleFile(func() cycle.Output { return cycle.Discard{} })
}

func openTree(to Destination) File {
	return perCycleFile(func() cycle.Output { return view.NewTree(to.Out, to.Screen) })
}

func openJSON(to Destination) File {
	return perCycleFile(func() cycle.Output { return record.NewWriter(to.Out) })
}

// A reportFile has a report for each attachment, as text.
type reportFile struct {
	view.Reports
	to Destination
}

func openReport(to Destination) File { return &reportFile{to: to} }

func (f *reportFile) Close() error { return f.WriteText(f.to.Out, f.to.Screen) }

// A findingsFile has the same reports as one JSON object.
type findingsFile struct{ reportFile }

func openFindings(to Destination) File { return &findingsFile{reportFile{to: to}} }

func (f *findingsFile) Close() error { return f.WriteJSON(f.to.Out) }

// A pageFile is one HTML page for all attachments.
type pageFile struct {
	view.Page
	to Destination
}

func openPage(to Destination) File { return &pageFile{to: to} }

func (f *pageFile) Close() error { return f.Write(f.to.Out) }
