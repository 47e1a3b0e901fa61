package main

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// In each of these stalls, the goroutine that is to blame is not the most obvious one.

// A registry has its locks in the heap, as a scheduler's objects do.
type registry struct {
	entries map[string]int
	table   sync.RWMutex
	turn    sync.Mutex
	other   sync.Mutex
}

var shared = &registry{entries: map[string]int{}}

// step is long enough for a goroutine to reach its lock.
const step = 2 * time.Millisecond

// behindWriter waits behind a quick writer, which waits for a slow reader.
func behindWriter(d time.Duration) {
	reading := make(chan struct{})
	go shared.statusPage(d+step, reading)
	<-reading
	go shared.quickWriter()
	for shared.table.TryRLock() {
		shared.table.RUnlock()
		runtime.Gosched()
	}
	shared.readEntries()
}

//go:noinline
func (r *registry) statusPage(d time.Duration, reading chan<- struct{}) {
	r.table.RLock()
	defer r.table.RUnlock()
	close(reading)
	time.Sleep(d)
}

//go:noinline
func (r *registry) quickWriter() {
	r.table.Lock()
	r.entries["writes"]++
	r.table.Unlock()
}

//go:noinline
func (r *registry) readEntries() {
	r.table.RLock()
	sink += len(r.entries)
	r.table.RUnlock()
}

// inTurn waits behind three holders, of which the second takes nearly all of the time.
func inTurn(d time.Duration) {
	shared.turn.Lock()
	go shared.briefTurn(d / 20)
	time.Sleep(step)
	go shared.longTurn(d - d/10)
	time.Sleep(step)
	go shared.briefTurn(d / 20)
	time.Sleep(step)
	shared.turn.Unlock()
	time.Sleep(step)
	shared.takeTurn()
}

//go:noinline
func (r *registry) briefTurn(d time.Duration) {
	r.turn.Lock()
	time.Sleep(d)
	r.turn.Unlock()
}

//go:noinline
func (r *registry) longTurn(d time.Duration) {
	r.turn.Lock()
	time.Sleep(d)
	r.turn.Unlock()
}

//go:noinline
func (r *registry) takeTurn() {
	r.turn.Lock()
	sink++
	r.turn.Unlock()
}

// behindSleeper waits for a lock whose holder sleeps. Another sleeper holds another lock, and a third holds none.
func behindSleeper(d time.Duration) {
	go bystander(d)
	go backOff(d)
	go shared.longTurn(d)
	time.Sleep(10 * step)
	go shared.briefTurn(0)
	shared.takeTurn()
}

var bystandersLock sync.Mutex

//go:noinline
func bystander(d time.Duration) {
	bystandersLock.Lock()
	defer bystandersLock.Unlock()
	time.Sleep(d)
}

// forwards deadlocks with backwards, which takes the same two locks in the opposite order.
//
//go:noinline
func (r *registry) forwards(time.Duration) {
	r.turn.Lock()
	defer r.turn.Unlock()
	go bystander(time.Hour)
	go r.backwards()
	time.Sleep(10 * step)
	r.other.Lock()
	r.other.Unlock()
}

//go:noinline
func (r *registry) backwards() {
	r.other.Lock()
	defer r.other.Unlock()
	r.turn.Lock()
	r.turn.Unlock()
}

// A group starts its goroutines through a method, as wait.Group and errgroup do.
type group struct{ running sync.WaitGroup }

//go:noinline
func (g *group) start(f func()) {
	g.running.Add(1)
	go func() {
		defer g.running.Done()
		f()
	}()
}

var startInformers = sync.OnceFunc(func() {
	informers, events := &group{}, make(chan struct{})
	for i := 0; i < 20; i++ {
		informers.start(func() { popEvents(events) })
	}
})

//go:noinline
func popEvents(events chan struct{}) {
	for range events {
		sink++
	}
}

// session waits for its workers. Its goroutine has once started informers, which it does not wait for.
func session(d time.Duration) {
	startInformers()
	workers := &group{}
	for i := 0; i < 3; i++ {
		workers.start(func() { writeStatus(d) })
	}
	workers.running.Wait()
}

//go:noinline
func writeStatus(d time.Duration) { time.Sleep(d) }

// leak returns at once. In the background, it keeps starting goroutines that never end, until d has passed.
func leak(d time.Duration) {
	never := make(chan struct{})
	go func() {
		for start := time.Now(); time.Since(start) < d; time.Sleep(10 * time.Millisecond) {
			watchEach(never)
		}
	}()
}

//go:noinline
func watchEach(never chan struct{}) {
	for i := 0; i < 100; i++ {
		go popEvents(never)
	}
}

// unlocks counts how often a reader in contend had to wait for a writer to unlock.
var unlocks atomic.Uint64

// contend has each unlock of a writer release many waiting readers, for as long as the program runs.
func contend(time.Duration) {
	var hot sync.RWMutex
	for i := 0; i < 64; i++ {
		go func(writes bool) {
			for {
				switch {
				case writes:
					hot.Lock()
					runtime.Gosched()
					hot.Unlock()
				case hot.TryRLock():
					hot.RUnlock()
					runtime.Gosched()
				default:
					hot.RLock()
					hot.RUnlock()
					unlocks.Add(1)
				}
			}
		}(i < 2)
	}
}
