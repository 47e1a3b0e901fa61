package attach

import (
	"os"
	"testing"

	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/profile"
	"github.com/schedprobe/schedprobe/internal/target"
)

// tryWith tries this test's executable, with a shell script as the child.
func tryWith(t *testing.T, s *PlanSandbox, script string) error {
	t.Helper()
	path, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	exe, err := target.OpenFile(path)
	if err != nil {
		t.Fatal(err)
	}
	defer exe.Close()
	s.Command = []string{"sh", "-c", script}
	return s.try(exe, &profile.Profile{}, plan.Options{})
}

func TestSandboxRemembersARefusalWithItsFix(t *testing.T) {
	var s PlanSandbox
	for _, script := range []string{`echo '{"Cause":"too big","Fix":"leave it"}'; exit 1`, "exit 0"} {
		err := tryWith(t, &s, script)
		if err == nil || err.Error() != "too big" || diag.FixOf(err) != "leave it" {
			t.Errorf("after %q: got %v, with the fix %q", script, err, diag.FixOf(err))
		}
	}
}

func TestSandboxTriesAgainAfterItsChildFailed(t *testing.T) {
	var s PlanSandbox
	if err := tryWith(t, &s, "exit 2"); err == nil {
		t.Error("a child that failed let the plan pass")
	}
	if err := tryWith(t, &s, "exit 0"); err != nil {
		t.Errorf("the second try: %v", err)
	}
}
