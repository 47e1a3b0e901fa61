package rig

import (
	"os"

	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// Plan returns the plan that probe would make for a scheduler's executable.
func Plan(t T, path string, opts plan.Options) *plan.Plan {
	t.Helper()
	exe, err := os.Open(path)
	Must(t, err)
	defer exe.Close()
	file, err := gobin.Open(exe)
	Must(t, err)
	profiles, err := profile.Builtin()
	Must(t, err)
	made, err := plan.Build(file, plan.Detect(file, profiles), opts)
	Must(t, err)
	return made
}
