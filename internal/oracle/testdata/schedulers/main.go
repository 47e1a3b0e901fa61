// This program is never run. It gives the planner real functions to probe, and the
// oracle plays their calls. They all have one signature, so that one table of
// expressions serves both profiles.
package main

import "os"

// An object is a queue, an application, a request, a node or a plugin.
type object struct {
	namespace, name string
	// size is how many nodes or applications it has to try.
	size int
}

type result struct {
	code          int
	text          string
	request, node string
	fit, refused  int
}

var (
	lastObject *object
	lastResult *result
)

// keep follows each call, so that each return has a probe site of its own.
//
//go:noinline
func keep(r *result) { lastResult = r }

//go:noinline
func answer(subject, request *object) *result {
	if subject == request {
		return nil
	}
	return &result{text: subject.name, request: request.name}
}

func main() {
	lastObject = &object{name: os.Args[0]}
	keep(schedule(lastObject, nil))
	keep(schedulePod(lastObject, nil))
	keep(handleFailure(lastObject, nil))
	keep(bindPod(lastObject, nil))
}
