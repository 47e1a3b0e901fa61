package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// A batchCluster is a cluster with a batch scheduler.
type batchCluster struct {
	*cluster
	scheduler batchScheduler
	jobs      map[string]job
	// streams is set if small jobs keep coming while it is not paused.
	streams bool
	// paused is nil while the scheduler runs. Otherwise it holds the counts from just before the pause.
	paused *counts
}

// handle carries out one line of stdin, and returns the answer to it.
func (c *batchCluster) handle(ctx context.Context, command string) (_ counts, err error) {
	var requests map[string]pod
	switch words := strings.Fields(command); {
	case command == "counts":
	case command == "list":
		requests, err = c.scheduler.list(ctx, c.cluster)
	case command == "stream":
		c.streams = true
		err = c.resume(ctx)
	case command == "resume":
		err = c.resume(ctx)
	case command == "pause":
		err = c.halt(ctx)
	case words[0] == "job" && len(words) > 1:
		err = c.addJob(ctx, words[1], words[2:])
	case words[0] == "delete" && len(words) == 2 && c.jobs[words[1]].name != "":
		err = c.scheduler.deleteJob(ctx, c.plane, c.jobs[words[1]])
	case words[0] == "run" && len(words) == 2 && c.jobs[words[1]].name != "":
		err = c.runTasks(ctx, c.jobs[words[1]])
	case words[0] == "queue" && len(words) == 3:
		err = c.addQueue(ctx, words[1], words[2])
	default:
		err = errUnknownCommand
	}
	if err != nil {
		return counts{}, err
	}
	answer, err := c.counts(ctx)
	answer.Pods = requests
	return answer, err
}

func (c *batchCluster) counts(ctx context.Context) (answer counts, err error) {
	if c.paused != nil {
		answer = *c.paused
	} else {
		var values metrics
		values, err = c.scrape(ctx, "http")
		cycles, seconds := c.scheduler.cycles(values)
		answer.Cycles, answer.CycleSeconds = uint64(cycles), seconds
	}
	answer.PID, answer.Kubeconfig = c.schedulerProcess.Pid, c.file("kubeconfig")
	answer.Seconds = time.Since(c.started).Seconds()
	return answer, err
}

func (c *batchCluster) resume(ctx context.Context) error {
	c.paused = nil
	if c.streams && c.stopStream == nil {
		c.startStream(ctx, func(ctx context.Context) error {
			return c.scheduler.addJob(ctx, c.plane, job{name: c.nextName("web"), queue: "default", cpu: "1m", tasks: 1})
		})
	}
	return c.schedulerProcess.Signal(syscall.SIGCONT)
}

// halt ends the stream, and stops the scheduler's process just after a cycle.
func (c *batchCluster) halt(ctx context.Context) error {
	if err := c.pause(); err != nil || c.paused != nil {
		return err
	}
	before, err := c.counts(ctx)
	if err != nil {
		return err
	}
	var now counts
	err = poll(ctx, func() (_ bool, err error) {
		time.Sleep(150 * time.Millisecond)
		now, err = c.counts(ctx)
		return c.streams || now.Cycles > before.Cycles, err
	})
	if err != nil {
		return err
	}
	c.paused = &now
	return c.schedulerProcess.Signal(syscall.SIGSTOP)
}

func (c *batchCluster) addJob(ctx context.Context, name string, options []string) error {
	j, err := parseJob(name, options)
	if err != nil {
		return err
	}
	c.jobs[name] = j
	return c.scheduler.addJob(ctx, c.plane, j)
}

func (c *batchCluster) addQueue(ctx context.Context, name, quota string) error {
	cpus, err := strconv.Atoi(quota)
	if err != nil {
		return fmt.Errorf("%s: %w", quota, errUnknownCommand)
	}
	return c.scheduler.addQueue(ctx, c.plane, name, cpus)
}
