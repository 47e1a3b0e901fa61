package insn

import "errors"

// An Entry is where to see a function begin, with its arguments and stack
// pointer as the caller left them.
type Entry struct {
	Site Inst
	// Retries are the jumps that start the function again after its stack has
	// grown. Each is followed by a second hit of Site for the same call.
	Retries []Inst
}

// TunedEntry returns the cheapest place to see the function begin.
func (c *Code) TunedEntry() (Entry, error) {
	i, ok := c.arch.prologue(c)
	switch {
	case !ok:
		return c.PlainEntry()
	case c.Insts[i].Flow == Branch:
		e, err := c.withRetries(i)
		e.Site.StackCheck = true
		return Entry{Site: e.Site}, err
	default:
		return Entry{Site: c.Insts[i]}, nil
	}
}

// PlainEntry returns the function's first instruction.
func (c *Code) PlainEntry() (Entry, error) { return c.withRetries(0) }

func (c *Code) withRetries(site int) (Entry, error) {
	e := Entry{Site: c.Insts[site]}
	if e.Site.unprobeable {
		return Entry{}, errors.New("it begins with an instruction that the kernel cannot probe")
	}
	for i, inst := range c.Insts {
		if !inst.jumps() || inst.Target < c.Insts[0].Addr || inst.Target > e.Site.Addr {
			continue
		}
		if inst.Flow != Jump || !c.followsCall(i) {
			return Entry{}, errors.New("it loops back to its first instruction, " +
				"so a probe cannot tell a new call from another turn of the loop")
		}
		e.Retries = append(e.Retries, inst)
	}
	return e, nil
}

// followsCall reports whether straight-line code leads from a call to
// instruction i, as it does from the call of runtime.morestack.
func (c *Code) followsCall(i int) bool {
	i--
	for i >= 0 && c.Insts[i].Flow == Next {
		i--
	}
	return i >= 0 && c.Insts[i].Flow == Call
}

// Returns lists the instructions by which the function returns.
func (c *Code) Returns() ([]Inst, error) {
	var returns []Inst
	for _, inst := range c.Insts {
		if _, inside := c.Index(inst.Target); inst.Flow == Jump && !inside {
			return nil, errors.New("it ends in a jump to another function, so it has no return of its own")
		}
		if inst.Flow == Return {
			returns = append(returns, inst)
		}
	}
	return returns, nil
}

// AfterCall returns the cheapest place at which the call that is instruction i is seen to have
// returned. No other path leads there, and the stack pointer has not moved.
func (c *Code) AfterCall(i int) (_ Inst, ok bool) {
	walk := NewResultTracker(nil)
	at, ok := walk.Advance(c, i+1)
	if ok && !walk.Joined && walk.Popped == 0 && at.Flow != Return {
		return at, true
	}
	walk = NewResultTracker(nil)
	at, isPlain := walk.First(c, i+1)
	// Where a call pushes nothing, as on arm64, effects are not decoded. Any instruction that can be probed will do.
	canProbe := at.Len > 0 && !at.unprobeable
	isSafe := isPlain || c.arch.CallPush == 0 && canProbe
	return at, isSafe && !walk.Joined
}
