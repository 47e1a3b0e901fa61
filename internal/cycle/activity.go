package cycle

import "time"

// Activity is what a scheduler is doing at one moment, as far as the budget needs to know.
type Activity struct {
	// Busy is the time that it has spent in cycles, the open one included.
	Busy time.Duration
	// Open is the age of the open cycle, and Last the length of the one before.
	Open, Last time.Duration
	Walks      WalkActivity
}

// WalkActivity says which walks over the nodes are worth a window. A walk is wanted if
// every node refuses its request, and the reasons have not been counted lately.
type WalkActivity struct {
	// Walking is set while a walk is under way. Wanted is set if that one is wanted, and
	// Unseen if not even a few of its nodes have been seen.
	Walking, Wanted, Unseen bool
	// Cost estimates what it takes to trace a wanted walk, and Reach what it takes to trace
	// a cycle from its start to the end of one. Both are 0 if there has been none lately.
	Cost, Reach time.Duration
	// AnyUnseen is set if a walk has lately been Unseen, and FirstUnseen if that was the first of its cycle.
	AnyUnseen, FirstUnseen bool
	// Asked is set if the user asked for the wanted walks by name.
	Asked bool
	// Counted is how many wanted walks have been seen whole so far.
	Counted uint64
}
