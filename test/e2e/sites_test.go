package e2e

import (
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/insn"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

// disassemble returns the text of each instruction, by GNU objdump.
func disassemble(t *testing.T, path string) map[insn.Addr]string {
	t.Helper()
	out, err := exec.Command("objdump", "--disassemble", "--no-show-raw-insn", path).Output()
	rig.Must(t, err)
	instructions := map[insn.Addr]string{}
	for line := range strings.Lines(string(out)) {
		address, text, _ := strings.Cut(strings.TrimSpace(line), ":\t")
		if at, err := strconv.ParseUint(address, 16, 64); err == nil {
			instructions[insn.Addr(at)] = text
		}
	}
	return instructions
}

var emulated = map[string]*regexp.Regexp{
	"amd64": regexp.MustCompile(`^(push +%rbp|nop|(j[a-z]+|call) +[0-9a-f]+ .*)$`),
	"arm64": regexp.MustCompile(`^(b|bl|b\.[a-z]+|cbn?z|tbn?z|ret)\b`),
}[runtime.GOARCH]

func TestSitesAreInstructionsByObjdump(t *testing.T) {
	for _, name := range []string{"yunikorn", "yunikorn-v3"} {
		instructions := disassemble(t, rig.Bin(name))
		for _, plain := range []bool{false, true} {
			made := rig.Plan(t, rig.Bin(name), plan.Options{Detail: cycle.TierNode, Plain: plain})
			stepped := 0
			for _, s := range made.Sites {
				if text, ok := instructions[s.Addr]; !ok || s.Emulated != emulated.MatchString(text) {
					t.Errorf("%s: the site at %#x, emulated %t, is %q", name, s.Addr, s.Emulated, text)
				}
				if !s.Emulated {
					stepped++
				}
			}
			t.Logf("%s, plain %t: %d sites, %d stepped", name, plain, len(made.Sites), stepped)
			if len(made.Warnings) > 0 || !plain && stepped > len(made.Sites)/10 {
				t.Errorf("%s: %d of %d sites are stepped; warnings: %q", name, stepped, len(made.Sites), made.Complaints())
			}
		}
	}
}
