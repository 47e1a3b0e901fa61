package target

import (
	"strings"
	"testing"
)

func TestContainerIn(t *testing.T) {
	id, uid, hash := strings.Repeat("0123abcd", 8), "6f1c2d3e-0a1b-4c5d-8e9f-001122334455", strings.Repeat("ab", 16)
	for cgroups, want := range map[string][2]string{
		"0::/user.slice/user-0.slice/session-1.scope\n":                                                                    {},
		"0::/system.slice/docker-" + id + ".scope\n":                                                                       {id},
		"5:cpu:/kubepods/burstable/pod" + uid + "/" + id + "\n0::/\n":                                                      {id, uid},
		"0::/../../pod" + hash + "/" + id + "\n":                                                                           {id, hash},
		"0::/kubepods.slice/kubepods-pod" + strings.ReplaceAll(uid, "-", "_") + ".slice/crio-" + id + ".scope/container\n": {id, uid},
	} {
		if container, pod := containerIn(cgroups); [2]string{container, pod} != want {
			t.Errorf("%q gave %q and %q", cgroups, container, pod)
		}
	}
}
