package main

import (
	"bytes"
	"fmt"
	"runtime"
	"time"

	"github.com/prometheus/procfs"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/interpret"
	"github.com/schedprobe/schedprobe/internal/totals"
	"github.com/schedprobe/schedprobe/internal/tracer"
	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

func footprints() []measurement {
	return []measurement{
		{"decoder steady", func(b *bench) { decoderSpeed(b, "steady") }},
		{"decoder fragmented", func(b *bench) { decoderSpeed(b, "fragmented") }},
		{"agent steady 100", func(b *bench) { agentCost(b, 100) }},
		{"agent steady 5000", func(b *bench) { agentCost(b, 5000) }},
		{"agent crowd 20000", func(b *bench) { footprint(b, yunikorn(b, "crowd", 100, "--apps", "20000")) }},
		{"memory", memoryGrowth},
		{"million requests", millionRequests},
	}
}

// decoderSpeed replays the records of real cycles through the decoder and the totals.
func decoderSpeed(b *bench, load string) {
	s := yunikorn(b, load, 100)
	p := fullPlan(b, false)
	s.Do("pause")
	armed := rig.Arm(b, p, s.PID(), rig.Bin("yunikorn"), 64<<20)
	s.Run(3, 100*time.Millisecond)
	var records [][]byte
	for drained := false; !drained; {
		var err error
		drained, err = armed.Read(0, func(r []byte) { records = append(records, bytes.Clone(r)) })
		rig.Must(b, err)
	}

	decoder := interpret.New(p, interpret.Options{
		Observer: totals.New(&cycle.Header{Kinds: p.Kinds, Levels: p.Levels()}, totals.Options{}),
		Ended:    func(cycle.Ended) {},
		Wall:     tracer.Wall,
	})
	replay := func() (perSecond float64) {
		start := time.Now()
		for _, r := range records {
			decoder.Record(r)
		}
		return float64(len(records)) / time.Since(start).Seconds()
	}
	for range 10 { // This warm-up fills the decoder's pools.
		replay()
	}
	rates := make([]float64, 200)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for i := range rates {
		rates[i] = replay()
	}
	runtime.ReadMemStats(&after)
	rate := bootstrap(rates, mean)
	allocations := (after.Mallocs - before.Mallocs) / uint64(len(rates))
	judge("events a second", rate.in(" M", 1e-6), "≥ 5 M", rate.atLeast(5e6))
	figure := fmt.Sprintf("%d in %d events", allocations, len(records))
	judge("allocations", figure, "none", exactly(float64(allocations)).atMost(0))
}

func agentCost(b *bench, nodes int) { footprint(b, yunikorn(b, "steady", nodes)) }

func footprint(b *bench, s *rig.Scheduler) {
	start := time.Now()
	p := rig.Trace(b, s.Scheduler)
	attach := exactly(time.Since(start).Seconds())
	time.Sleep(time.Second)
	shares := make([]float64, 10)
	before := s.Do("counts")
	for i := range shares {
		from, _, _ := p.Usage()
		time.Sleep(*duration / 30)
		to, _, _ := p.Usage()
		shares[i] = (to - from) / (*duration / 30).Seconds()
	}
	counts := s.Do("counts").Since(before)
	share := bootstrap(shares, mean)
	_, _, peak := p.Usage()
	judge("from start to armed", attach.in(" s", 1), "≤ 1 s", attach.atMost(1))
	what := fmt.Sprintf("CPU at %.0f cycles a second", float64(counts.Cycles)/counts.Seconds)
	judge(what, share.in("% of a core", 100), "≤ 5% at 8,000", share.atMost(0.05))
	judge("peak resident memory", exactly(peak).in(" MB", 1e-6), "≤ 80 MB", exactly(peak).atMost(80e6))

	guardian, err := procfs.NewProc(p.Guardian())
	rig.Must(b, err)
	status, err := guardian.NewStatus()
	rig.Must(b, err)
	stat, err := guardian.Stat()
	rig.Must(b, err)
	const format = "%.1f MB of its own, %.2f%% of a core"
	cores := stat.CPUTime() / time.Since(start).Seconds()
	show("its guardian", fmt.Sprintf(format, float64(status.RssAnon)/1e6, 100*cores))
}

// memoryGrowth arms every tier, so that memory has the most reason to grow.
func memoryGrowth(b *bench) {
	resident := func(load string, nodes, apps int, d time.Duration) float64 {
		s := yunikorn(b, load, nodes, "--apps", fmt.Sprint(apps))
		defer s.Kill()
		p := rig.Trace(b, s.PID(), "--budget", "off")
		defer p.Kill()
		time.Sleep(d)
		_, bytes, _ := p.Usage()
		return bytes
	}
	compare := func(what string, small, large, limit float64) {
		figure := fmt.Sprintf("%.1f MB → %.1f MB", small/1e6, large/1e6)
		judge("ten times the "+what, figure, fmt.Sprintf("≤ %g ×", limit), exactly(large/small).atMost(limit))
	}
	d := *duration / 5
	base := resident("fragmented", 500, 10, d)
	compare("nodes", base, resident("fragmented", 5000, 10, d), 1.1)
	compare("applications", base, resident("fragmented", 500, 100, d), 10)
	compare("time", resident("steady", 100, 10, d), resident("steady", 100, 10, 10*d), 1.1)
}

// millionRequests has no budget, so that the agent follows every request to its placement.
func millionRequests(b *bench) {
	s := yunikorn(b, "steady", 100)
	a := rig.StartAgent(b, rig.AgentCommand("--pid", fmt.Sprint(s.PID()), "--budget", "off", "--detail", "object"))
	a.AwaitTarget(s.PID(), "tracing")
	const waits = "schedprobe_wait_duration_seconds_count"
	a.AwaitMetric(waits)
	residentAfter := func(requests float64) float64 {
		for a.Metric(waits) < requests {
			time.Sleep(2 * time.Second)
		}
		return a.Footprint().ResidentMB
	}
	early := residentAfter(100_000)
	late := residentAfter(1_000_000)
	growth := fmt.Sprintf("%.1f MB → %.1f MB", early, late)
	judge("ten times the requests", growth, "≤ 1.1 ×", exactly(late/early).atMost(1.1))
}
