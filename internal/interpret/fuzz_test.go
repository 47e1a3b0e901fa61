package interpret

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/cycletest"
	"github.com/schedprobe/schedprobe/internal/decodetest"
	"github.com/schedprobe/schedprobe/internal/plan"
)

// stepBytes is what FuzzRecords makes one record of: its site, goroutine, depth, what befell
// the ring before it, and its values.
const stepBytes = 6

// FuzzRecords plays a target that hits any site in any order, with any values. Only the
// clock, the gate and the losses are as the kernel would give them.
func FuzzRecords(f *testing.F) {
	plans := []*plan.Plan{decodetest.SerialPlan(f), decodetest.ParallelPlan(f)}
	for i, script := range []string{
		fruitless(2, 2),
		"> shift t=1\n > survey\n  > filter len(all)=1\ngo 2\n> weigh parent(g)=1\n > ask\n < ask\n< weigh\n" +
			"go 1\n  < filter\n < survey\n< shift\n> complain\n< complain\ngo 3\n> deliver t=1\n< deliver\n",
	} {
		var seed []byte
		k := decodetest.NewKernel(plans[i], interpreterFor(plans[i], func(cycle.Ended) {}, nil).Decoder)
		k.Record = func(r []byte) {
			h := bpf.Header(r)
			seed = append(seed, byte(h.Site), byte(h.G), byte(h.Depth>>8), byte(h.Depth), 0, 1)
		}
		k.Play(script)
		f.Add(i == 1, seed)
	}
	f.Fuzz(func(t *testing.T, crew bool, steps []byte) {
		p := plans[map[bool]int{true: 1}[crew]]
		check := func(err error) {
			if err != nil {
				t.Fatal(err)
			}
		}
		dec := interpreterFor(p,
			func(c cycle.Ended) { check(cycletest.ValidateTree(c.Build().Root)) },
			func(a cycle.EndedAsync) { check(cycletest.ValidateTree(a.Build().Root)) })
		k := decodetest.NewKernel(p, dec.Decoder)
		for step := range slices.Chunk(steps[:len(steps)/stepBytes*stepBytes], stepBytes) {
			k.Now += time.Microsecond
			switch step[4] {
			case 1, 2, 3, 4:
				k.Gate = k.Gate.With(cycle.ArmingOf(cycle.Tier(step[4] - 1)))
			case 8:
				k.Gate = k.Gate.With(cycle.ArmedEnds)
			case 5, 6:
				k.Counts.Lost, k.Counts.LostStarts = k.Counts.Lost+1, k.Counts.LostStarts+uint64(step[4]-5)
			case 7:
				k.Play("wait 1s\nsync")
			}
			site := int(step[0]) % len(p.Sites)
			if !k.Gate.Opens(p.Sites[site].Group()) {
				continue
			}
			data := bytes.Repeat([]byte{step[5], 0, 0, 0, 0, 0, 0, step[5] & 0x80}, p.Sites[site].Bytes/8+1)
			*bpf.Header(data) = bpf.ProbeHeader{
				Time: uint64(k.Now), G: uint64(step[1] % 8), Goid: uint64(step[1] % 16),
				Depth: uint32(step[2])<<8 | uint32(step[3]), Site: uint16(site),
				Gate: uint32(k.Gate), Lost: uint32(k.Counts.Lost), LostStarts: uint32(k.Counts.LostStarts),
			}
			dec.Record(data)
		}
		dec.Stop(bpf.Ktime(k.Now), false)
		if dec.nodes.live != 0 {
			t.Fatalf("%d nodes are still in use", dec.nodes.live)
		}
	})
}
