// Package screens tests what people look at, in a real terminal and a real browser.
// It needs tmux and chromium.
package screens

import (
	"os"
	"testing"

	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

func TestMain(m *testing.M) { os.Exit(rig.Main([]rig.Build{rig.ProbeBuild, rig.YuniKornBuild}, m.Run)) }

var schema1 = rig.Source("cmd/probe/testdata/schema1.jsonl")
