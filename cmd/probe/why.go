package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/view"
)

type whyFlags struct {
	reader
	live         liveFlags
	duration     time.Duration
	from, format string
	// said is what was answered at once, or nil.
	said *analyze.Answer
	// extension is 0 if the user has chosen the duration.
	extension time.Duration
}

func newWhy(stderr *notices) *cobra.Command {
	f := whyFlags{reader: reader{stderr: stderr}}
	cmd := &cobra.Command{
		Use:   "why NAME [--pid N | --name EXE | --from FILE] [flags]",
		Short: "Say why a pod, a request or an application is waiting",
		Long: `Say why a pod or a request is waiting, and where its time has gone since it was
created. For an application or a queue, say whether it was tried, and why its
requests were refused. You may leave out a pod's namespace.

On a running scheduler, probe first answers from the scheduler's queues. It then
watches for new attempts, for --duration or until Ctrl-C.`,
		Example: `  sudo probe why etl-7
  sudo probe why default/web-0 --duration 5m
  probe why root.batch --from run.jsonl.zst`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || cmd.ArgsLenAtDash() == 0 || strings.TrimSpace(args[0]) == "" {
				return wrongCall(cmd, "give the name of an application, a queue, a request or a pod")
			}
			name := strings.TrimSpace(args[0])
			if f.from != "" {
				if err := onlyFrom(cmd, args[1:], "format"); err != nil {
					return err
				}
				return failed(f.recorded(name))
			}
			if err := f.live.choose(cmd, args, 1); err != nil {
				return err
			}
			if !cmd.Flags().Changed("duration") {
				f.extension = f.duration
			}
			return failed(f.watch(cmd.Context(), name))
		},
	}
	flags := cmd.Flags()
	flags.Var(word("FILE", &f.from), "from", "answer from a recording")
	f.addTarget(flags)
	f.live.add(flags)
	flags.Var(period(&f.duration, 10*time.Second), "duration", "watch for this long")
	flags.Var(choice(&f.format, "text", "json"), "format", "what to print")
	return cmd
}

// watch keeps every cycle that has the name. The match also makes the budget trace that
// name's nodes first, and keeps the name in the totals however many others there are.
func (f *whyFlags) watch(ctx context.Context, name string) error {
	why := analyze.NewWhy(name)
	why.FirstListing = f.answerAtOnce
	ctx, attachment, err := f.live.open(ctx, watch{
		keep: cycle.Keep{Matches: []cycle.Match{why.Match()}}, duration: f.duration, extension: f.extension,
		sayStuck: true, notify: f.stderr.say,
	})
	if err != nil {
		return err
	}
	defer attachment.Close()
	if _, err := attachment.Run(ctx, []cycle.Output{why}); err != nil {
		return err
	}
	return f.answer(why.Answer())
}

// answerAtOnce tells what the scheduler's memory holds of the name. JSON is one object, so
// there it only says that on stderr.
func (f *whyFlags) answerAtOnce(a *analyze.Answer) {
	if text := screenOf(os.Stdout).WhyAtOnce(a); text != "" && f.format == "text" {
		f.said = a
		_, _ = os.Stdout.WriteString(text) // If this fails, so does the last answer's write.
	} else {
		f.stderr.say(diag.Notice{Text: view.WhyInBrief(a)})
	}
	f.stderr.say(diag.Notice{Text: fmt.Sprintf("watching for %s; Ctrl-C ends that early", f.duration)})
}

// recorded answers for each attachment of a recording.
func (f *whyFlags) recorded(name string) error {
	var all []*analyze.Why
	err := f.read(f.from, func(*cycle.Header) (cycle.Output, error) {
		why := analyze.NewWhy(name)
		all = append(all, why)
		return why, nil
	})
	if err != nil {
		return err
	}
	for _, why := range all {
		a := why.Answer()
		if len(all) > 1 && f.format == "text" {
			// If this fails, so does the answer's write.
			_, _ = os.Stdout.WriteString("target " + cycle.Printable(a.Target) + ":\n")
		}
		if err := f.answer(a); err != nil {
			return err
		}
	}
	return nil
}

func (f *whyFlags) answer(a *analyze.Answer) error {
	return show(f.format, a, func(s view.Screen) string { return s.Why(a, f.said) })
}
