package doctor

import "testing"

func TestOnlyAConfiningLabelGetsAWarning(t *testing.T) {
	for label, want := range map[string]Status{
		"": OK, "kernel": OK, "unconfined": OK, "probe (complain)": OK,
		"system_u:system_r:spc_t:s0":                            OK,
		"unconfined_u:unconfined_r:unconfined_t:s0-s0:c0.c1023": OK,
		"system_u:system_r:container_t:s0:c1,c2":                Warning,
		"cri-containerd.apparmor.d (enforce)":                   Warning,
	} {
		if got := checkLabel(label); got.Status != want {
			t.Errorf("%q: %+v", label, got)
		}
	}
}
