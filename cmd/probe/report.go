package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/export"
	"github.com/schedprobe/schedprobe/internal/export/otlp"
	"github.com/schedprobe/schedprobe/internal/record"
)

type reportFlags struct {
	reader
	keep   analyze.Rules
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
		Long: `Summarise a recording: who consumes the scheduler, where its time goes, what it
refuses and why, and its slowest cycles. With --format, convert it instead. The
keep flags choose among its cycles. FILE may be compressed, or - for stdin.`,
		Example: `  probe report run.jsonl.zst
  probe report run.jsonl.zst --cycle 1803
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
		if f.number = &n; err != nil {
			return errors.New("give the number of a cycle")
		}
		return nil
	}}, "cycle", "show the tree of this cycle")
	addKeepFlags(flags, &f.keep)
	f.addTarget(flags)
	flags.Var(choice(&f.format, export.Names()...), "format", "what to print")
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

func sinkOf(open func() cycle.Output, end func() error) sink {
	return sink{func(*cycle.Header) (cycle.Output, error) { return open(), nil }, end}
}

func (f *reportFlags) report(path string) (err error) {
	stdout, found := results(), &finder{}
	sinks := []sink{f.converter(stdout)}
	if f.write.path != "" {
		// It is created only once there is something to write, so that a mistake replaces nothing.
		var file *record.File
		var lines *bufio.Writer
		defer func() {
			if file != nil {
				err = cmp.Or(err, file.Close())
			}
		}()
		sinks = append(sinks, sink{close: func() error { return nil }, open: func(*cycle.Header) (_ cycle.Output, err error) {
			if file == nil {
				file, err = record.Create(f.write.path, f.write.overwrite)
				lines = buffered(file, f.write.path)
			}
			return record.NewWriter(lines), err
		}})
	}
	if f.otlp.URL != nil {
		replay, err := f.replay()
		if err != nil {
			return err
		}
		sinks = append(sinks, replay)
	}
	var matchable bool
	var unmatchable error
	err = f.read(path, func(h *cycle.Header) (cycle.Output, error) {
		for _, m := range f.keep.Matches {
			if _, err := m.Needs(h.Kinds); err == nil || len(h.Kinds) == 0 {
				matchable = true
			} else {
				unmatchable = fmt.Errorf("--match: %w", err)
			}
		}
		all := []cycle.Output{found}
		for _, s := range sinks {
			output, err := s.open(h)
			if all = append(all, output); err != nil {
				return nil, err
			}
		}
		return analyze.NewFilter(f.keep, f.number, cycle.Join(all...)), nil
	})
	if err == nil && !matchable {
		err = unmatchable
	}
	if err == nil && f.number != nil && !found.any {
		return fmt.Errorf("find cycle %d: it is not among those that were kept\nwithout --cycle, the report lists the slowest that were", *f.number)
	}
	for i := 0; i < len(sinks) && err == nil; i++ {
		err = cmp.Or(sinks[i].close(), stdout.Flush())
	}
	return err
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
	return sinkOf(file.Attachment, file.Close)
}
