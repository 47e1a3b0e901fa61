package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/export"
	"github.com/schedprobe/schedprobe/internal/export/otlp"
	"github.com/schedprobe/schedprobe/internal/record"
)

type traceFlags struct {
	live   liveFlags
	watch  watch
	write  writeFlags
	otlp   otlp.Endpoint
	format string
}

func newTrace(stderr *notices) *cobra.Command {
	var f traceFlags
	cmd := &cobra.Command{
		Use:   "trace [--pid N | --name EXE] [flags] [-- COMMAND...]",
		Short: "Print or export scheduling cycles as they end",
		Long: `Print or export scheduling cycles as they end.

probe finds the scheduler by itself, if this host runs only one. It keeps only
some cycles to print, record or export: by default the slowest of every 5s, and
those over 50ms (500ms for Volcano, or what the profile says). Choose others with
--slow, --match, --sample, --spread or --all. The summary at the end covers all
cycles, kept or not, and says if the budget could not pay for counting them all.`,
		Example: `  sudo probe trace
  sudo probe trace --pid 4242 --slow 200ms --count 1
  sudo probe trace --match level=app,name=etl-7 --format json
  sudo probe trace --duration 1m --write run.jsonl.zst
  sudo probe trace --format none --otlp-endpoint http://localhost:4318`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.live.choose(cmd, args, 0); err != nil {
				return err
			}
			to, err := findEndpoints(cmd, f.otlp)
			if err != nil {
				return err
			}
			return failed(f.trace(cmd.Context(), to, stderr))
		},
	}
	flags := cmd.Flags()
	f.live.add(flags)
	addKeepFlags(flags, &f.watch.keep)
	flags.Var(positive(&f.live.config.Count), "count", "stop after this many kept cycles")
	flags.Var(period(&f.watch.duration, 0), "duration", "stop after this long")
	flags.Var(choice(&f.format, export.LiveNames()...), "format", "what to print")
	f.write.add(flags)
	addOTLPFlags(flags, &f.otlp)
	return cmd
}

func (f *traceFlags) trace(ctx context.Context, to otlp.Endpoints, stderr *notices) (err error) {
	f.watch.notify = stderr.say
	f.watch.sayStuck = !export.Named(f.format).ShowsStuck
	if to.Any() {
		c := &f.live.config
		c.Telemetry, err = otlp.Start(otlp.Config{To: to, Notify: stderr.say})
		if err != nil {
			return err
		}
		defer func() { err = cmp.Or(err, c.Telemetry.Close()) }()
	}
	ctx, attachment, err := f.live.open(ctx, f.watch)
	if err != nil {
		return err
	}
	defer attachment.Close()

	var outputs []cycle.Output
	if export.Named(f.format).Writes != export.Never {
		// A live format has no end to write, so its file needs no Close.
		outputs = append(outputs, openFormat(f.format, results(), stderr).Attachment())
	}
	if f.write.path != "" {
		var file *record.File
		file, err = f.createRecording()
		if err != nil {
			return err
		}
		defer func() { err = cmp.Or(err, file.Close()) }()
		outputs = append(outputs, record.NewWriter(buffered(file, f.write.path)))
	}
	summary, err := attachment.Run(ctx, outputs)
	if summary != nil && !errors.Is(err, syscall.EPIPE) {
		stderr.print(screenOf(os.Stderr).Summary(summary))
	}
	return err
}

// createRecording makes the file of --write, which in the plugin's pod is on the plugin's machine.
func (f *traceFlags) createRecording() (*record.File, error) {
	if toPlugin := f.live.toPlugin; toPlugin != nil {
		return record.Stream(toPlugin, f.write.path)
	}
	return record.Create(f.write.path, f.write.overwrite)
}
