package cycle

import "fmt"

// An Output takes the results of one attachment: the header, then cycles, each
// before its async work, and summaries. It may buffer them until Flush. It may block, and must not change
// what it is given. Any error but Undelivered ends the attachment.
type Output interface {
	Header(*Header) error
	Cycle(*Cycle) error
	Async(*Async) error
	Stuck(*Stuck) error
	Summary(*Summary) error
	Flush() error
}

// Undelivered is the error of an Output that lost so many cycles, and can go on.
type Undelivered uint64

func (u Undelivered) Error() string { return fmt.Sprintf("%d cycles were not delivered", uint64(u)) }
