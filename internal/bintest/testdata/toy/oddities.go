package main

import "runtime"

// These functions are awkward to probe, each in its own way.

type pair struct {
	small uint8
	text  string
}

//go:noinline
func mixed(a uint8, array [2]uintptr, f float64, p pair) (wide [2]int, s string, g float32) {
	say(p.text)
	return [2]int{int(a), int(array[1])}, p.text, float32(f)
}

//go:noinline
func crowded(a, b, c, d []byte, e, f, g string, last *node) int {
	say(last.name)
	return len(a) + len(b) + len(c) + len(d) + len(e) + len(f) + len(g)
}

type action interface{ run(*app) bool }

type (
	first  struct{ n int }
	second struct{ n int }
)

//go:noinline
func (f *first) run(a *app) bool { say(a.name); return f.n > 0 }

//go:noinline
func (s *second) run(a *app) bool { say(a.name); return s.n > 0 }

//go:noinline
func asValue(a *app) bool { say(a.name); return a.paused }

func inlined(a *app) bool { return a.paused }

func partlyInlined(a *app) bool { return len(a.requests) > 1 }

//go:noinline
func forever() {
	for {
		say("again")
	}
}

type heap[T any] struct{ items []T }

//go:noinline
func (h *heap[T]) push(item T, label string) { h.items = append(h.items, item); say(label) }

//go:noinline
func head[T any](items []T, label string) T { say(label); return items[0] }

//go:noinline
func closures() []func() {
	return []func(){func() { say("one") }, func() { consider(apps[0]); say("two") }}
}

var (
	last    = forever
	actions = []action{&first{}, &second{}}
	values  = []func(*app) bool{asValue, partlyInlined}
)

//go:noinline
func oddities() {
	a := apps[0]
	if wide, s, _ := mixed(1, [2]uintptr{}, 0, pair{}); wide[1] > 0 {
		say(s)
	}
	if crowded(nil, nil, nil, nil, "", "", "", nodes[0]) > 0 || inlined(a) || partlyInlined(a) {
		last()
		runtime.Goexit()
	}
	new(heap[*app]).push(head(apps, said), head([]string{said}, said))
	for _, f := range closures() {
		f()
	}
	for i := range actions {
		a.paused = actions[i].run(a) || values[i](a)
	}
}
