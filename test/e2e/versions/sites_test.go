package versions

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/insn"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

// emulatedInstruction matches objdump's text for the instructions that the kernel emulates under a uprobe.
var emulatedInstruction = map[string]*regexp.Regexp{
	"amd64": regexp.MustCompile(`^(push +%r[a-z0-9]+|nop|(j[a-z]+|call) +(0x)?[0-9a-f]+( .*)?)$`),
	"arm64": regexp.MustCompile(`^(b|bl|b\.[a-z]+|cbn?z|tbn?z|ret)\b`),
}[runtime.GOARCH]

// disassemble returns the sorted addresses of all instructions that GNU objdump finds, and of the emulated ones.
func disassemble(t *testing.T, path string) (all, emulated []insn.Addr) {
	t.Helper()
	cmd := exec.Command("objdump", "--disassemble", "--section=.text", "--no-show-raw-insn", path)
	out, err := cmd.StdoutPipe()
	rig.Must(t, err)
	rig.Must(t, cmd.Start())
	for lines := bufio.NewScanner(out); lines.Scan(); {
		address, text, _ := strings.Cut(strings.TrimSpace(lines.Text()), ":\t")
		if at, err := strconv.ParseUint(address, 16, 64); err == nil {
			all = append(all, insn.Addr(at))
			if emulatedInstruction.MatchString(text) {
				emulated = append(emulated, insn.Addr(at))
			}
		}
	}
	rig.Must(t, cmd.Wait())
	return all, emulated
}

func TestEverySiteIsAnInstructionByObjdump(t *testing.T) {
	if *plane == "" {
		t.Skip("run make test-versions")
	}
	paths := []string{rig.Bin("yunikorn-v3"), rig.Bin("yunikorn"), filepath.Join(*plane, "bin", "kube-scheduler")}
	for _, path := range paths[:rig.Effort(1, len(paths))] {
		t.Run(filepath.Base(path), func(t *testing.T) {
			all, emulated := disassemble(t, path)
			check := func(at insn.Addr, isEmulated bool) {
				_, found := slices.BinarySearch(all, at)
				if !found {
					t.Fatalf("at %#x, objdump finds no instruction", at)
				}
				_, foundEmulated := slices.BinarySearch(emulated, at)
				if isEmulated && !foundEmulated {
					t.Fatalf("at %#x, objdump finds an instruction that is not emulated", at)
				}
			}
			checkEveryFunction(t, path, check)
			for _, plain := range []bool{false, true} {
				made := rig.Plan(t, path, plan.Options{Detail: cycle.TierNode, Plain: plain})
				stepped := 0
				for _, s := range made.Sites {
					check(s.Addr, s.Emulated)
					if !s.Emulated {
						stepped++
					}
					if s.Ends && !s.Emulated && !plain && made.Profile.Name == "kube-scheduler" {
						t.Errorf("every cycle would pay for the stepped exit at %#x", s.Addr)
					}
				}
				tuned := !plain && made.Profile.Name == "yunikorn"
				tooManyStepped := tuned && stepped > len(made.Sites)/10
				if len(made.Warnings) > 0 || tooManyStepped {
					t.Errorf("%d of %d sites are stepped; warnings: %q", stepped, len(made.Sites), made.WarningTexts())
				}
			}
		})
	}
}

func checkEveryFunction(t *testing.T, path string, check func(insn.Addr, bool)) {
	exe, err := os.Open(path)
	rig.Must(t, err)
	defer exe.Close()
	file, err := gobin.Open(exe)
	rig.Must(t, err)
	funcs := file.Funcs(func(string) bool { return true })
	sites, refused := 0, 0
	for _, fn := range funcs {
		code, err := file.Code(fn)
		if err != nil {
			refused++
			continue
		}
		for _, site := range rig.Candidates(code) {
			check(site.Addr, site.Emulated)
			sites++
		}
	}
	t.Logf("%d sites in %d functions; %d more functions are refused", sites, len(funcs)-refused, refused)
	if refused > len(funcs)/100 {
		t.Error("that is too many")
	}
}
