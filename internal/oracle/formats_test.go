package oracle

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"html"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/google/pprof/profile"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/export"
)

// formatChecks holds the checks of the formats that say more than the trees and the report do.
var formatChecks = map[string]func(*checker, []byte) error{
	"activities": (*checker).checkActivities,
	"findings":   (*checker).checkFindings,
	"html":       (*checker).checkPage,
	"pprof":      (*checker).checkPprof,
}

// checkFormats converts the recording. To keep a run short, it takes only every third format.
func (ck *checker) checkFormats() error {
	for i, name := range export.Names() {
		if (uint64(i)+ck.seed)%3 != 0 {
			continue
		}
		if err := ck.checkFormat(export.Named(name)); err != nil {
			return fmt.Errorf("format %s: %w", name, err)
		}
	}
	return nil
}

func (ck *checker) checkFormat(format export.Format) error {
	var written bytes.Buffer
	out := bufio.NewWriter(&written)
	file := format.Open(export.Destination{Out: out, Notify: func(diag.Notice) {}})
	if err := ck.replay(file.Attachment()); err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	if err := out.Flush(); err != nil {
		return err
	}
	equal(ck.score, "format", label{format.Name, "is UTF-8"}, format.Binary || utf8.Valid(written.Bytes()), true)
	if check := formatChecks[format.Name]; check != nil {
		return check(ck, written.Bytes())
	}
	return nil
}

func (ck *checker) checkFindings(text []byte) error {
	var shown struct {
		Findings []struct{ Kind, Text string }
		Reports  [1]struct{ Cycles cycle.Figure }
	}
	if err := json.Unmarshal(text, &shown); err != nil {
		return err
	}
	ck.figure("cycles", label{"findings"}, shown.Reports[0].Cycles, ck.all.total(rootKind, "").calls)
	for _, f := range shown.Findings {
		equal(ck.score, "format", label{"a finding has a kind and a text"}, f.Kind != "" && f.Text != "", true)
	}
	return nil
}

// An activity is an entry in a tree of YARN's scheduler activities.
type activity struct {
	AllocationState, NodeID string
	NodeIDs                 []string
	Children                []activity
}

// allocatedNodes lists the nodes that are shown as allocated.
func (a *activity) allocatedNodes() (nodes []string) {
	if a.AllocationState == "ALLOCATED" && a.NodeID != "" {
		nodes = append(nodes, a.NodeID)
	}
	if a.AllocationState == "ALLOCATED" {
		nodes = append(nodes, a.NodeIDs...)
	}
	for i := range a.Children {
		nodes = append(nodes, a.Children[i].allocatedNodes()...)
	}
	return nodes
}

func (ck *checker) checkActivities(text []byte) error {
	lines := json.NewDecoder(bytes.NewReader(text))
	for _, c := range ck.cycles {
		var shown struct {
			Diagnostic  string
			Allocations [1]struct {
				FinalAllocationState string
				Root                 activity
			}
		}
		if err := lines.Decode(&shown); err != nil {
			return err
		}
		about := label{"cycle", c.Number}
		allocation := &shown.Allocations[0]
		truth := ck.truth.cycleAt(c.Start.Time)
		switch {
		case truth == nil:
			continue
		case allocation.FinalAllocationState == "ALLOCATED":
			equal(ck.score, "activities", about, truth.node != "", true)
		case shown.Diagnostic == "":
			ck.denial("activities", append(about, allocation.FinalAllocationState), truth.node != "")
		}
		for _, node := range allocation.Root.allocatedNodes() {
			ck.text("activities", about, node, truth.node)
		}
	}
	return nil
}

// checkPprof checks that the profile has the time of all cycles, and no call that was not made.
func (ck *checker) checkPprof(data []byte) error {
	p, err := profile.ParseData(data)
	if err != nil {
		return err
	}
	var time int64
	calls := map[string]int64{}
	for _, s := range p.Sample {
		calls[s.Location[0].Line[0].Function.Name] += s.Value[0]
		time += s.Value[1]
	}
	var truth truthRange
	for _, c := range ck.all.cycles {
		// A cycle that lost events may have lost its end.
		certain := ck.all.certain[c.root] && ck.final().LostEvents == 0
		truth.add(float64(c.root.end.Sub(c.root.start)), certain)
	}
	// Each sample is rounded to a nanosecond.
	truth = truth.plus(truthRange{-float64(len(p.Sample)), float64(len(p.Sample))})
	comments := strings.Join(p.Comments, " ")
	admitsGap := strings.Contains(comments, "not counted")
	if ck.final().Untimed > 0 {
		isMarked := strings.Contains(comments, "estimate")
		equal(ck.score, "pprof", label{"it says that its time is an estimate"}, isMarked, true)
	} else {
		count(ck.score, "pprof", label{"time"}, time, !admitsGap, truth)
	}
	for frame, n := range calls {
		title, name, _ := strings.Cut(frame, " ")
		k := kindOfTitle(title)
		if k.level == "app" && name != "" && isWhole(name) {
			count(ck.score, "pprof", label{frame}, n, false, ck.all.total(k, name).calls)
		}
	}
	return nil
}

func kindOfTitle(title string) kind {
	level, phase, _ := strings.Cut(strings.TrimPrefix(title, "["), "]")
	return kind{level, phase}
}

var (
	waterfallID = regexp.MustCompile(`^ id="cycle-0-(\d+)"`)
	// barTitle finds a span's title, and the number of its calls if it is folded.
	barTitle = regexp.MustCompile(`<span>(\[\w+\]\w*)(?: ×([\d,]+))?`)
)

// checkPage checks that the page's shortened trees keep every total, and the name of the slowest application.
func (ck *checker) checkPage(page []byte) error {
	for _, section := range strings.Split(string(page), `<section class="waterfall"`)[1:] {
		if strings.HasPrefix(section, ` id="stuck-`) { // It has not ended, so it has no totals.
			continue
		}
		section, _, _ = strings.Cut(section, "</section>")
		number, err := strconv.ParseUint(waterfallID.FindStringSubmatch(section)[1], 10, 64)
		if err != nil {
			return err
		}
		c := ck.cycles[slices.IndexFunc(ck.cycles, func(c *cycle.Cycle) bool { return c.Number == number })]
		if truth := ck.truth.cycleAt(c.Start.Time); truth != nil {
			ck.checkWaterfall(html.UnescapeString(section), c, truth)
		}
	}
	return nil
}

func (ck *checker) checkWaterfall(section string, c *cycle.Cycle, truth *trueCycle) {
	about := label{"cycle", c.Number}
	saysIncomplete := strings.Contains(section, "incomplete")
	equal(ck.score, "page", append(about, "is called incomplete"), saysIncomplete, !c.Complete)
	drawn := map[kind]int{}
	for _, bar := range barTitle.FindAllStringSubmatch(section, -1) {
		calls, _ := strconv.Atoi(strings.ReplaceAll(bar[2], ",", ""))
		drawn[kindOfTitle(bar[1])] += max(calls, 1)
	}
	if !c.Complete {
		return
	}
	all := newPeriod()
	all.add(truth.root, true)
	pruned := strings.Contains(section, "children left out")
	for _, k := range ck.header.Kinds {
		if c.Detail >= k.Tier {
			key := kind{k.Level, k.Phase}
			whole := !k.Partial && !pruned
			count(ck.score, "page", append(about, key), drawn[key], whole, all.total(key, "").calls)
		}
	}
	namesAreRead := ck.flaw == flaw{} && ck.textFaults == 0 && !ck.swapsOut && !ck.workload.oddNames
	app := truth.longestApplication()
	if app != nil && c.Detail >= cycle.TierObject && namesAreRead {
		equal(ck.score, "page", append(about, "names", app.name), strings.Contains(section, ">"+app.name), true)
	}
}

// longestApplication returns the cycle's longest call for an application, with the probes' cost, or nil.
func (c *trueCycle) longestApplication() (longest *call) {
	c.root.each(func(inner *call) {
		if inner.function != fnAppTry {
			return
		}
		if longest == nil || inner.end-inner.start > longest.end-longest.start {
			longest = inner
		}
	})
	return longest
}
