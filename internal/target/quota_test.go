package target

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

func TestCPUCgroupOfEitherVersion(t *testing.T) {
	for text, want := range map[string][2]string{
		"0::/kubepods/a:b\n":                            {"", "/kubepods/a:b"},
		"6:cpuset:/x\n4:cpu,cpuacct:/pod\n0::/hybrid\n": {"cpu", "/pod"},
		"0::/hybrid\n4:cpuacct,cpu:/pod\n":              {"cpu", "/pod"},
		"6:cpuset:/x\n":                                 {},
	} {
		if controller, group := cpuCgroup(text); [2]string{controller, group} != want {
			t.Errorf("%q gave %q and %q", text, controller, group)
		}
	}
}

func TestQuotaOfEitherVersion(t *testing.T) {
	const counts = "nr_periods 9\nnr_throttled 4\n"
	half := Quota{Cores: 0.5, Periods: 9, ThrottledPeriods: 4, Throttled: 2 * time.Millisecond}
	for _, c := range []struct {
		limit, stat string
		want        Quota
	}{
		{"50000 100000\n", "usage_usec 77\n" + counts + "throttled_usec 2000\n", half},
		{"50000\n100000\n", counts + "throttled_time 2000000\n", half},
		{"max 100000\n", counts, Quota{}},
		{"-1\n100000\n", counts, Quota{}},
		{"", "", Quota{}},
	} {
		if got, ok := parseQuota(c.limit, c.stat); got != c.want || ok != (c.want != Quota{}) {
			t.Errorf("%q gave %+v and %v", c.limit, got, ok)
		}
	}
}

// Opening the pipe for reading would block for good.
func TestOnlyFilesOfACgroupAreRead(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "cpu.max"), []byte("1 2\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Mkfifo(filepath.Join(dir, "cpu.stat"), 0o600); err != nil {
		t.Fatal(err)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	if text := readCgroupFile(root, "cpu.max") + readCgroupFile(root, "cpu.stat"); text != "" {
		t.Errorf("it has read %q", text)
	}
}
