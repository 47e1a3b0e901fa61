// Command toy has the shape of a scheduler. Tests read it; none runs it.
package main

import (
	"errors"
	"os"
)

type node struct {
	free int32
	name string
}

type request struct {
	size int32
	name string
}

type placement struct {
	kind    int8
	request *request
	node    *node
}

type app struct {
	name     string
	paused   bool
	requests []*request
}

var (
	apps  = []*app{{name: "a", requests: []*request{{size: int32(len(os.Args))}}}}
	nodes = []*node{{name: "n"}}
	said  string
)

//go:noinline
func cycle() bool {
	for _, a := range apps {
		consider(a)
		if !a.paused && a.try() != nil {
			return true
		}
	}
	return false
}

//go:noinline
func consider(a *app) { say(a.name) }

//go:noinline
func (a *app) try() *placement {
	for _, r := range a.requests {
		if p := walk(r); p != nil {
			return p
		}
	}
	return nil
}

//go:noinline
func walk(r *request) *placement {
	for _, n := range list() {
		if fit(n, r) == nil {
			return &placement{1, r, n}
		}
	}
	return nil
}

//go:noinline
func list() []*node { return append([]*node(nil), nodes...) }

//go:noinline
func fit(n *node, r *request) error {
	if n.free < r.size {
		say("no room")
		return errors.New(said)
	}
	return nil
}

//go:noinline
func say(message string) { said = message }

func main() {
	for !cycle() {
		oddities()
		shifts()
		apps = append(apps, &app{name: said})
	}
}
