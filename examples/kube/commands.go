package main

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"
)

var errUnknownCommand = errors.New("unknown command: see --help")

// handle carries out one line of stdin, and returns the answer to it.
func (c *cluster) handle(ctx context.Context, command string) (counts, error) {
	verb, argument, _ := strings.Cut(command, " ")
	if verb == "counts" {
		return c.counts(ctx)
	}
	if err := c.pause(); err != nil {
		return counts{}, err
	}
	switch verb {
	case "resume":
		c.startStream(ctx, c.addSmall)
		return c.counts(ctx)
	case "halt":
		time.Sleep(100 * time.Millisecond)
		return c.counts(ctx)
	case "collect":
		_, err := c.do(ctx, http.MethodGet, "https://"+c.scheduler+"/debug/pprof/heap?gc=1", "")
		return counts{}, err
	case "standby":
		pid, err := c.startStandby(ctx)
		return counts{OtherPID: pid}, err
	case "orphan":
		pid, err := c.startOrphan()
		return counts{OtherPID: pid}, err
	}
	if err := c.makePodsWait(ctx, verb, argument); !errors.Is(err, errUnknownCommand) {
		answer, countErr := c.counts(ctx)
		answer.LastPod = c.lastPod
		return answer, cmp.Or(err, countErr)
	}
	if err := c.addPods(ctx, verb, argument); err != nil {
		return counts{}, err
	}
	answer, err := c.settle(ctx)
	answer.LastPod = c.lastPod
	if err == nil && verb == "list" {
		answer.Pods, err = c.list(ctx)
	}
	return answer, err
}

// addPods adds the pods that a command asks for.
func (c *cluster) addPods(ctx context.Context, verb, argument string) error {
	switch verb {
	case "pods":
		n, _ := strconv.Atoi(argument)
		for range n {
			if err := c.addSmall(ctx); err != nil {
				return err
			}
		}
		return nil
	case "misfit":
		n, _ := strconv.Atoi(cmp.Or(argument, "1"))
		c.misfits += uint64(max(n, 0))
		return c.addMany(ctx, n, func() podSpec { return oversizedPod(c.nextName("misfit")) })
	case "extended":
		return c.addPlaceable(ctx, podSpec{name: c.nextName("extended"), resource: licence, amount: "1"})
	case "preempt":
		return c.preempt(ctx)
	case "denied":
		return c.addDenied(ctx)
	case "long":
		return c.addLong(ctx)
	case "pause", "list":
		return nil
	default:
		return errUnknownCommand
	}
}

// startStream calls step a hundred times a second, which leaves a small machine some rest.
func (c *cluster) startStream(ctx context.Context, step func(context.Context) error) {
	stop := make(chan struct{})
	stopped := make(chan error, 1)
	go func() { stopped <- stream(ctx, step, stop) }()
	c.stopStream = func() error {
		close(stop)
		return <-stopped
	}
}

func stream(ctx context.Context, step func(context.Context) error, stop <-chan struct{}) error {
	tick := time.Tick(10 * time.Millisecond)
	for {
		select {
		case <-tick:
		case <-stop:
			return nil
		}
		if err := step(ctx); err != nil {
			return err
		}
	}
}

// pause ends the stream, if there is one, and returns the error that ended it early.
func (c *cluster) pause() error {
	stop := c.stopStream
	if stop == nil {
		return nil
	}
	c.stopStream = nil
	return stop()
}
