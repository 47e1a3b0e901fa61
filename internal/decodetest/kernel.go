// Package decodetest plays the BPF program for a script, so that what reads its records
// can be tested with no kernel. The plans are real ones, of a small program.
package decodetest

import (
	"encoding/binary"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/bintest"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/decode"
	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// SerialPlan is that of a scheduler which does everything on one goroutine, like YuniKorn.
func SerialPlan(t testing.TB) *plan.Plan { return planOf(t, "profile.yaml") }

// ParallelPlan is that of a scheduler with workers, followers and async work, like kube-scheduler.
func ParallelPlan(t testing.TB) *plan.Plan { return planOf(t, "crew.yaml") }

func planOf(t testing.TB, name string) *plan.Plan {
	t.Helper()
	text, err := os.ReadFile(bintest.Path(name))
	if err != nil {
		t.Fatal(err)
	}
	return PlanFrom(t, string(text))
}

// PlanFrom returns the plan of the same program for the text of another profile.
func PlanFrom(t testing.TB, text string) *plan.Plan {
	t.Helper()
	f, err := gobin.Open(bintest.Build(t, "amd64", bintest.Strip))
	if err != nil {
		t.Fatal(err)
	}
	p, err := profile.Parse("the test's profile", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	made, err := plan.Build(f, p, plan.Options{Detail: cycle.TierNode})
	if err != nil {
		t.Fatal(err)
	}
	if len(made.Warnings) > 0 {
		t.Fatal(made.Warnings)
	}
	return made
}

// A Kernel plays the BPF program for a script, each line of which takes 1 µs:
//
//	> walk arg0.name=r1   a call, as deep in the stack as the line is indented
//	< walk result0=0      its return. A value that is left out was behind a nil
//	                      pointer, and one of ? could not be read
//	! > walk              a call or a return that found the ring full
//	go 2                  what follows is on another goroutine; 12 has the g of 2
//	goexit                the goroutine ends
//	arm 2                 so many tiers are armed from now on; 3 at first
//	count                 only the root's exits are armed from now on
//	wait 5ms              time passes
//	sync                  the reader has caught up
type Kernel struct {
	// Record takes each record. At first it is the decoder's method.
	Record func([]byte)
	Now    time.Duration
	GoID   uint64
	// Slots is how many g structures the goroutines share.
	Slots  uint64
	Gate   bpf.Gate
	Counts bpf.ProbeCounts

	plan    *plan.Plan
	decoder *decode.Decoder
}

// NewKernel returns a kernel with every tier armed, whose records go to a decoder.
func NewKernel(p *plan.Plan, d *decode.Decoder) *Kernel {
	return &Kernel{Record: d.Record, GoID: 1, Slots: 10, Gate: bpf.Gate(0).With(cycle.ArmedNode), plan: p, decoder: d}
}

// Play runs a script.
func (k *Kernel) Play(script string) {
	for line := range strings.Lines(script) {
		words := strings.Fields(line)
		if len(words) == 0 || words[0] == "#" {
			continue
		}
		k.Now += time.Microsecond
		n, _ := strconv.Atoi(words[len(words)-1])
		switch words[0] {
		case "go":
			k.GoID = uint64(n)
		case "arm":
			k.Gate = k.Gate.With(cycle.ArmingOf(cycle.Tier(n)))
		case "count":
			k.Gate = k.Gate.With(cycle.ArmedEnds)
		case "wait":
			d, _ := time.ParseDuration(words[1])
			k.Now += d
		case "sync":
			k.decoder.Sync(k.Counts)
			k.decoder.Idle(bpf.Ktime(k.Now))
		case "goexit":
			k.hit(line, strings.TrimPrefix(k.plan.Hooks[0].Function, "main."), plan.Unwind)
		case "!":
			k.lose(words[2], verbs[words[1]])
		default:
			k.hit(line, words[1], verbs[words[0]])
		}
	}
}

var (
	verbs      = map[string]plan.Verb{">": plan.Enter, "<": plan.AfterCall}
	assignment = regexp.MustCompile(`(\S+)=("[^"]*"|\S+)`)
)

func (k *Kernel) lose(function string, verb plan.Verb) {
	index, a := k.find(function, verb)
	if !k.Gate.Opens(k.plan.Sites[index].Group()) {
		return
	}
	k.Counts.Lost++
	if a.Hook.Root && verb == plan.Enter {
		k.Counts.LostStarts++
	} else if a.Hook.Root {
		k.Counts.LostEnds++
	}
}

func (k *Kernel) hit(line, function string, verb plan.Verb) {
	index, a := k.find(function, verb)
	site := &k.plan.Sites[index]
	if !k.Gate.Opens(site.Group()) {
		return
	}
	data := make([]byte, site.Bytes)
	h := bpf.Header(data)
	indent := len(line) - len(strings.TrimLeft(line, " "))
	*h = bpf.ProbeHeader{
		Time: uint64(k.Now), G: k.GoID % k.Slots, Depth: uint32(1000 + 64*int32(indent) - a.Depth),
		Lost: uint32(k.Counts.Lost), LostStarts: uint32(k.Counts.LostStarts), Site: uint16(index),
	}
	k.Gate.Stamp(h)
	if verb == plan.Enter {
		h.Goid = k.GoID
	}
	values := map[string]string{}
	for _, m := range assignment.FindAllStringSubmatch(line, -1) {
		values[m[1]] = m[2]
	}
	for _, b := range a.Bindings {
		r, value := site.Reads[b.Read], values[a.Hook.Exprs[b.Slot]]
		number, _ := strconv.ParseInt(value, 0, 64)
		if text, err := strconv.Unquote(value); err == nil {
			value = text
		}
		switch {
		case value == "":
			h.Nil |= 1 << b.Read
		case value == "?":
			h.Faults |= 1 << b.Read
		case r.Capacity > 0:
			number = int64(len(value))
			copy(data[r.At+8:][:r.Capacity], value)
		}
		binary.LittleEndian.PutUint64(data[r.At:], uint64(number))
	}
	k.Record(data)
}

func (k *Kernel) find(function string, verb plan.Verb) (int, *plan.Action) {
	for i, s := range k.plan.Sites {
		j := slices.IndexFunc(s.Actions, func(a plan.Action) bool {
			sameVerb := a.Verb == verb || a.Verb == plan.AtRet && verb == plan.AfterCall
			return sameVerb && strings.HasSuffix(a.Hook.Function, "."+function)
		})
		if j >= 0 {
			return i, &s.Actions[j]
		}
	}
	panic(fmt.Sprintf("no site has verb %d of %s", verb, function))
}
