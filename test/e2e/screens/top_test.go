package screens

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

// A terminal is a shell with job control, in a tmux of its own.
type terminal struct {
	*testing.T
	socket string
}

func newTerminal(t *testing.T) terminal {
	term := terminal{t, filepath.Join(rig.TempDir(t), "tmux")}
	path := "PATH=" + filepath.Dir(rig.Bin("probe")) + ":/usr/bin:/bin"
	term.tmux("new-session", "-d", "-x", "80", "-y", "24", "env", "PS1=ready> ", path, "bash", "--norc", "--noediting")
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(term.tmux("capture-pane", "-p"))
		}
		term.tmux("kill-server")
	})
	term.press("modes=$(stty -g)", "Enter")
	return term
}

func (t terminal) tmux(args ...string) string {
	t.Helper()
	common := []string{"-u", "-f", "/dev/null", "-S", t.socket}
	out, err := exec.Command("tmux", append(common, args...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("tmux %v: %v\n%s", args, err, out)
	}
	return string(out)
}

func (t terminal) press(keys ...string) { t.tmux(append([]string{"send-keys"}, keys...)...) }

func (t terminal) await(pattern string) {
	t.Helper()
	wanted := regexp.MustCompile("(?s)" + pattern)
	rig.Until(t, "/"+pattern+"/", func() bool { return wanted.MatchString(t.tmux("capture-pane", "-p")) })
}

// awaitRestored waits for the shell's prompt. It checks the exit code, and that the screen,
// the cursor and the terminal's modes have been restored.
func (t terminal) awaitRestored(code int) {
	t.Helper()
	t.await(`ready>\s*$`)
	t.press(`code=$?; printf '\033c'; [ "$modes" = "$(stty -g)" ] && echo restored $code`)
	if state := t.tmux("display-message", "-p", "#{alternate_on} #{cursor_flag}"); state != "0 1\n" {
		t.Errorf("the other screen and the cursor are %s", state)
	}
	t.press("Enter")
	t.await(fmt.Sprint(`restored `, code, `\n`))
}

func TestTopLive(t *testing.T) {
	s := rig.YuniKorn(t, "--load", "mixed", "--nodes", "5000")
	term := newTerminal(t)
	s.Do("resume")
	term.press(fmt.Sprint("probe top --slow 5ms --stuck 1s --pid ", s.PID()), "Enter")
	const header = `^The scheduler is .*\nyunikorn pid .*cycles/s .*p99 .*tracing cost `
	term.await(header + `.*Application by time[^\n]*\n[^\n]*\n[^\n]* etl-7 .*\n> .*q quit\n$`)
	term.press("Enter")
	term.await(`^cycle \d+ .*slow because: .*\[root\]`)
	term.press("q", "w", "/", "etl-7-exec-25", "Enter")
	term.await(`Request waits +\d+ pending at [^\n]*\n[^\n]*\n> [^\n]* etl-7-exec-25 `)
	term.press("Enter")
	term.await(`^At [\d:]+ Request etl-7-exec-25 is .*Timeline`)
	term.press("q", "Escape")
	term.await(`w cycles`)
	term.press("w", "f")
	term.await(`^Where the time in cycles went.* running\n.*█`)
	term.press("q", "r")
	term.await(`Findings\n.*etl-7 takes.*Try: `)
	term.press("q", "?")
	term.await(`^Keys`)
	term.press("q", "Tab", "/", "batch", "Enter", "s", "p")
	term.await(`PAUSED.*Queue by calls[^\n]*\n[^\n]*\n[^\n]* root.batch [^\n]*\n\n.*slowest first`)
	term.tmux("resize-window", "-x", "150", "-y", "40")
	term.await(`^([^\n]*\n){39}filter: batch`)
	// The rows take the new width. The selected one may have a short verdict, such as a wait for a CPU.
	term.await(`\n[> ] +\d+  \d\d:[^\n]{100}`)
	term.press("p")
	s.Ask("slow-manager 60s")
	term.await(`! stuck for .*notifyRMNewAllocation`)

	term.press("C-z")
	term.awaitRestored(128 + int(syscall.SIGSTOP))
	term.press("fg", "Enter")
	term.await(`^The scheduler is .*\nyunikorn pid`)
	s.Kill()
	term.await(`ENDED`)
	term.press("q")
	term.awaitRestored(0)
}

func TestTopFromAFileWithoutColour(t *testing.T) {
	term := newTerminal(t)
	for _, end := range []string{"C-c", "SIGTERM"} {
		term.press(`NO_COLOR=1 sh -c 'printf "\033]2;%s\007" $$; exec probe top --from `+schema1+`'`, "Enter")
		term.await(`target 1 of 2.*etl-7`)
		term.press("t")
		term.await(`^kube-scheduler .*extended-2`)
		if screen := term.tmux("capture-pane", "-p", "-e"); strings.Contains(screen, "\x1b") {
			t.Errorf("it has colour: %q", screen)
		}
		if end == "SIGTERM" {
			pid, err := strconv.Atoi(strings.TrimSpace(term.tmux("display-message", "-p", "#{pane_title}")))
			rig.Must(t, err)
			rig.Must(t, syscall.Kill(pid, syscall.SIGTERM))
		} else {
			term.press(end)
		}
		term.awaitRestored(0)
	}
}
