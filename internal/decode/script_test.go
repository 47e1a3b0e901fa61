package decode

import (
	"encoding/binary"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/bintest"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/profile"
)

func toyPlan(t testing.TB) *plan.Plan { return planOf(t, "profile.yaml") }

func planOf(t testing.TB, name string) *plan.Plan {
	t.Helper()
	f, err := gobin.Open(bintest.Build(t, "amd64", bintest.Strip))
	if err != nil {
		t.Fatal(err)
	}
	p, err := profile.Load(bintest.Path(name))
	if err != nil {
		t.Fatal(err)
	}
	made, err := plan.Build(f, p, plan.Options{Detail: cycle.TierNode})
	if err != nil {
		t.Fatal(err)
	}
	if len(made.Warnings) > 0 {
		t.Fatal(made.Complaints())
	}
	return made
}

// A kernel plays the BPF program for a script, each line of which takes 1 µs:
//
//	> walk arg0.name=r1   a call, as deep in the stack as the line is indented
//	< walk result0=0      its return. A value that is left out was behind a nil
//	                      pointer, and one of ? could not be read
//	! > walk              a call or a return that found the ring full
//	go 2                  what follows is on another goroutine; 12 has the g of 2
//	goexit                the goroutine ends
//	arm 2                 so many tiers are armed from now on; 3 at first
//	wait 5ms              time passes
//	sync                  the reader has caught up
type kernel struct {
	plan   *plan.Plan
	record func([]byte)
	dec    *Decoder

	now    time.Duration
	goid   uint64
	slots  uint64 // for goroutines, which share them
	gate   bpf.Gate
	counts bpf.ProbeCounts
}

func newKernel(p *plan.Plan, dec *Decoder) *kernel {
	return &kernel{plan: p, record: dec.Record, dec: dec, goid: 1, slots: 10, gate: bpf.Gate(0).With(cycle.NumTiers)}
}

func (k *kernel) play(script string) {
	for line := range strings.Lines(script) {
		words := strings.Fields(line)
		if len(words) == 0 || words[0] == "#" {
			continue
		}
		k.now += time.Microsecond
		n, _ := strconv.Atoi(words[len(words)-1])
		switch words[0] {
		case "go":
			k.goid = uint64(n)
		case "arm":
			k.gate = k.gate.With(cycle.Tier(n))
		case "wait":
			d, _ := time.ParseDuration(words[1])
			k.now += d
		case "sync":
			k.dec.Sync(k.counts)
			k.dec.Idle(bpf.Ktime(k.now))
		case "goexit":
			k.hit(line, false, strings.TrimPrefix(k.plan.Hooks[0].Function, "main."), plan.Unwind)
		default:
			lost := words[0] == "!"
			if lost {
				words = words[1:]
			}
			k.hit(line, lost, words[1], map[string]plan.Verb{">": plan.Enter, "<": plan.Returned}[words[0]])
		}
	}
}

var assignment = regexp.MustCompile(`(\S+)=("[^"]*"|\S+)`)

func (k *kernel) hit(line string, lost bool, function string, verb plan.Verb) {
	index, a := k.find(function, verb)
	site := &k.plan.Sites[index]
	if !k.gate.Armed(site.Tier) {
		return
	}
	if lost {
		k.counts.Lost++
		if a.Hook.Root && verb == plan.Enter {
			k.counts.LostStarts++
		} else if a.Hook.Root {
			k.counts.LostEnds++
		}
		return
	}
	data := make([]byte, site.Bytes)
	h, indent := bpf.Header(data), len(line)-len(strings.TrimLeft(line, " "))
	*h = bpf.ProbeHeader{
		Time: uint64(k.now), G: k.goid % k.slots, Depth: uint32(1000 + 64*int32(indent) - a.Depth), Gate: uint32(k.gate),
		Lost: uint32(k.counts.Lost), LostStarts: uint32(k.counts.LostStarts), Site: uint16(index),
	}
	if verb == plan.Enter {
		h.Goid = k.goid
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
	k.record(data)
}

func (k *kernel) find(function string, verb plan.Verb) (int, *plan.Action) {
	for i, s := range k.plan.Sites {
		j := slices.IndexFunc(s.Actions, func(a plan.Action) bool {
			return (a.Verb == verb || a.Verb == plan.Return && verb == plan.Returned) && strings.HasSuffix(a.Hook.Function, "."+function)
		})
		if j >= 0 {
			return i, &s.Actions[j]
		}
	}
	panic(fmt.Sprintf("no site has verb %d of %s", verb, function))
}

// describe writes all that a cycle says, with times in µs.
func describe(b *strings.Builder, c *cycle.Cycle) {
	fmt.Fprintf(b, "cycle %d, detail %s", c.Number, c.Detail)
	if c.Gap != nil {
		fmt.Fprintf(b, ", gap %d", c.Gap.Microseconds())
	}
	if !c.Complete {
		fmt.Fprintf(b, ", incomplete, %d lost", c.LostEvents)
	}
	for i, n := range c.Counters.All() {
		if name := cycle.CounterNames[i]; n.Known {
			fmt.Fprintf(b, ", %s %s%d", name, map[bool]string{true: "~"}[c.IsEstimate(name)], n.N)
		}
	}
	for _, p := range c.Placements {
		fmt.Fprintf(b, ", %s → %s", p.Request, p.Node)
	}
	describeSpan(b, c.Root, "\n  ")
	b.WriteString("\n")
}

func describeSpan(b *strings.Builder, s *cycle.Span, indent string) {
	words := []string{fmt.Sprintf("%d+%d", s.Offset.Microseconds(), s.Duration.Microseconds()), s.Title(), strings.Join(s.SomeNames(), ","), s.State, s.Info}
	for word, holds := range map[string]bool{fmt.Sprint("(×", s.Count, ")"): s.Count > 1, "(" + string(s.Ended) + ")": s.Ended != "", "(sampled)": s.Sampled, "(parallel)": s.Parallel, "(no self time)": s.Self == nil} {
		if holds {
			words = append(words, word)
		}
	}
	slices.Sort(words[5:])
	b.WriteString(indent + strings.Join(slices.DeleteFunc(words, func(w string) bool { return w == "" }), " "))
	for _, c := range s.Children {
		describeSpan(b, c, indent+"  ")
	}
}
