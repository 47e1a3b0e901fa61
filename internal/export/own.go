package export

import (
	"github.com/schedprobe/schedprobe/internal/analyze"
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

// A reportFile has a report for each attachment.
type reportFile struct {
	reports []*analyze.Report
	write   func(*analyze.Report) error
}

func openReport(to Destination) File {
	return &reportFile{write: func(r *analyze.Report) error {
		_, err := to.Out.WriteString(to.Screen.Report(r))
		return err
	}}
}

func (f *reportFile) Attachment() cycle.Output {
	r := &analyze.Report{}
	f.reports = append(f.reports, r)
	return r
}

func (f *reportFile) Close() error {
	for _, r := range f.reports {
		if err := f.write(r); err != nil {
			return err
		}
	}
	return nil
}

// A pageFile is one HTML page for all attachments.
type pageFile struct {
	view.Page
	to Destination
}

func openPage(to Destination) File { return &pageFile{to: to} }

func (f *pageFile) Close() error { return f.Write(f.to.Out) }
