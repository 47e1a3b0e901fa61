package export

import (
	"bufio"
	"bytes"
	"errors"
	"testing"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/cycletest"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// A recording is the results of one attachment.
type recording struct {
	header  *cycle.Header
	cycles  []*cycle.Cycle
	summary *cycle.Summary
}

// fataler is what both testing and rapid have.
type fataler interface{ Fatal(...any) }

// convert returns a recording in a format, and the notices.
func convert(t fataler, format string, r recording) (_ *bytes.Buffer, notices []diag.Notice) {
	var text bytes.Buffer
	out := bufio.NewWriter(&text)
	file := Named(format).Open(Destination{Out: out, Notify: func(n diag.Notice) { notices = append(notices, n) }})
	output := file.Attachment()
	errs := []error{output.Header(r.header)}
	for _, c := range r.cycles {
		errs = append(errs, output.Cycle(c))
	}
	if r.summary != nil {
		errs = append(errs, output.Summary(r.summary))
	}
	errs = append(errs, output.Flush(), file.Close(), out.Flush())
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
	return &text, notices
}

func yunikornHeader() *cycle.Header {
	return &cycle.Header{
		Profile: "yunikorn", Detail: cycle.TierNode,
		Levels: cycle.Levels{Request: "request", Node: "node"}, Vocabulary: profile.VocabularyOf("yunikorn"),
	}
}

func example() recording {
	return recording{header: yunikornHeader(), cycles: []*cycle.Cycle{cycletest.Example(), cycletest.Damaged()}}
}

func TestGoldenFormats(t *testing.T) {
	for _, format := range []string{"activities", "mantis"} {
		text, _ := convert(t, format, example())
		cycletest.Golden(t, format+".jsonl", text.String())
	}
}

func TestMantisSaysOnceThatItHoldsEstimates(t *testing.T) {
	r := example()
	r.cycles = append(r.cycles, cycletest.Example())
	if _, notices := convert(t, "mantis", r); len(notices) != 1 {
		t.Errorf("got the notices %v, want one", notices)
	}
}

// probe trace never closes its file, so a live format must have written everything by Flush.
func TestLiveFormatsWriteNothingAtTheEnd(t *testing.T) {
	for _, name := range LiveNames() {
		var text bytes.Buffer
		out := bufio.NewWriter(&text)
		file := Named(name).Open(Destination{Out: out, Notify: func(diag.Notice) {}})
		output := file.Attachment()
		err := errors.Join(output.Header(yunikornHeader()), output.Cycle(cycletest.Example()), output.Flush())
		flushed := text.Len()
		if err := errors.Join(err, file.Close(), out.Flush()); err != nil {
			t.Fatal(err)
		}
		if text.Len() != flushed {
			t.Errorf("%s wrote %d bytes at its end", name, text.Len()-flushed)
		}
	}
}
