package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/export"
	"github.com/schedprobe/schedprobe/internal/export/otlp"
	"github.com/schedprobe/schedprobe/internal/keep"
	"github.com/schedprobe/schedprobe/internal/record"
)

type reportFlags struct {
	reader
	keep   cycle.Keep
	number *uint64
	format string
	write  writeFlags
	otlp   otlp.Endpoint
}

func newReport(stderr *notices) *cobra.Command {
	f := reportFlags{reader: reader{stderr: stderr}}
	cmd := &cobra.Command{
		Use:   "report FILE [flags]",
		Short: "Summarise a recording, or convert it",
		Long: `Summarise a recording that probe trace --write has made. The report begins with
findings, each with its evidence and what to try. Tables of where the time went
follow. With --format, convert the recording instead, for example to a web page.

--slow, --match, --sample and --spread narrow it to some of the recorded cycles.
FILE may be compressed, or - for stdin.`,
		Example: `  probe report run.jsonl.zst
  probe report run.jsonl.zst --cycle 1803
  probe report run.jsonl.zst --format findings | jq .findings
  probe report run.jsonl.zst --format html > run.html
  probe report run.jsonl.zst --slow 1s --format none --otlp-endpoint http://localhost:4318`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.number != nil && !cmd.Flags().Changed("format") {
				f.format = "tree"
			}
			onScreen := term.IsTerminal(int(os.Stdout.Fd()))
			format := export.Named(f.format)
			f.busy = onScreen && format.WritesEarly()
			switch {
			case len(args) != 1:
				return wrongCall(cmd, "give one recording")
			case format.Binary && onScreen:
				return wrongCall(cmd, f.format+" is not text: send it to a file with > FILE")
			case f.otlp.URL == nil && f.otlp.Protocol != "":
				return wrongCall(cmd, "--otlp-protocol needs --otlp-endpoint")
			case sameFile(args[0], f.write.path):
				return wrongCall(cmd, "--write names the recording that is read")
			}
			return failed(f.report(args[0]))
		},
	}
	flags := cmd.Flags()
	flags.Var(&value{kind: "N", set: func(text string) error {
		n, err := strconv.ParseUint(text, 10, 64)
		if err != nil {
			return errors.New("give the number of a cycle")
		}
		f.number = &n
		return nil
	}}, "cycle", "show the tree of this cycle")
	addKeepFlags(flags, &f.keep)
	f.addTarget(flags)
	// The word in backquotes stands for the list in the help's first column, which that would widen.
	formats := export.Names()
	flags.Var(choice(&f.format, formats...), "format", "the `FORMAT` to print: "+strings.Join(formats, ", "))
	f.write.add(flags)
	addOTLPFlags(flags, &f.otlp)
	return cmd
}

func sameFile(a, b string) bool {
	x, errA := os.Stat(a)
	y, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(x, y)
}

// A sink makes an output for each attachment, and has something to do after the last.
type sink struct {
	open  func(*cycle.Header) (cycle.Output, error)
	close func() error
}

func (f *reportFlags) report(path string) (err error) {
	stdout := results()
	sinks := []sink{f.converter(stdout)}
	if f.write.path != "" {
		copied := &recordingCopy{flags: f.write}
		defer func() { err = cmp.Or(err, copied.close()) }()
		sinks = append(sinks, sink{open: copied.open, close: func() error { return nil }})
	}
	if f.otlp.URL != nil {
		replay, err := f.replay()
		if err != nil {
			return err
		}
		sinks = append(sinks, replay)
	}
	if err := f.readInto(path, sinks); err != nil {
		return err
	}
	for _, s := range sinks {
		if err := cmp.Or(s.close(), stdout.Flush()); err != nil {
			return err
		}
	}
	return nil
}

// readInto gives the chosen cycles to the sinks. It fails if the flags ask for what the recording cannot have.
func (f *reportFlags) readInto(path string, sinks []sink) error {
	var found finder
	var matches matchCheck
	err := f.read(path, func(h *cycle.Header) (cycle.Output, error) {
		matches.add(f.keep.Matches, h)
		all := []cycle.Output{&found}
		for _, s := range sinks {
			output, err := s.open(h)
			if err != nil {
				return nil, err
			}
			all = append(all, output)
		}
		return keep.NewFilter(f.keep, f.number, cycle.Join(all...)), nil
	})
	switch {
	case err != nil:
		return err
	case !matches.possible && matches.err != nil:
		return fmt.Errorf("--match: %w", matches.err)
	case f.number != nil && !found.any:
		return &diag.Error{
			Step: fmt.Sprint("find cycle ", *f.number), Cause: errors.New("the recording did not keep that cycle"),
			Fix: "leave out --cycle to list the slowest cycles that it kept",
		}
	default:
		return nil
	}
}

// A matchCheck finds out whether any --match can select a span of any attachment.
type matchCheck struct {
	possible bool
	// err says why one of them cannot.
	err error
}

func (c *matchCheck) add(matches []cycle.Match, h *cycle.Header) {
	for _, m := range matches {
		_, err := m.Needs(h.Kinds)
		c.possible = c.possible || err == nil || len(h.Kinds) == 0
		c.err = cmp.Or(err, c.err)
	}
}

// A recordingCopy is the file of --write. It is created only once there is something to
// write, so that a mistake replaces nothing.
type recordingCopy struct {
	flags writeFlags
	file  *record.File
	lines *bufio.Writer
}

func (c *recordingCopy) open(*cycle.Header) (cycle.Output, error) {
	if c.file == nil {
		file, err := record.Create(c.flags.path, c.flags.overwrite)
		if err != nil {
			return nil, err
		}
		c.file, c.lines = file, buffered(file, c.flags.path)
	}
	return record.NewWriter(c.lines), nil
}

func (c *recordingCopy) close() error {
	if c.file == nil {
		return nil
	}
	return c.file.Close()
}

// A finder notes whether it was given any cycle, ended or not.
type finder struct {
	cycle.Discard
	any bool
}

func (f *finder) Cycle(*cycle.Cycle) error {
	f.any = true
	return nil
}

func (f *finder) Stuck(*cycle.Stuck) error { return f.Cycle(nil) }

func (f *reportFlags) converter(stdout *bufio.Writer) sink {
	file := openFormat(f.format, stdout, f.stderr)
	open := func(*cycle.Header) (cycle.Output, error) { return file.Attachment(), nil }
	return sink{open: open, close: file.Close}
}
