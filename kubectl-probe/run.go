package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/cli-runtime/pkg/printers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/schedprobe/schedprobe/kubectl-probe/internal/pod"
	"github.com/schedprobe/schedprobe/kubectl-probe/internal/problem"
	"github.com/schedprobe/schedprobe/kubectl-probe/internal/remote"
)

// A runner runs one command on the scheduler's node.
type runner struct {
	config    *rest.Config
	client    kubernetes.Interface
	command   command
	options   *options
	recording *recording
	// The first Ctrl-C cancels interrupted, which lets probe finish. The second cancels aborted.
	interrupted, aborted context.Context
}

// interruptedCode is what a shell gives a command that Ctrl-C has killed.
const interruptedCode exitCode = 130

func run(ctx context.Context, c command, o *options) (err error) {
	r := &runner{command: c, options: o}
	if err := r.connect(); err != nil {
		return err
	}
	if isJanitor() {
		return runJanitor(r.client, o.namespace, os.Getenv(janitorVariable))
	}
	r.interrupted, r.aborted = handleSignals(ctx)
	defer func() {
		if errors.Is(err, context.Canceled) && r.interrupted.Err() != nil {
			err = interruptedCode
		}
	}()
	p, err := makePlan(r.interrupted, r.client, c, o)
	if err != nil {
		return err
	}
	if p.scheduler.Warning != "" {
		say("warning: " + p.scheduler.Warning)
	}
	if o.dryRun {
		say(fmt.Sprintf("probe would run in this pod with the arguments %q", p.args))
		return new(printers.YAMLPrinter).PrintObj(p.spec.Pod(), os.Stdout)
	}
	r.recording, err = newRecording(o.write, o.overwrite)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, r.recording.Close()) }()
	return r.execute(p)
}

func (r *runner) connect() (err error) {
	r.config, err = r.options.kubectl.ToRESTConfig()
	if err == nil {
		r.config.QPS = 20
		r.config.Burst = 40
		r.config.WarningHandler = rest.NewWarningWriter(os.Stderr, rest.WarningWriterOptions{Deduplicate: true})
		r.client, err = kubernetes.NewForConfig(r.config)
	}
	if err != nil {
		return &problem.Error{Step: "read the kubeconfig", Cause: err, Fix: "check that kubectl get pods works"}
	}
	return nil
}

func handleSignals(ctx context.Context) (interrupted, aborted context.Context) {
	aborted, abort := context.WithCancel(ctx)
	interrupted, interrupt := context.WithCancel(aborted)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		interrupt()
		<-signals
		abort()
	}()
	// A raw terminal's handler catches these, so they would otherwise not end the plugin.
	abortSignals := []os.Signal{syscall.SIGQUIT}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		abortSignals = append(abortSignals, syscall.SIGHUP)
	}
	abortRequests := make(chan os.Signal, 1)
	signal.Notify(abortRequests, abortSignals...)
	go func() {
		<-abortRequests
		abort()
	}()
	return interrupted, aborted
}

func newPodName() string { return "kubectl-probe-" + rand.String(8) }

var errLacksSysAdmin = errors.New("the pod lacks CAP_SYS_ADMIN")

// execute tries the plan with the least privileges first, and adds CAP_SYS_ADMIN only if the kernel demands it.
func (r *runner) execute(p plan) error {
	if err := pod.CheckPermissions(r.interrupted, r.client, p.spec.Namespace); err != nil {
		return err
	}
	pod.DeleteLeftovers(r.interrupted, r.client, p.spec.Namespace)
	where := "on the node " + p.scheduler.Node
	if p.scheduler.Pod != "" {
		where = "in " + p.scheduler.Pod + ", " + where
	}
	say(fmt.Sprintf("%s is %s; starting the pod %s/%s there", p.scheduler.Name, where, p.spec.Namespace, p.spec.Name))
	err := r.runInPod(p)
	if !errors.Is(err, errLacksSysAdmin) {
		return err
	}
	p.spec.Name = newPodName()
	p.spec.SysAdmin = true
	say("the node's kernel demands CAP_SYS_ADMIN, so starting the pod " + p.spec.Name + " with it; " +
		"to try without it, give --sys-admin=never")
	return r.runInPod(p)
}

// runInPod starts the pod, runs probe in it and deletes it.
func (r *runner) runInPod(p plan) error {
	j, err := startJanitor(r.client, p.spec.Namespace, p.spec.Name)
	if err != nil {
		return err
	}
	defer j.deletePod()
	if err := pod.Start(r.interrupted, r.client, p.spec); err != nil {
		return err
	}
	started := remote.Pod{Config: r.config, Client: r.client, Namespace: p.spec.Namespace, Name: p.spec.Name}
	if err := started.Ping(r.interrupted); err != nil {
		return err
	}
	if p.spec.Attaches && !p.spec.SysAdmin && r.options.sysAdmin == "auto" {
		lacks, err := started.LacksSysAdmin(r.interrupted)
		if lacks {
			return errLacksSysAdmin
		}
		if err != nil {
			return err
		}
	}
	finishing, finish := context.WithCancel(r.interrupted)
	defer finish()
	deadline := time.AfterFunc(r.options.deadline, func() {
		say(fmt.Sprint("the --deadline of ", r.options.deadline, " has passed, so probe is finishing"))
		finish()
	})
	defer deadline.Stop()
	code, err := started.Run(r.aborted, remote.Command{
		Args: p.args, ReadsKeys: r.command.hasScreen, Recording: r.recording, Interrupt: finishing,
	})
	if code == killedCode {
		return problem.New("run probe", "it was killed",
			"check whether its pod was deleted or evicted, or ran out of memory")
	}
	if code != 0 && err == nil {
		return exitCode(code)
	}
	return err
}

// killedCode is what a container runtime reports after SIGKILL.
const killedCode = 128 + 9
