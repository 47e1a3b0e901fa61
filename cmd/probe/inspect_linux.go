package main

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/inspect"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/profile"
	"github.com/schedprobe/schedprobe/internal/target"
)

type inspectFlags struct {
	pid                                      int
	profile, functions, types, sites, format string
}

func newInspect() *cobra.Command {
	var f inspectFlags
	cmd := &cobra.Command{
		Use:   "inspect BINARY | --pid N [flags]",
		Short: "Show where probes would go, without attaching",
		Long: `Show what probe would trace in a binary: the profile that fits it, where each
probe would go and what it would read, and what cannot be traced. Nothing is
attached, and a file needs no root. --functions and --type search the binary,
which helps when you write a profile.`,
		Example: `  probe inspect ./kube-scheduler
  probe inspect ./my-scheduler --functions 'main.*'
  probe inspect ./my-scheduler --type main.Job
  probe inspect ./my-scheduler --profile my.yaml --format json`,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args)+countSet(f.pid != 0) != 1:
				return wrongCall(cmd, "give either one binary or --pid")
			case countSet(f.profile != "", f.functions != "", f.types != "") > 1:
				return wrongCall(cmd, "give only one of --profile, --functions and --type")
			}
			return failed(f.inspect(args))
		},
	}
	flags := cmd.Flags()
	flags.Var(positive(&f.pid), "pid", "inspect the executable of this process")
	flags.Var(word("NAME|FILE", &f.profile), "profile", profileUsage)
	flags.Var(word("PATTERN", &f.functions), "functions", "list the functions that match; * stands for any text")
	flags.Var(word("NAME", &f.types), "type", "list the fields of the types that match")
	flags.Var(choice(&f.sites, "auto", "plain"), "sites", sitesUsage)
	flags.Var(choice(&f.format, "text", "json"), "format", "what to print")
	return cmd
}

func (f *inspectFlags) inspect(args []string) error {
	profiles, err := profile.Choose(f.profile)
	if err != nil {
		return err
	}
	exe, err := f.open(args)
	if err != nil {
		return err
	}
	defer exe.Close()
	var answer fmt.Stringer
	withinPlanningCap(func() { answer, err = f.answer(exe, profiles) })
	if err != nil {
		return fmt.Errorf("inspect %s: %w", exe.Path, err)
	}
	stdout := destination{os.Stdout, "the results"}
	if f.format == "text" {
		_, err = io.WriteString(stdout, answer.String())
		return err
	}
	encoder := cycle.NewEncoder(stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(answer)
}

func (f *inspectFlags) open(args []string) (target.Executable, error) {
	if len(args) > 0 {
		return target.OpenFile(args[0])
	}
	return target.OpenExecutable(f.pid)
}

func (f *inspectFlags) answer(exe target.Executable, profiles []*profile.Profile) (fmt.Stringer, error) {
	file, err := gobin.Open(exe)
	switch {
	case err != nil:
		return nil, err
	case f.functions != "":
		return inspect.FindFunctions(file, f.functions)
	case f.types != "":
		return inspect.FindTypes(file, f.types)
	}
	p := profiles[0]
	if f.profile == "" {
		p = plan.Detect(file, profiles)
		if p == nil {
			return inspect.Describe(exe.Path, file, nil), nil
		}
	}
	made, err := plan.Build(file, p, plan.Options{Detail: cycle.TierNode, Plain: f.sites == "plain"})
	if err != nil {
		return nil, err
	}
	return inspect.Describe(exe.Path, file, made), nil
}
