package main

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/schedprobe/schedprobe/internal/privilege"
	"github.com/schedprobe/schedprobe/internal/tether"
	"github.com/schedprobe/schedprobe/internal/tracer"
)

// newTether returns the commands that the kubectl plugin runs in its pod.
func newTether() *cobra.Command {
	cmd := &cobra.Command{Use: "tether", Hidden: true}
	cmd.AddCommand(&cobra.Command{
		Use: "hold DIR", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGTERM)
			defer stop()
			return failed(tether.Hold(ctx, args[0]))
		},
	}, &cobra.Command{
		Use: "relay DIR", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			return failed(tether.Relay(args[0], os.Stdin, os.Stdout))
		},
	}, &cobra.Command{
		Use: "lacks", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) (err error) {
			if lacksAdmin() {
				_, err = os.Stdout.WriteString(privilege.Admin.Name + "\n")
			}
			return failed(err)
		},
	})
	return cmd
}

// lacksAdmin reports whether this kernel refuses something for want of CAP_SYS_ADMIN.
func lacksAdmin() bool {
	if privilege.Admin.Held() {
		return false
	}
	features, err := tracer.DetectFeatures(tracer.Options{RingBytes: 1 << 16})
	return features.SlowDetach != nil || errors.Is(errors.Join(err, features.Unsampled), fs.ErrPermission)
}

// addTetherFlag adds the flag by which the plugin ties a command to itself.
func addTetherFlag(flags *pflag.FlagSet, toPlugin *io.WriteCloser) {
	interrupt := func() { _ = syscall.Kill(os.Getpid(), syscall.SIGINT) } // A process may always signal itself.
	flags.Var(&value{kind: "DIR", set: func(dir string) error {
		hold, err := tether.Join(dir, interrupt)
		*toPlugin = keptOpen{hold}
		return err
	}}, "tether", "end with the kubectl plugin, and send it the recording")
	flags.Lookup("tether").Hidden = true
}

// A keptOpen is a file that only the end of the process closes.
type keptOpen struct{ io.Writer }

func (keptOpen) Close() error { return nil }
