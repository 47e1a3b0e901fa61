package export

import (
	"io"
	"slices"

	"github.com/google/pprof/profile"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
)

// A stacksFile is one pprof profile of the sampled stacks of all attachments.
// Each has its cause for its outermost frame.
type stacksFile struct {
	out         io.Writer
	notify      diag.Notify
	attachments []*stacksAttachment
	pprofBuilder
}

type stacksAttachment struct {
	cycle.Discard
	summary *cycle.Summary
}

func openStacks(to Destination) File {
	return &stacksFile{out: to.Out, notify: to.Notify, pprofBuilder: newPprofBuilder("stacks")}
}

func (f *stacksFile) Attachment() cycle.Output {
	a := &stacksAttachment{}
	f.attachments = append(f.attachments, a)
	return a
}

func (a *stacksAttachment) Summary(s *cycle.Summary) error {
	a.summary = s
	return nil
}

func (f *stacksFile) Close() error {
	p := &f.profile
	p.SampleType = []*profile.ValueType{{Type: "time", Unit: "nanoseconds"}}
	p.Comments = []string{"The times are estimates of wall time. They cover all cycles, not only the kept ones."}
	for _, a := range f.attachments {
		if a.summary != nil && a.summary.Samples != nil {
			p.DurationNanos += int64(a.summary.Elapsed)
			f.addCalls(a.summary.Samples.Tree(), nil)
		}
	}
	if len(p.Sample) == 0 {
		f.notify(diag.Notice{Warning: true, Text: "the recording has no sampled stacks, so the profile is empty"})
	}
	return p.Write(f.out)
}

func (f *stacksFile) addCalls(calls []*cycle.SampledCall, callers []*profile.Location) {
	for _, c := range calls {
		name := c.Function
		if c.Depth < 0 {
			name = "[" + string(c.Cause) + "]"
		}
		stack := slices.Concat([]*profile.Location{f.location(name)}, callers)
		if self := c.Self(); self > 0 {
			f.addSample(stack, int64(self))
		}
		f.addCalls(c.Callees, stack)
	}
}
