package main

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// probeFlags describes the flags that are passed on to probe, which checks their values.
// A flag with no kind takes no value.
var probeFlags = map[string]struct{ kind, usage string }{
	"duration":      {"TIME", "watch for this long"},
	"count":         {"N", "stop after this many kept cycles"},
	"format":        {"FORMAT", "the output format, such as json"},
	"otlp-endpoint": {"URL", "also send traces and metrics to this OTLP receiver, which the pod must be able to reach"},
	"otlp-protocol": {"http/protobuf|grpc", "the protocol for --otlp-endpoint"},
	"slow":          {"TIME", "keep and explain the cycles that take longer than this"},
	"match":         {"TAG=VALUE,...", "keep the cycles that have a span with these tags; repeatable"},
	"sample":        {"SHARE", "keep this share of all cycles, at random"},
	"spread":        {"", "keep a few cycles a second, quick and slow ones alike, as examples"},
	"all":           {"", "keep every cycle"},
	"slow-wait":     {"TIME", "keep the timeline of each request that waits longer than this"},
	"budget":        {"N%|off", "the most that tracing may cost, as a share of the time in cycles"},
	"detail":        {"node|object|cycle", "trace down to node checks, to requests (object), or only whole cycles"},
	"attach":        {"auto|tracefs|perf", "how to attach the probes"},
	"buffer":        {"KIB", "size of the ring buffer"},
	"stuck":         {"TIME", "report when a cycle has run for this long, or when no cycle has begun for this long"},
	"pid":           {"N", "the scheduler's process id on its node"},
	"name":          {"EXE", "the file name of the scheduler's executable"},
}

// passedFlags holds the flags that were given, in order. Each is one argument, --NAME=VALUE, so no
// value can be taken for another flag.
type passedFlags []string

func (p *passedFlags) add(flags *pflag.FlagSet, names []string) {
	for _, name := range names {
		described := probeFlags[name]
		flag := flags.VarPF(&passedValue{to: p, name: name, kind: described.kind}, name, "", described.usage)
		if described.kind == "" {
			flag.NoOptDefVal = "true"
		}
	}
}

// last returns the latest value of a flag, or "".
func (p passedFlags) last(name string) string {
	for _, arg := range slices.Backward(p) {
		if value, ok := strings.CutPrefix(arg, "--"+name+"="); ok {
			return value
		}
	}
	return ""
}

type passedValue struct {
	to         *passedFlags
	name, kind string
}

func (v *passedValue) String() string { return "" }

func (v *passedValue) Type() string {
	if v.kind == "" {
		return "bool"
	}
	return v.kind
}

func (v *passedValue) Set(text string) error {
	*v.to = append(*v.to, "--"+v.name+"="+text)
	return nil
}
