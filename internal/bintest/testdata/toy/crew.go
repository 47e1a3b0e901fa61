package main

// These make a second scheduler, whose work is spread over goroutines.

type ticket struct{ name string }

var lastTicket *ticket

//go:noinline
func shifts() {
	lastTicket = &ticket{said}
	if !shift(lastTicket) {
		complain(said)
	}
}

//go:noinline
func shift(t *ticket) bool {
	if fit, refused := survey(); fit > refused {
		go deliver(t)
		return true
	}
	simulate()
	return false
}

//go:noinline
func survey() (fit, refused int) {
	if filter(nodes) == 0 {
		return 0, len(nodes)
	}
	return 1, 0
}

//go:noinline
func filter(all []*node) int {
	for _, n := range all {
		go weigh(n)
	}
	return len(said)
}

//go:noinline
func simulate() { go weigh(nodes[0]) }

//go:noinline
func weigh(n *node) bool { return ask(n.name) && ask(said) }

//go:noinline
func ask(plugin string) bool { say(plugin); return plugin != "" }

//go:noinline
func complain(why string) { say(why) }

//go:noinline
func deliver(t *ticket) bool { return ask(t.name) && said != "" }
