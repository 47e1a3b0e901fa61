package main

import (
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/schedprobe/schedprobe/internal/agent"
	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/budget"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/export"
)

func addTargetFlags(flags *pflag.FlagSet, c *agent.Choice) {
	flags.Var(positive(&c.PID), "pid", "trace this process")
	flags.Var(word("EXE", &c.Name), "name", "trace the process whose executable has this base name")
	flags.Var(word("NAME|FILE", &c.Profile), "profile", "which functions mean what (default: detected)")
}

// chooseTarget takes what follows -- as the command, and checks that there is one target.
func chooseTarget(cmd *cobra.Command, args []string, c *agent.Choice) error {
	dash := cmd.ArgsLenAtDash()
	switch {
	case len(args) > 0 && dash != 0:
		return wrongCall(cmd, "unexpected argument "+args[0]+": give --pid N, --name EXE, or a command after --")
	case dash == 0 && len(args) == 0:
		return wrongCall(cmd, "no command follows --")
	case c.PID != 0 && c.Name != "", len(args) > 0 && (c.PID != 0 || c.Name != ""):
		return wrongCall(cmd, "give only one of --pid, --name and a command")
	}
	c.Command = args
	return nil
}

func addKeepFlags(flags *pflag.FlagSet, r *analyze.Rules) {
	flags.Var(duration(0, func(d time.Duration) { r.Slow = &d }), "slow", "keep the cycles that take longer than this")
	flags.Var(&value{kind: "TAG=VALUE,...", set: func(text string) error {
		m, err := cycle.ParseMatch(text)
		r.Matches = append(r.Matches, m)
		return err
	}}, "match", "keep the cycles in which one span has all these tags; repeatable")
	flags.Var(share(&r.Sample), "sample", "keep this share of all cycles, at random")
	flags.BoolVar(&r.All, "all", false, "keep every cycle")
}

// costFlags are the flags that decide what the scheduler pays.
type costFlags struct {
	detail, sites, attach string
}

func (f *costFlags) add(flags *pflag.FlagSet, c *agent.Config) {
	flags.Var(&value{"N%|off", c.Budget.String(), func(text string) (err error) {
		c.Budget, err = budget.ParseLimit(text)
		return err
	}}, "budget", "probe time, as a share of the time in cycles")
	flags.Var(choice(&f.detail, "node", "object", "cycle"), "detail", "the deepest tier of probes to use")
	flags.Var(choice(&f.sites, "auto", "plain"), "sites", "plain probes first instructions and returns, for comparison")
	flags.Var(choice(&f.attach, "auto", "perf"), "attach", "perf uses perf uprobes even where uprobe_multi works")
	flags.Var(kibibytes(&c.Tracer.RingBytes, 8192), "buffer", "size of the ring buffer")
}

func (f *costFlags) apply(c *agent.Config) error {
	c.Plan.Plain, c.Tracer.Perf = f.sites == "plain", f.attach == "perf"
	return c.Plan.Detail.UnmarshalText([]byte(f.detail))
}

func addOTLPFlags(flags *pflag.FlagSet, e *export.Endpoint) {
	flags.Var(&value{kind: "URL", set: func(text string) (err error) {
		e.URL, err = export.ParseEndpoint(text)
		return err
	}}, "otlp-endpoint", "also send traces and metrics to this OTLP receiver")
	flags.Var(&value{"http/protobuf|grpc", string(export.HTTP), func(text string) (err error) {
		e.Protocol, err = export.ParseProtocol(text)
		return err
	}}, "otlp-protocol", "how to send them")
}
