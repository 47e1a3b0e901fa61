package agent

import (
	"sync"
	"time"
)

// An expiringLock lets one goroutine at a time read a binary, so that their memory does not add up.
// It is released by itself after some time, so that a hung file system cannot block the others.
type expiringLock struct {
	held    semaphore
	longest time.Duration
}

func newExpiringLock(longest time.Duration) expiringLock {
	return expiringLock{held: make(semaphore, 1), longest: longest}
}

// acquire waits for the lock, and returns the function that gives it back.
func (l expiringLock) acquire() (release func()) {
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
