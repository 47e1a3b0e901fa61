package main

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"testing"

	tea "charm.land/bubbletea/v2"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/export"
	"github.com/schedprobe/schedprobe/internal/record"
	"github.com/schedprobe/schedprobe/internal/view"
)

// FuzzRecording wants whatever can be read to be shown in every way.
func FuzzRecording(f *testing.F) {
	small, err := os.ReadFile("../../internal/record/testdata/schema1.jsonl")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(small)
	const root = `"root":{"level":"a","name":"etl-7","count":1,"durationNs":9,"children":[]}`
	const stack = `{"cause":"io","timeNs":9,"function":"f","frames":[{"function":"f"}],"wokenBy":{"frames":[]}}`
	f.Add([]byte(`{"type":"stuck",` + root + `,"stack":` + stack + "}\n" + `{"type":"async",` + root + "}\n" +
		`{"type":"cycle","durationNs":9,"verdict":"v","causes":{"io":9},"hotspots":[{}],` +
		`"stacks":[` + stack + `],` + root + "}\n" +
		`{"type":"summary","cycles":1,"operations":[{}],"lengths":[{"timeNs":9}]}`))
	const consumer = `{"name":"etl-7","share":{"kind":"exact","value":1},"reason":"r","latest":{"refusals":[{}]}}`
	f.Add([]byte(`{"type":"summary","cycles":1,"final":true,"traced":{"cycle":1},"operations":[{}],"slow":{},` +
		`"breakdown":{"rankings":[{"scope":"cycle","consumers":[` + consumer + `]}],` +
		`"kinds":[{}],"reasons":[{}],"repeats":[{}],"failedBindings":{}}}`))
	const wait = `"name":"etl-7","status":"queued","place":2,"timeline":[{"stage":"retries","durationNs":9}]`
	f.Add([]byte(`{"type":"pending","parts":1,"requests":[{` + wait + `}]}` + "\n" + `{"type":"wait",` + wait + "}\n" +
		`{"type":"summary","samples":{"timeNs":9,"causes":{"io":9},"frames":[{"cause":"io","timeNs":9}]}}`))
	f.Fuzz(func(_ *testing.T, text []byte) {
		var sinks []sink
		for _, format := range export.Names() {
			flags := reportFlags{format: format, reader: reader{stderr: &notices{}}}
			sinks = append(sinks, flags.converter(bufio.NewWriter(io.Discard)))
		}
		var report *analyze.Report
		var why *analyze.Why
		var board *analyze.Board
		err := (&record.Reader{Warn: func(string) {}, Open: func(h *cycle.Header) (cycle.Output, error) {
			report, why, board = &analyze.Report{}, analyze.NewWhy("etl-7"), &analyze.Board{}
			all := []cycle.Output{report, why, board}
			for _, s := range sinks {
				output, _ := s.open(h)
				all = append(all, output)
			}
			return cycle.Join(all...), nil
		}}).Read(bytes.NewReader(text))
		if err != nil {
			return
		}
		for _, s := range sinks {
			_ = s.close()
		}
		showEveryScreen(board)
		screen, a := view.Screen{Width: func() int { return 60 }}, report.Assess()
		screen.Report(a)
		screen.Why(why.Answer(), nil)
		if a.Comparable() {
			screen.Diff(a, a, analyze.Compare(a, a, analyze.DefaultFactor))
		}
	})
}

func showEveryScreen(board *analyze.Board) {
	top := view.NewTop([]*analyze.Board{board}, true)
	top.Update(top.Init()())
	const back = tea.KeyEscape
	for _, key := range []rune{tea.KeyEnter, back, 'w', tea.KeyEnter, back, tea.KeyEnd, tea.KeyEnter, back, 'f', back} {
		top.Update(tea.KeyPressMsg{Code: key})
		top.View()
	}
}
