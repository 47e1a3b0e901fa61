package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/schedprobe/schedprobe/internal/agent"
	"github.com/schedprobe/schedprobe/internal/export"
	"github.com/schedprobe/schedprobe/internal/record"
)

type traceFlags struct {
	config        agent.Config
	cost          costFlags
	otlp          export.Endpoint
	format, write string
}

func newTrace(stderr *notices) *cobra.Command {
	var f traceFlags
	cmd := &cobra.Command{
		Use:   "trace [--pid N | --name EXE] [flags] [-- COMMAND...]",
		Short: "Print or export scheduling cycles as they end",
		Long: `Print or export scheduling cycles as they end.

With no target, probe traces the one scheduler on this host. With no keep flag
(--slow, --match, --sample, --all) it keeps the cycles over 50ms and the slowest
of every 5s. The closing table counts every cycle, kept or not.`,
		Example: `  sudo probe trace
  sudo probe trace --pid 4242 --slow 200ms --count 1
  sudo probe trace --match level=app,name=etl-7 --format json
  sudo probe trace --format none --otlp-endpoint http://localhost:4318`,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if err := cmp.Or(chooseTarget(cmd, args, &f.config.Choice), f.cost.apply(&f.config)); err != nil {
				return err
			}
			if f.config.OTLP, err = export.FindEndpoints(f.otlp); err != nil {
				return err
			}
			if f.otlp.Protocol != "" && !f.config.OTLP.Any() {
				return wrongCall(cmd, "--otlp-protocol needs --otlp-endpoint, or OTEL_EXPORTER_OTLP_ENDPOINT")
			}
			return failed(f.trace(cmd.Context(), stderr))
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	addTargetFlags(flags, &f.config.Choice)
	addKeepFlags(flags, &f.config.Keep)
	stuck := duration(1, func(d time.Duration) { f.config.Stuck = d })
	f.config.Stuck, stuck.shown = 5*time.Second, "5s"
	flags.Var(stuck, "stuck", "report a cycle that is still open, or the lack of any, after this long")
	f.cost.add(flags, &f.config)
	flags.Var(positive(&f.config.Count), "count", "stop after this many kept cycles")
	flags.Var(duration(1, func(d time.Duration) { f.config.Duration = d }), "duration", "stop after this long")
	flags.Var(choice(&f.format, formats...), "format", "what to print")
	flags.Var(word("FILE", &f.write), "write", "also record JSON Lines in this new file")
	addOTLPFlags(flags, &f.otlp)
	return cmd
}

func (f *traceFlags) trace(ctx context.Context, stderr *notices) (err error) {
	ctx, f.config.Suspend = handleSignals(ctx)
	f.config.Version, f.config.Notify = version(), stderr.say
	f.config.SayStuck = f.format != "tree" && f.format != "json"
	export.LogTo(stderr.say)
	attachment, err := agent.Open(f.config)
	if err != nil {
		return err
	}
	defer attachment.Close()

	outputs := printed(f.format, stderr)
	var file *os.File
	if f.write != "" {
		if file, err = record.Create(f.write); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, file.Close()) }()
		outputs = append(outputs, record.NewWriter(destination{file, f.write}))
	}
	summary, err := attachment.Run(ctx, outputs)
	switch {
	case summary == nil && file != nil:
		_ = os.Remove(f.write) // it is empty, and would stand in the way of the next try
	case summary != nil && !errors.Is(err, syscall.EPIPE):
		stderr.print(screenOf(os.Stderr).Summary(summary))
	}
	return err
}

// handleSignals returns a context that the first Ctrl-C ends, and the Ctrl-Zs. A
// second Ctrl-C kills probe, whose probes the kernel then removes.
func handleSignals(ctx context.Context) (context.Context, <-chan os.Signal) {
	stops := []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		stops = append(stops, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(ctx, stops...)
	context.AfterFunc(ctx, stop)
	// A closed pipe then gives an error, not death.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	// Writing to the terminal from the background must not stop probe while armed.
	signal.Ignore(syscall.SIGTTOU)
	suspend := make(chan os.Signal, 1)
	signal.Notify(suspend, syscall.SIGTSTP)
	return ctx, suspend
}
