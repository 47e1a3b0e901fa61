package oracle

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
)

// A scheduler is a simulated scheduler, with its load.
type scheduler interface {
	// runOnce runs its main loop once: a cycle and the pause after it, or only a pause.
	runOnce(*goroutine)
	// slowDown makes some of its calls much slower, for diff to find.
	slowDown()
}

// A load is one sort of work for a scheduler. Each seed varies its numbers.
type load struct {
	name, profile string
	build         func(*workload) scheduler
}

var loads = []load{
	{"700 full nodes and 300 in the wrong zone", "queues", (*workload).blockedApplications},
	{"placements, gangs and reservations", "queues", (*workload).gangsAndReservations},
	{"thousands of applications", "queues", (*workload).manyApplications},
	{"two applications in each slow cycle", "queues", (*workload).slowCycles},
	{"cycles of 90 µs", "queues", (*workload).shortCycles},
	{"a stream of pods", "pods", (*workload).streamOfPods},
	{"a refused pod whose counts change", "pods", (*workload).refusedPod},
}

// A workload makes up the requests of one run, and remembers their names.
type workload struct {
	*rand.Rand
	// from and until bound the time in which requests arrive.
	from, until bpf.Ktime
	// uids is set if requests are known only by UIDs, and oddNames if some names are long or not UTF-8.
	uids, oddNames bool

	// names holds some names that a user might ask about.
	names []string
	// aliases maps the name that a user knows to the UID that the scheduler has for it.
	aliases map[string]string
	// nameCount counts the names that have been made.
	nameCount int
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// name returns a new, unique name. Two odd names may differ only after a long prefix, or in a byte that is not UTF-8.
func (w *workload) name(prefix string) string {
	w.nameCount++
	name := fmt.Sprint(prefix, "-", w.nameCount)
	if w.oddNames && w.nameCount < 16 {
		name = pick(w.Rand, name,
			strings.Repeat("long-", 28)+name,
			strings.Repeat("too-long-", 40)+name,
			prefix+"-"+string([]byte{byte(0xe0 + w.nameCount)}),
		)
	}
	return name
}

// remember may add a name to w.names. It adds all of the first names, and fewer and fewer of the later ones.
func (w *workload) remember(name string) {
	if w.IntN(w.nameCount) < 6 {
		w.names = append(w.names, name)
	}
}

func (w *workload) subject(prefix, namespace string) subject {
	s := subject{name: w.name(prefix), namespace: namespace}
	s.address = uint64(w.nameCount) << 8
	w.remember(s.fullName())
	if w.uids && namespace == "" {
		uid := fmt.Sprintf("%08x-0000-4000-8000-%012x", w.Uint32(), w.nameCount)
		w.aliases[s.name] = uid
		s.name = uid
	}
	return s
}

// randomTime returns a random time between w.from and w.until.
func (w *workload) randomTime() bpf.Ktime { return w.from + bpf.Ktime(w.Int64N(int64(w.until-w.from))) }

// arrivals returns n arrival times in order. They are spread at random or, one time in four, all the same.
func (w *workload) arrivals(n int) []bpf.Ktime {
	times := slices.Repeat([]bpf.Ktime{w.from + (w.randomTime()-w.from)/2}, n)
	if w.IntN(4) > 0 {
		for i := range times {
			times[i] = w.randomTime()
		}
	}
	slices.Sort(times)
	return times
}

// A block is a number of nodes for which a check goes the same way.
type block struct {
	visit *visit
	nodes int
}

func inOrder(blocks ...block) (visits []*visit) {
	for _, b := range blocks {
		visits = append(visits, slices.Repeat([]*visit{b.visit}, b.nodes)...)
	}
	return visits
}

// arrange returns the blocks' visits in order, reversed or, one time in four, shuffled. So nodes that
// are alike mostly stay side by side, as in a scheduler that sorts them.
func (w *workload) arrange(blocks ...block) []*visit {
	visits := inOrder(blocks...)
	switch w.IntN(4) {
	case 0:
		w.Shuffle(len(visits), func(i, j int) { visits[i], visits[j] = visits[j], visits[i] })
	case 1:
		slices.Reverse(visits)
	}
	return visits
}

func always(r *route) func(bpf.Ktime) *route { return func(bpf.Ktime) *route { return r } }

// drifting returns a route that changes with time: over the run, gain nodes move from the second block to the first.
func (w *workload) drifting(first, second block, gain int) func(bpf.Ktime) *route {
	const stages = 8
	var routes [stages]*route
	for i := range routes {
		moved := gain * i / (stages - 1)
		gained := block{first.visit, first.nodes + moved}
		left := block{second.visit, second.nodes - moved}
		routes[i] = newRoute(inOrder(gained, left), 0)
	}
	return func(now bpf.Ktime) *route {
		stage := max(now-w.from, 0) * stages / (w.until - w.from)
		return routes[min(stage, stages-1)]
	}
}

func (w *workload) application(own time.Duration) *application {
	app := &application{name: w.name("app"), own: own}
	w.remember(app.name)
	return app
}

func (w *workload) addRequest(app *application, at bpf.Ktime, route func(bpf.Ktime) *route) *request {
	r := &request{subject: w.subject("task", ""), arrives: at, withdrawn: never, route: route}
	app.requests = append(app.requests, r)
	return r
}

// placeable returns an application whose requests are all placed, after some nodes have refused them.
func (w *workload) placeable(v queueVisits, requests, maxRefusals int) *application {
	var routes []*route
	for range 4 {
		refusals := w.IntN(maxRefusals + 1)
		r := newRoute(inOrder(block{v.full, refusals}, block{v.fits, 1}), 0)
		r.offered = maxRefusals + 1
		routes = append(routes, r)
	}
	app := w.application(3 * time.Microsecond)
	for _, at := range w.arrivals(requests) {
		w.addRequest(app, at, always(pick(w.Rand, routes...)))
	}
	return app
}

// inQueues puts applications into two queues.
func inQueues(apps []*application) []*queue {
	half := (len(apps) + 1) / 2
	return []*queue{{"root.batch", apps[:half]}, {"root.services", apps[half:]}}
}

func (w *workload) blockedApplications() scheduler {
	v := newQueueVisits(pick(w.Rand, 2*time.Microsecond, 10*time.Microsecond, 60*time.Microsecond))
	mixed := always(newRoute(w.arrange(block{v.full, 700}, block{v.wrongZone, 300}), 0))
	others := []func(bpf.Ktime) *route{
		mixed,
		always(newRoute(inOrder(block{v.tooLarge, 1000}), 0)),
		always(newRoute(inOrder(block{v.wrongZone, 1000}), 0)),
		always(newRoute(w.arrange(block{v.full, 500}, block{v.tainted, 470}, block{v.tooLarge, 10}), 20)),
		w.drifting(block{v.full, 700}, block{v.wrongZone, 300}, 20),
	}
	apps := []*application{w.placeable(v, w.IntN(29), 200)}
	for i := range 1 + w.IntN(5) {
		app := w.application(5 * time.Microsecond)
		route, arrives := mixed, w.from
		if i > 0 {
			route = pick(w.Rand, others...)
			arrives = pick(w.Rand, w.from, w.from, w.randomTime())
		}
		for range 1 + w.IntN(3) {
			// Now and then, an application's requests differ.
			if w.IntN(12) == 0 {
				route = pick(w.Rand, others...)
			}
			w.addRequest(app, arrives, route)
		}
		apps = append(apps, app)
	}
	w.Shuffle(len(apps), func(i, j int) { apps[i], apps[j] = apps[j], apps[i] })
	return &queueScheduler{queues: inQueues(apps), rest: 100 * time.Millisecond, preempts: w.IntN(3) == 0}
}

func (w *workload) gangsAndReservations() scheduler {
	v := newQueueVisits(5 * time.Microsecond)
	gang := w.application(3 * time.Microsecond)
	for _, at := range w.arrivals(1 + w.IntN(8)) {
		w.addRequest(gang, at, nil).replaces = true
	}
	full := newRoute(inOrder(block{v.full, 38}), 2)
	freed := newRoute(inOrder(block{v.full, 7}, block{v.fits, 1}), 0)
	freed.offered = full.offered
	reserving := w.application(3 * time.Microsecond)
	for _, at := range w.arrivals(1 + w.IntN(4)) {
		freedAt := after(at, time.Duration(w.IntN(4000))*time.Millisecond)
		route := func(now bpf.Ktime) *route {
			if now < freedAt {
				return full
			}
			return freed
		}
		w.addRequest(reserving, at, route).reserves = true
	}
	overQuota := w.application(2 * time.Microsecond)
	w.addRequest(overQuota, w.randomTime(), nil)
	apps := []*application{gang, overQuota, w.placeable(v, 28, 39), reserving}
	return &queueScheduler{queues: inQueues(apps), rest: pick(w.Rand, 10*time.Millisecond, 100*time.Millisecond)}
}

func (w *workload) manyApplications() scheduler {
	count := pick(w.Rand, 100, 300, 300, 1000, 3000)
	if w.IntN(50) == 0 {
		count = 25_000
	}
	full := always(newRoute(inOrder(block{newQueueVisits(0).full, 5}), 0))
	apps := make([]*application, count)
	for i := range apps {
		apps[i] = w.application(pick(w.Rand, 2*time.Microsecond, 5*time.Microsecond, 20*time.Microsecond))
		if w.IntN(20) == 0 {
			w.addRequest(apps[i], w.from, full)
		} else {
			w.addRequest(apps[i], w.from, nil)
		}
	}
	pick(w.Rand, apps...).own = 4 * time.Millisecond
	return &queueScheduler{queues: inQueues(apps), rest: 100 * time.Millisecond}
}

func (w *workload) slowCycles() scheduler {
	v := newQueueVisits(pick(w.Rand, 300*time.Microsecond, 500*time.Microsecond))
	route := always(newRoute(w.arrange(block{v.wrongZone, 80}, block{v.full, 20}), 0))
	arrives := pick(w.Rand, w.from, w.randomTime())
	withdrawn := pick(w.Rand, never, never, w.randomTime())
	apps := []*application{w.placeable(v, w.IntN(100), 0)}
	for range 2 {
		app := w.application(10 * time.Microsecond)
		w.addRequest(app, arrives, route).withdrawn = withdrawn
		apps = append(apps, app)
	}
	return &queueScheduler{queues: inQueues(apps), rest: 100 * time.Millisecond}
}

func (w *workload) shortCycles() scheduler {
	v := newQueueVisits(2 * time.Microsecond)
	fits := always(newRoute(inOrder(block{v.fits, 1}), 0))
	apps := []*application{w.application(10 * time.Microsecond), w.application(10 * time.Microsecond)}
	for range 1500 + w.IntN(2000) {
		w.addRequest(pick(w.Rand, apps...), w.from, fits)
	}
	// One cycle is slow, and a budget that pauses the root may miss it.
	late := w.application(80 * time.Millisecond)
	w.addRequest(late, after(w.from, time.Duration(w.IntN(300))*time.Millisecond), fits)
	return &queueScheduler{queues: inQueues(slices.Insert(apps, 0, late)), rest: 100 * time.Millisecond}
}

func (w *workload) pod(due bpf.Ktime, route func(bpf.Ktime) *route) *pod {
	return &pod{subject: w.subject("pod", pick(w.Rand, "default", "team")), due: due, route: route}
}

// podScheduler returns a scheduler with the given number of pods, all of which fit on some node.
func (w *workload) podScheduler(v podVisits, pods, nodes int) *podScheduler {
	refusing := w.IntN(nodes)
	fits := always(newRoute(w.arrange(block{v.full, refusing}, block{v.fits, nodes - refusing}), 0))
	s := &podScheduler{
		workers:    pick(w.Rand, 1, 4),
		bindTime:   pick(w.Rand, 2*time.Millisecond, 20*time.Millisecond, 150*time.Millisecond),
		permitTime: pick(w.Rand, 5*time.Microsecond, 5*time.Microsecond, 60*time.Millisecond),
		scores:     newRoute(inOrder(block{v.scored, min(nodes-refusing, 100)}), 0),
	}
	// This pod is never tried, like one that was refused long ago. It only gives why a name to ask about.
	w.pod(0, nil)
	deniedShare := pick(w.Rand, 0, 0, 0.1, 1)
	for _, at := range w.arrivals(pods) {
		p := w.pod(at, fits)
		p.denied = w.Float64() < deniedShare
		s.pods = append(s.pods, p)
	}
	return s
}

func (w *workload) streamOfPods() scheduler {
	v := newPodVisits(pick(w.Rand, 2*time.Microsecond, 30*time.Microsecond))
	return w.podScheduler(v, pick(w.Rand, 3, 40, 200, 200, 600), pick(w.Rand, 5, 20, 100))
}

func (w *workload) refusedPod() scheduler {
	v := newPodVisits(pick(w.Rand, 2*time.Microsecond, 30*time.Microsecond, 400*time.Microsecond))
	nodes := pick(w.Rand, 100, 100, 1000)
	s := w.podScheduler(v, w.IntN(40), nodes)
	drifting := w.drifting(block{v.full, nodes * 7 / 10}, block{v.wrongZone, nodes * 3 / 10}, nodes/30)
	refused := w.pod(w.from, drifting)
	refused.retry = pick(w.Rand, 30*time.Millisecond, 200*time.Millisecond, time.Second)
	once := w.pod(w.randomTime(), always(newRoute(inOrder(block{v.tainted, nodes}), 0)))
	s.pods = append(s.pods, refused, once)
	slices.SortStableFunc(s.pods, byDue)
	return s
}
