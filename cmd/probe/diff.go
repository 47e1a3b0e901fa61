package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/view"
)

type diffFlags struct {
	reader
	factor float64
	format string
}

func newDiff(stderr *notices) *cobra.Command {
	f := diffFlags{reader: reader{stderr: stderr}, factor: analyze.DefaultFactor}
	cmd := &cobra.Command{
		Use:   "diff BEFORE AFTER [flags]",
		Short: "Say what changed from one recording to another",
		Long: `Say what changed from one recording to another: which step or name now has more
calls or slower calls. Make both recordings with the same flags.`,
		Example: `  probe diff before.jsonl.zst after.jsonl.zst
  probe diff before.jsonl.zst after.jsonl.zst --factor 1.2 --format json`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 2 {
				return wrongCall(cmd, "give two recordings")
			}
			return failed(f.diff(args[0], args[1]))
		},
	}
	flags := cmd.Flags()
	flags.Var(&value{"N", fmt.Sprint(f.factor), func(text string) (err error) {
		f.factor, err = strconv.ParseFloat(text, 64)
		inRange := f.factor > 1 && f.factor <= 1000
		if err != nil || !inRange {
			return errors.New("give a number above 1 and up to 1000, such as 1.2")
		}
		return nil
	}}, "factor", "report only changes by at least this factor; lower it on quiet hosts")
	f.addTarget(flags)
	flags.Var(choice(&f.format, "text", "json"), "format", "what to print")
	return cmd
}

func (f *diffFlags) diff(before, after string) error {
	a, err := f.longest(before)
	if err != nil {
		return err
	}
	b, err := f.longest(after)
	if err != nil {
		return err
	}
	d := analyze.Compare(a, b, f.factor)
	return show(f.format, d, func(s view.Screen) string { return s.Diff(a, b, d) })
}

// longest assesses the attachment of a recording that has the most cycles.
func (f *diffFlags) longest(path string) (*analyze.Assessment, error) {
	var reports []*analyze.Report
	err := f.read(path, func(*cycle.Header) (cycle.Output, error) {
		report := &analyze.Report{}
		reports = append(reports, report)
		return report, nil
	})
	if err != nil {
		return nil, err
	}
	var all []*analyze.Assessment
	for _, report := range reports {
		if a := report.Assess(); a.Comparable() {
			all = append(all, a)
		}
	}
	if len(all) == 0 {
		return nil, &diag.Error{
			Step: "compare " + path, Cause: errors.New("no cycle was counted in it"),
			Fix: "record while the scheduler works, and end with Ctrl-C or --duration",
		}
	}
	longest := slices.MaxFunc(all, func(a, b *analyze.Assessment) int {
		return cmp.Compare(a.Summary.Cycles, b.Summary.Cycles)
	})
	if len(all) > 1 {
		const format = "%s has %d traces of schedulers; comparing %s, which has the most cycles"
		text := fmt.Sprintf(format, path, len(all), longest.Header.Target)
		f.stderr.say(diag.Notice{Text: text, Fix: "to compare another, give --target"})
	}
	return longest, nil
}
