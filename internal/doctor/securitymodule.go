package doctor

import (
	"os"
	"slices"
	"strings"
)

// checkSecurityModule reads this process's label, which unlike SELinux's own files can be seen in any container.
func checkSecurityModule() Check {
	label, _ := os.ReadFile("/proc/self/attr/current") // It cannot be read if no module gives labels.
	return checkLabel(strings.Trim(string(label), "\x00\n"))
}

// unconfinedTypes are the SELinux types that the usual policies allow to use BPF, and to read any process.
var unconfinedTypes = []string{"spc_t", "unconfined_t", "unconfined_service_t", "kernel_t"}

// checkLabel takes an SELinux context, which is user:role:type:level, or an AppArmor profile with its mode.
func checkLabel(label string) Check {
	const name = "SELinux, AppArmor"
	if profile, isEnforced := strings.CutSuffix(label, " (enforce)"); isEnforced {
		return warned(name, "probe runs under the AppArmor profile "+profile+", which may hide other processes",
			"in a pod, set appArmorProfile.type to Unconfined")
	}
	context := strings.Split(label, ":")
	if len(context) >= 3 && !slices.Contains(unconfinedTypes, context[2]) {
		return warned(name,
			"probe has the SELinux type "+context[2]+", which if enforced may forbid BPF and hide other processes",
			"in a pod, set seLinuxOptions.type to spc_t")
	}
	return passed(name, "neither confines probe")
}
