package main

import (
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/export/otlp"
)

func addKeepFlags(flags *pflag.FlagSet, r *cycle.Keep) {
	flags.Var(duration(0, func(d time.Duration) { r.Slow = &d }), "slow", "keep the cycles that take longer than this")
	flags.Var(&value{kind: "TAG=VALUE,...", set: func(text string) error {
		m, err := cycle.ParseMatch(text)
		r.Matches = append(r.Matches, m)
		return err
	}}, "match", "keep the cycles that have a span with these tags, such as name=etl-7; repeatable")
	flags.Var(share(&r.Sample), "sample", "keep this share of all cycles, at random")
	flags.BoolVar(&r.Spread, "spread", false, "keep a few cycles a second, quick and slow ones alike, as examples")
	flags.BoolVar(&r.All, "all", false, "keep every cycle")
	flags.Var(duration(0, func(d time.Duration) { r.SlowWait = &d }).withDefault(cycle.DefaultSlowWait.String()),
		"slow-wait", "keep the timeline of each request that waits longer than this")
}

func addOTLPFlags(flags *pflag.FlagSet, e *otlp.Endpoint) {
	flags.Var(&value{kind: "URL", set: func(text string) (err error) {
		e.URL, err = otlp.ParseEndpoint(text)
		return err
	}}, "otlp-endpoint", "also send traces and metrics to this OTLP receiver")
	flags.Var(&value{kind: "http/protobuf|grpc", shown: string(otlp.HTTP), set: func(text string) (err error) {
		e.Protocol, err = otlp.ParseProtocol(text)
		return err
	}}, "otlp-protocol", "the protocol of the OTLP receiver")
}

// findEndpoints completes the OTLP flags from the environment.
func findEndpoints(cmd *cobra.Command, flags otlp.Endpoint) (otlp.Endpoints, error) {
	to, err := otlp.FindEndpoints(flags)
	if err == nil && flags.Protocol != "" && !to.Any() {
		err = wrongCall(cmd, "--otlp-protocol needs --otlp-endpoint, or OTEL_EXPORTER_OTLP_ENDPOINT")
	}
	return to, err
}

// writeFlags ask for a recording.
type writeFlags struct {
	path      string
	overwrite bool
}

func (f *writeFlags) add(flags *pflag.FlagSet) {
	flags.Var(word("FILE", &f.path), "write",
		"also write a recording to this new file, compressed if its name ends in .zst or .gz")
	flags.BoolVar(&f.overwrite, "overwrite", false, "let --write replace a file")
}
