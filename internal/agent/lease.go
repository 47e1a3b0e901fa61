package agent

import (
	"sync"
	"time"
)

// A lease is a lock that expires. It lets one goroutine at a time read a binary, so that
// their memory does not add up, and a goroutine whose file system hangs loses it.
type lease struct {
	held    semaphore
	longest time.Duration
}

func newLease(longest time.Duration) lease { return lease{held: make(semaphore, 1), longest: longest} }

// acquire waits for the lease, and returns the function that gives it back.
func (l lease) acquire() (release func()) {
	l.held.acquire()
	releaseOnce := sync.OnceFunc(l.held.release)
	expiry := time.AfterFunc(l.longest, releaseOnce)
	return func() {
		expiry.Stop()
		releaseOnce()
	}
}

// A semaphore lets as many goroutines do something at once as its capacity.
type semaphore chan struct{}

func (s semaphore) acquire() { s <- struct{}{} }
func (s semaphore) release() { <-s }

func (s semaphore) tryAcquire() bool {
	select {
	case s <- struct{}{}:
		return true
	default:
		return false
	}
}
