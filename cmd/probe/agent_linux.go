package main

import (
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
	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/schedprobe/schedprobe/internal/agent"
	"github.com/schedprobe/schedprobe/internal/api"
	"github.com/schedprobe/schedprobe/internal/attach"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/export/otlp"
	"github.com/schedprobe/schedprobe/internal/export/prometheus"
)

type agentFlags struct {
	live                       liveFlags
	otlp                       otlp.Endpoint
	maxRate, queueMiB          int
	config, listen, format     string
	tokenFile, tlsCert, tlsKey string
	logFormat, logLevel        string
}

func newAgent(stderr *notices) *cobra.Command {
	f := agentFlags{maxRate: 10, queueMiB: otlp.DefaultQueueBytes >> 20, listen: "localhost:9464"}
	cmd := &cobra.Command{
		Use:   "agent [flags]",
		Short: "Run as a service, and follow every scheduler on this host",
		Long: `Run as a service: find the schedulers on this host, in containers too, and trace
each for as long as it runs. Metrics are served at /metrics. With an OTLP
receiver, metrics and slow cycles are sent there too. --pid, --name and
--container limit which schedulers are traced.

Each flag can also be set by an environment variable, such as
SCHEDPROBE_OTLP_ENDPOINT, or by a key in the --config file. A flag overrides a
variable, and a variable overrides the file.`,
		Example: `  sudo probe agent --otlp-endpoint http://localhost:4318
  sudo probe agent --name kube-scheduler --slow 200ms --format json
  sudo probe agent --config /etc/schedprobe/agent.yaml`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.complete(cmd, args); err != nil {
				return err
			}
			to, err := findEndpoints(cmd, f.otlp)
			if err != nil {
				return err
			}
			return failed(f.run(cmd.Context(), to, stderr))
		},
	}
	f.add(cmd.Flags())
	return cmd
}

func (f *agentFlags) add(flags *pflag.FlagSet) {
	flags.Var(word("FILE", &f.config), "config", "take flags from this YAML file")
	f.live.add(flags)
	addKeepFlags(flags, &f.live.config.Keep)
	flags.Var(positive(&f.maxRate).withDefault(strconv.Itoa(f.maxRate)), "max-rate",
		"keep at most this many cycles a second of each scheduler")
	addOTLPFlags(flags, &f.otlp)
	flags.Var(positive(&f.queueMiB).withDefault(strconv.Itoa(f.queueMiB)), "otlp-queue",
		"MiB of cycles that may wait for the receiver")
	flags.Var(choice(&f.format, "none", "json"), "format", "what to print")
	flags.Var(word("ADDRESS|off", &f.listen).withDefault(f.listen), "listen",
		"serve metrics, health, the API and the report here")
	flags.Var(word("FILE", &f.tokenFile), "token-file",
		"require the token in this file on all routes except metrics and health")
	flags.Var(word("FILE", &f.tlsCert), "tls-cert", "serve HTTPS with this certificate")
	flags.Var(word("FILE", &f.tlsKey), "tls-key", "the private key of that certificate")
	flags.Var(choice(&f.logFormat, "text", "json"), "log-format", "how to log to stderr")
	flags.Var(choice(&f.logLevel, "info", "debug", "warn", "error"), "log-level",
		"log messages of this level and above")
}

// complete adds the settings from the environment and the file, and checks them all.
func (f *agentFlags) complete(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return wrongCall(cmd, "unexpected argument "+args[0]+": the agent cannot start a scheduler; start it yourself")
	}
	if err := fromEnvironment(cmd.Flags()); err != nil {
		return err
	}
	if f.config != "" {
		if err := fromFile(cmd.Flags(), f.config); err != nil {
			return err
		}
	}
	if (f.tlsCert == "") != (f.tlsKey == "") {
		return wrongCall(cmd, "give both --tls-cert and --tls-key, or neither")
	}
	return f.live.choose(cmd, args, 0)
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

// exitTimeout is how long after a signal the agent exits, whatever hangs. The kernel
// removes the probes that are left.
const exitTimeout = 4 * time.Second

func (f *agentFlags) run(ctx context.Context, to otlp.Endpoints, stderr *notices) error {
	ctx, _ = handleSignals(ctx)
	signal.Ignore(syscall.SIGTSTP) // it would stop a service with its probes in place
	stderr.timeout = exitTimeout / 8
	log := f.logger(stderr)
	memory, metrics := &api.Store{}, prometheus.NewRegistry()

	follower := f.newFollower(log, memory, metrics)
	if err := follower.Prepare(); err != nil {
		return err
	}
	telemetry, err := otlp.Start(otlp.Config{
		To: to, Scraper: metrics, QueueBytes: f.queueMiB << 20, Notify: agent.Logger(log),
	})
	if err != nil {
		return err
	}
	metrics.AddDelivery(telemetry.Delivery)
	follower.Config.Telemetry = telemetry
	if !strings.EqualFold(f.listen, "off") {
		server := &api.Server{
			Store: memory, Telemetry: telemetry, Metrics: metrics.Handler(), LastScan: follower.LastScan, Log: log,
		}
		if err := f.serve(server); err != nil {
			return err
		}
	}
	log.Info("waiting for schedulers", "version", version())
	err = followUntilStopped(ctx, follower, telemetry)
	d := telemetry.Delivery()
	log.Info("stopped", "delivered", d.Delivered, "dropped", d.Dropped, "rejectedSpans", d.RejectedSpans)
	return err
}

func (f *agentFlags) newFollower(log *slog.Logger, memory *api.Store, metrics *prometheus.Registry) *agent.Service {
	config := f.live.config
	config.Sandbox = &attach.PlanSandbox{Command: sandboxCommand}
	config.MaxRate = float64(f.maxRate)
	config.NotifyStuck = true
	config.Recent = 5 * time.Minute // The rankings cover the last 5 to 10 minutes.
	printer := &sharedLines{stdout: results(), log: log}
	return &agent.Service{
		Config: config,
		Log:    log,
		Outputs: func() []cycle.Output {
			if f.format == "json" {
				return []cycle.Output{memory.Attachment(), printer.attachment()}
			}
			return []cycle.Output{memory.Attachment()}
		},
		Failed: func(pid int, path string, err error) {
			memory.Failed(pid, path, err)
			metrics.CountFailure()
		},
	}
}

// followUntilStopped runs the follower and then closes the telemetry. Once ctx has ended,
// it waits for them no longer than exitTimeout.
func followUntilStopped(ctx context.Context, follower *agent.Service, telemetry *otlp.Telemetry) error {
	done := make(chan error, 1)
	go func() {
		err := follower.Run(ctx)
		_ = telemetry.Close() // a receiver that is down is no fault of the agent, and has been logged
		done <- err
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	telemetry.BeginShutdown()
	select {
	case err := <-done:
		return err
	case <-time.After(exitTimeout):
		follower.Log.Warn("exiting before an output, or the removal of the probes, has finished")
		return nil
	}
}

// serve starts the server, which runs until the process exits.
func (f *agentFlags) serve(s *api.Server) error {
	if f.tokenFile != "" {
		token, err := readToken(f.tokenFile)
		if err != nil {
			const fix = "make one with: head -c 24 /dev/urandom | base64"
			return &diag.Error{Step: "read the token", Cause: err, Fix: fix}
		}
		s.Token = token
	}
	if f.tlsCert != "" {
		certificate, err := tls.LoadX509KeyPair(f.tlsCert, f.tlsKey)
		if err != nil {
			const fix = "give --tls-cert and --tls-key a PEM file each"
			return &diag.Error{Step: "read the certificate", Cause: err, Fix: fix}
		}
		s.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	}
	address, err := s.Start(f.listen)
	if err == nil {
		s.Log.Info("listening", "address", address.String())
	}
	return err
}

// minToken is too long to guess.
const minToken = 16

func readToken(path string) (string, error) {
	text, err := readSmall(path)
	if err != nil {
		return "", err
	}
	text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil {
		return "", err
	}
	token := strings.TrimSpace(string(text))
	isInvisible := func(r rune) bool { return r <= ' ' || r > '~' }
	if len(token) < minToken || strings.ContainsFunc(token, isInvisible) {
		return "", fmt.Errorf("%s does not hold one word of at least %d ASCII characters", path, minToken)
	}
	return token, nil
}
