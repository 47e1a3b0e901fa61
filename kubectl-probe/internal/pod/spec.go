// Package pod describes, starts and deletes the pod in which probe runs.
package pod

import (
	"time"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// These are the names of things in the pod.
const (
	Container = "probe"
	Probe     = "/usr/bin/probe"
	// TetherDir holds the sockets that link the container's processes. probe's package tether has their protocol.
	TetherDir   = "/run/probe"
	ProfileFile = profileDir + "/profile.yaml"

	profileDir = "/etc/probe"
	tracefs    = "/sys/kernel/tracing"
)

// The label's value differs from the agent's, so that the agent's DaemonSet does not adopt the pod.
const nameLabel, appName = "app.kubernetes.io/name", "kubectl-probe"

// A Spec holds the parts of the pod that vary. None of it becomes part of a command.
type Spec struct {
	Namespace, Name, Node string
	Image                 string
	PullSecrets           []string
	Deadline              time.Duration
	// Attaches is set if probes will be placed. Reading the scheduler's memory needs less.
	Attaches bool
	SysAdmin bool
	// Profile is the text of ProfileFile. If it is empty, there is no such file.
	Profile  string
	NoColour bool
}

// Pod returns the pod. It needs no scheduler, and requests nothing, so that it fits a full node and evicts nobody.
func (s Spec) Pod() *core.Pod {
	labels := map[string]string{nameLabel: appName}
	pod := &core.Pod{
		TypeMeta:   meta.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: meta.ObjectMeta{Namespace: s.Namespace, Name: s.Name, Labels: labels},
		Spec: core.PodSpec{
			NodeName:                      s.Node,
			Tolerations:                   []core.Toleration{{Operator: core.TolerationOpExists}},
			HostPID:                       true,
			RestartPolicy:                 core.RestartPolicyNever,
			ActiveDeadlineSeconds:         new(int64(s.Deadline.Seconds())),
			TerminationGracePeriodSeconds: new(int64(15)),
			AutomountServiceAccountToken:  new(false),
			EnableServiceLinks:            new(false),
			Containers:                    []core.Container{s.container()},
		},
	}
	for _, secret := range s.PullSecrets {
		pod.Spec.ImagePullSecrets = append(pod.Spec.ImagePullSecrets, core.LocalObjectReference{Name: secret})
	}
	mount(pod, "tether", TetherDir, core.VolumeSource{EmptyDir: &core.EmptyDirVolumeSource{}})
	if s.Attaches {
		mount(pod, "tracefs", tracefs, core.VolumeSource{HostPath: &core.HostPathVolumeSource{Path: tracefs}})
	}
	if s.Profile != "" {
		pod.Annotations = map[string]string{"schedprobe/profile": s.Profile}
		annotation := &core.ObjectFieldSelector{FieldPath: "metadata.annotations['schedprobe/profile']"}
		files := []core.DownwardAPIVolumeFile{{Path: "profile.yaml", FieldRef: annotation}}
		mount(pod, "profile", profileDir, core.VolumeSource{DownwardAPI: &core.DownwardAPIVolumeSource{Items: files}})
	}
	return pod
}

func mount(pod *core.Pod, name, path string, source core.VolumeSource) {
	pod.Spec.Volumes = append(pod.Spec.Volumes, core.Volume{Name: name, VolumeSource: source})
	c := &pod.Spec.Containers[0]
	c.VolumeMounts = append(c.VolumeMounts, core.VolumeMount{Name: name, MountPath: path})
}

func (s Spec) container() core.Container {
	c := core.Container{
		Name: Container, Image: s.Image, Command: []string{Probe, "tether", "hold", TetherDir},
		TerminationMessagePolicy: core.TerminationMessageFallbackToLogsOnError,
		Resources: core.ResourceRequirements{
			Requests: core.ResourceList{core.ResourceMemory: resource.MustParse("0")},
			Limits:   core.ResourceList{core.ResourceMemory: resource.MustParse("640Mi")},
		},
		SecurityContext: &core.SecurityContext{
			RunAsUser:                new(int64(0)),
			ReadOnlyRootFilesystem:   new(true),
			AllowPrivilegeEscalation: new(false),
			Capabilities:             &core.Capabilities{Drop: []core.Capability{"ALL"}, Add: s.capabilities()},
			// Default profiles may refuse bpf, perf_event_open, or access to another container's process.
			SeccompProfile:  &core.SeccompProfile{Type: core.SeccompProfileTypeUnconfined},
			AppArmorProfile: &core.AppArmorProfile{Type: core.AppArmorProfileTypeUnconfined},
			SELinuxOptions:  &core.SELinuxOptions{Type: "spc_t"},
		},
	}
	if s.NoColour {
		c.Env = []core.EnvVar{{Name: "NO_COLOR", Value: "1"}}
	}
	return c
}

func (s Spec) capabilities() []core.Capability {
	all := []core.Capability{"SYS_PTRACE", "DAC_READ_SEARCH"}
	if s.Attaches {
		all = append(all, "BPF", "PERFMON", "SYS_NICE")
	}
	if s.SysAdmin {
		all = append(all, "SYS_ADMIN")
	}
	return all
}
