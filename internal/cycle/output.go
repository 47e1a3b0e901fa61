package cycle

// An Output takes the results of one attachment: the header, then cycles, each
// before its async work, and the rest as they come. It may buffer them until Flush. It
// may block, and must not change what it is given. An error ends the attachment.
type Output interface {
	Header(*Header) error
	Cycle(*Cycle) error
	Async(*Async) error
	Stuck(*Stuck) error
	// Wait takes a kept wait that has ended in a binding.
	Wait(*Wait) error
	// Listing takes each listing of the waiting requests. The final one comes before the final summary.
	Listing(*Listing) error
	// Overdue takes a report on the open bindings, while the oldest is older than --stuck.
	Overdue(*OpenBindings) error
	Summary(*Summary) error
	Flush() error
}

// Discard is an Output that takes everything and does nothing. Embed it in one
// that wants only some of the results.
type Discard struct{}

// Header implements Output.
func (Discard) Header(*Header) error { return nil }

// Cycle implements Output.
func (Discard) Cycle(*Cycle) error { return nil }

// Async implements Output.
func (Discard) Async(*Async) error { return nil }

// Stuck implements Output.
func (Discard) Stuck(*Stuck) error { return nil }

// Wait implements Output.
func (Discard) Wait(*Wait) error { return nil }

// Listing implements Output.
func (Discard) Listing(*Listing) error { return nil }

// Overdue implements Output.
func (Discard) Overdue(*OpenBindings) error { return nil }

// Summary implements Output.
func (Discard) Summary(*Summary) error { return nil }

// Flush implements Output.
func (Discard) Flush() error { return nil }

// Join returns an Output that gives each result to all of these, until one fails.
func Join(all ...Output) Output {
	return OutputFunc(func(write func(Output) error) error {
		for _, o := range all {
			if err := write(o); err != nil {
				return err
			}
		}
		return nil
	})
}

// An OutputFunc is an Output made of one function. Each call of a method reaches it as a closure,
// which it can queue, or run on any number of other outputs.
type OutputFunc func(write func(Output) error) error

// Header implements Output.
func (r OutputFunc) Header(h *Header) error { return r(func(o Output) error { return o.Header(h) }) }

// Cycle implements Output.
func (r OutputFunc) Cycle(c *Cycle) error { return r(func(o Output) error { return o.Cycle(c) }) }

// Async implements Output.
func (r OutputFunc) Async(a *Async) error { return r(func(o Output) error { return o.Async(a) }) }

// Stuck implements Output.
func (r OutputFunc) Stuck(s *Stuck) error { return r(func(o Output) error { return o.Stuck(s) }) }

// Wait implements Output.
func (r OutputFunc) Wait(w *Wait) error { return r(func(o Output) error { return o.Wait(w) }) }

// Listing implements Output.
func (r OutputFunc) Listing(l *Listing) error { return r(func(o Output) error { return o.Listing(l) }) }

// Overdue implements Output.
func (r OutputFunc) Overdue(b *OpenBindings) error {
	return r(func(o Output) error { return o.Overdue(b) })
}

// Summary implements Output.
func (r OutputFunc) Summary(s *Summary) error { return r(func(o Output) error { return o.Summary(s) }) }

// Flush implements Output.
func (r OutputFunc) Flush() error { return r(Output.Flush) }
