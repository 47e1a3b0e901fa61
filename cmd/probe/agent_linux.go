package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/schedprobe/schedprobe/internal/agent"
	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/api"
	"github.com/schedprobe/schedprobe/internal/attach"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/export"
)

type agentFlags struct {
	live                       liveFlags
	otlp                       export.Endpoint
	maxRate, queueMiB          int
	config, listen, format     string
	tokenFile, tlsCert, tlsKey string
	logFormat, logLevel        string
}

func newAgent(stderr *notices) *cobra.Command {
	f := agentFlags{maxRate: 10, queueMiB: export.DefaultQueueBytes >> 20, listen: "localhost:9464"}
	cmd := &cobra.Command{
		Use:   "agent [flags]",
		Short: "Run as a service, and follow every scheduler on this host",
		Long: `Run as a service: find the schedulers on this host, in containers too, and trace
each from its start to its end. Kept cycles go to an OTLP receiver, metrics to
that and to /metrics. The target flags narrow the choice.

Each flag can also be a variable, such as SCHEDPROBE_OTLP_ENDPOINT, or a key of
the --config file. A flag overrides a variable, and a variable the file.`,
		Example: `  sudo probe agent --otlp-endpoint http://localhost:4318
  sudo probe agent --name kube-scheduler --slow 200ms --format json
  sudo probe agent --config /etc/schedprobe/agent.yaml`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return wrongCall(cmd, "unexpected argument "+args[0]+": the agent starts no command, and waits for one that you start")
			}
			err := fromEnvironment(cmd.Flags())
			if err == nil && f.config != "" {
				err = fromFile(cmd.Flags(), f.config)
			}
			if err = cmp.Or(err, f.live.choose(cmd, args, 0)); err != nil {
				return err
			}
			if (f.tlsCert == "") != (f.tlsKey == "") {
				return wrongCall(cmd, "give both --tls-cert and --tls-key, or neither")
			}
			to, err := findEndpoints(cmd, f.otlp)
			if err != nil {
				return err
			}
			return failed(f.run(cmd.Context(), to, stderr))
		},
	}
	flags, shown := cmd.Flags(), func(v *value, initial string) *value { v.shown = initial; return v }
	flags.Var(word("FILE", &f.config), "config", "take flags from this YAML file")
	f.live.add(flags)
	addKeepFlags(flags, (*analyze.Rules)(&f.live.config.Keep))
	flags.Var(shown(positive(&f.maxRate), strconv.Itoa(f.maxRate)), "max-rate", "keep at most this many cycles a second of each scheduler")
	addOTLPFlags(flags, &f.otlp)
	flags.Var(shown(positive(&f.queueMiB), strconv.Itoa(f.queueMiB)), "otlp-queue", "MiB of cycles that may wait for the receiver")
	flags.Var(choice(&f.format, "none", "json"), "format", "what to print")
	flags.Var(shown(word("ADDRESS|off", &f.listen), f.listen), "listen", "serve metrics, health, the API and the report here")
	flags.Var(word("FILE", &f.tokenFile), "token-file", "ask for the token in this file on all routes but metrics and health")
	flags.Var(word("FILE", &f.tlsCert), "tls-cert", "serve HTTPS with this certificate")
	flags.Var(word("FILE", &f.tlsKey), "tls-key", "and this key")
	flags.Var(choice(&f.logFormat, "text", "json"), "log-format", "how to log to stderr")
	flags.Var(choice(&f.logLevel, "info", "debug", "warn", "error"), "log-level", "the least that is logged")
	return cmd
}

func (f *agentFlags) logger(stderr *notices) *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(f.logLevel)) // each choice is a level
	options := &slog.HandlerOptions{Level: level}
	if f.logFormat == "json" {
		return slog.New(slog.NewJSONHandler(stderr, options))
	}
	return slog.New(slog.NewTextHandler(stderr, options))
}

// lastMoment is how long after a signal the agent exits, whatever hangs. The kernel removes what probes are left.
const lastMoment = 4 * time.Second

func (f *agentFlags) run(ctx context.Context, to export.Endpoints, stderr *notices) error {
	ctx, _ = handleSignals(ctx)
	stderr.timeout = lastMoment / 8
	signal.Ignore(syscall.SIGTSTP) // it would stop a service with its probes in place
	log, memory, scraped := f.logger(stderr), &api.Memory{}, export.NewPrometheus()
	follower := &agent.Follower{Config: f.live.config, Log: log, Failed: func(pid int, path string, err error) {
		memory.Failed(pid, path, err)
		scraped.CountFailure()
	}}
	follower.Config.Sandbox = &attach.PlanSandbox{Command: sandboxCommand}
	printer := &sharedLines{stdout: results(), log: log}
	follower.Outputs = func() []cycle.Output {
		if f.format == "json" {
			return []cycle.Output{memory.Attachment(), printer.attachment()}
		}
		return []cycle.Output{memory.Attachment()}
	}
	if err := follower.Prepare(); err != nil {
		return err
	}
	telemetry, err := export.Start(export.Config{To: to, Scraped: scraped, QueueBytes: f.queueMiB << 20, Notify: agent.Logger(log)})
	if err != nil {
		return err
	}
	follower.Config.Telemetry, follower.Config.MaxRate, follower.Config.NotifyStuck = telemetry, float64(f.maxRate), true
	if !strings.EqualFold(f.listen, "off") {
		if err := f.serve(&api.Server{Memory: memory, Telemetry: telemetry, Surveyed: follower.LastScan, Log: log}); err != nil {
			return err
		}
	}
	log.Info("waiting for schedulers", "version", version())

	done := make(chan error, 1)
	go func() {
		err := follower.Run(ctx)
		_ = telemetry.Close() // a receiver that is down is no fault of the agent, and has been logged
		done <- err
	}()
	select {
	case err = <-done:
	case <-ctx.Done():
		telemetry.Hurry()
		select {
		case err = <-done:
		case <-time.After(lastMoment):
			log.Warn("an output, or the kernel, has not finished")
		}
	}
	d := telemetry.Delivery()
	log.Info("stopped", "delivered", d.Delivered, "dropped", d.Dropped, "rejectedSpans", d.RejectedSpans)
	return err
}

// minToken is too long to guess.
const minToken = 16

// serve does so until the process exits.
func (f *agentFlags) serve(s *api.Server) error {
	if f.tokenFile != "" {
		text, err := readSmall(f.tokenFile)
		if err == nil {
			text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
		}
		if s.Token = strings.TrimSpace(string(text)); err == nil && (len(s.Token) < minToken || strings.ContainsFunc(s.Token, func(r rune) bool { return r <= ' ' || r > '~' })) {
			err = fmt.Errorf("%s does not hold one word of at least %d ASCII characters", f.tokenFile, minToken)
		}
		if err != nil {
			return fmt.Errorf("read the token: %w\nmake one with: head -c 24 /dev/urandom | base64", err)
		}
	}
	if f.tlsCert != "" {
		certificate, err := tls.LoadX509KeyPair(f.tlsCert, f.tlsKey)
		if err != nil {
			return fmt.Errorf("read the certificate: %w\ngive --tls-cert and --tls-key a PEM file each", err)
		}
		s.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	}
	address, err := s.Start(f.listen)
	if err == nil {
		s.Log.Info("listening", "address", address.String())
	}
	return err
}
