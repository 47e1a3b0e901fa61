package main

import (
	"cmp"
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/view"
)

type pendingFlags struct {
	reader
	live         liveFlags
	from, format string
}

func newPending(stderr *notices) *cobra.Command {
	f := pendingFlags{reader: reader{stderr: stderr}}
	cmd := &cobra.Command{
		Use:   "pending [--pid N | --name EXE | --from FILE] [flags]",
		Short: "List what waits in a scheduler now, and why",
		Long: `List the pods or requests that wait in a scheduler, grouped by reason, with the
longest wait first. They are read from the scheduler's memory, with no tracing.
So the answer comes at once, even for requests that were refused long ago.`,
		Example: `  sudo probe pending
  sudo probe pending --format json | jq -r 'select(.status == "gated") | .name'
  probe pending --from run.jsonl.zst`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.from != "" {
				if err := onlyFrom(cmd, args, "format"); err != nil {
					return err
				}
				return failed(f.recorded())
			}
			if len(args) > 0 {
				return wrongCall(cmd, "unexpected argument "+args[0]+": for one request, use probe why")
			}
			if err := f.live.chooseProcess(cmd); err != nil {
				return err
			}
			header, listing, err := f.live.list()
			if err != nil {
				return failed(err)
			}
			return failed(f.print(header, listing))
		},
	}
	flags := cmd.Flags()
	flags.Var(word("FILE", &f.from), "from", "list what waited at the end of a recording")
	f.addTarget(flags)
	f.live.addProcess(flags)
	flags.Var(choice(&f.format, "text", "json"), "format", "what to print")
	return cmd
}

// recorded prints the latest listing of each attachment that has one.
func (f *pendingFlags) recorded() error {
	var all []*analyze.Pending
	err := f.read(f.from, func(*cycle.Header) (cycle.Output, error) {
		all = append(all, &analyze.Pending{})
		return all[len(all)-1], nil
	})
	if err != nil {
		return err
	}
	all = slices.DeleteFunc(all, func(p *analyze.Pending) bool { return p.Latest == nil })
	if len(all) == 0 {
		return &diag.Error{
			Step: "read " + f.from, Cause: errors.New("it does not say what was pending"),
			Fix: "record again with this release of probe; a profile of your own needs the key state",
		}
	}
	for _, p := range all {
		if err := f.print(p.Of, p.Latest); err != nil {
			return err
		}
	}
	return nil
}

func (f *pendingFlags) print(h *cycle.Header, l *cycle.Listing) (err error) {
	stdout := results()
	if f.format == "text" {
		_, err = stdout.WriteString(screenOf(os.Stdout).Pending(h, l))
		return cmp.Or(err, stdout.Flush())
	}
	for _, note := range view.ListingNotes(l) {
		f.stderr.say(diag.Notice{Warning: true, Text: note})
	}
	return cmp.Or(view.WritePendingJSON(stdout, h, l), stdout.Flush())
}
