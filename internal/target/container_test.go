package target

import (
	"strings"
	"testing"
)

func TestContainerIn(t *testing.T) {
	const uid = "6f1c2d3e-0a1b-4c5d-8e9f-001122334455"
	id := strings.Repeat("0123abcd", 8)
	hash := strings.Repeat("ab", 16)
	podSlice := "/kubepods.slice/kubepods-pod" + strings.ReplaceAll(uid, "-", "_") + ".slice"
	for _, c := range []struct{ cgroups, container, pod string }{
		{"0::/user.slice/user-0.slice/session-1.scope\n", "", ""},
		{"0::/system.slice/docker-" + id + ".scope\n", id, ""},
		{"5:cpu:/kubepods/burstable/pod" + uid + "/" + id + "\n0::/\n", id, uid},
		{"5:cpu:/docker/" + hash + hash + "/kubepods/pod" + uid + "/" + id + "\n", id, uid},
		{"0::/../../pod" + hash + "/" + id + "\n", id, hash},
		{"0::" + podSlice + "/crio-" + id + ".scope/container\n", id, uid},
	} {
		if container, pod := containerIn(c.cgroups); container != c.container || pod != c.pod {
			t.Errorf("%q gave %q and %q", c.cgroups, container, pod)
		}
	}
}
