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

// A visit is one command's stay on the scheduler's node.
type visit struct {
	config    *rest.Config
	client    kubernetes.Interface
	command   command
	options   *options
	recording *recording
	// The first Ctrl-C ends interrupted, which lets probe finish. The second ends abandoned.
	interrupted, abandoned context.Context
}

// interruptedCode is what a shell gives a command that Ctrl-C has killed.
const interruptedCode exitCode = 130

func run(ctx context.Context, c command, o *options) (err error) {
	v := &visit{command: c, options: o}
	if err := v.connect(); err != nil {
		return err
	}
	if isJanitor() {
		return beJanitor(v.client, o.namespace, os.Getenv(janitorVariable))
	}
	v.interrupted, v.abandoned = handleSignals(ctx)
	defer func() {
		if errors.Is(err, context.Canceled) && v.interrupted.Err() != nil {
			err = interruptedCode
		}
	}()
	p, err := makePlan(v.interrupted, v.client, c, o)
	if err != nil {
		return err
	}
	if p.scheduler.Doubt != "" {
		say("warning: " + p.scheduler.Doubt)
	}
	if o.dryRun {
		say(fmt.Sprintf("in this pod it would run probe with the arguments %q", p.args))
		return new(printers.YAMLPrinter).PrintObj(p.spec.Pod(), os.Stdout)
	}
	v.recording, err = newRecording(o.write, o.overwrite)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, v.recording.Close()) }()
	return v.carryOut(p)
}

func (v *visit) connect() (err error) {
	v.config, err = v.options.kubectl.ToRESTConfig()
	if err == nil {
		v.config.QPS, v.config.Burst = 20, 40
		v.config.WarningHandler = rest.NewWarningWriter(os.Stderr, rest.WarningWriterOptions{Deduplicate: true})
		v.client, err = kubernetes.NewForConfig(v.config)
	}
	if err != nil {
		return &problem.Error{Step: "read the kubeconfig", Cause: err, Fix: "check that kubectl get pods works"}
	}
	return nil
}

func handleSignals(ctx context.Context) (interrupted, abandoned context.Context) {
	abandoned, abandon := context.WithCancel(ctx)
	interrupted, interrupt := context.WithCancel(abandoned)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		interrupt()
		<-signals
		abandon()
	}()
	// A raw terminal's handler catches these, so they would otherwise not end the plugin.
	lasts := []os.Signal{syscall.SIGQUIT}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		lasts = append(lasts, syscall.SIGHUP)
	}
	hungUp := make(chan os.Signal, 1)
	signal.Notify(hungUp, lasts...)
	go func() {
		<-hungUp
		abandon()
	}()
	return interrupted, abandoned
}

func newPodName() string { return "kubectl-probe-" + rand.String(8) }

var errLacksSysAdmin = errors.New("the pod lacks CAP_SYS_ADMIN")

// carryOut tries with the least privileges first.
func (v *visit) carryOut(p plan) error {
	if err := pod.CheckRights(v.interrupted, v.client, p.spec.Namespace); err != nil {
		return err
	}
	pod.Sweep(v.interrupted, v.client, p.spec.Namespace)
	where := "on the node " + p.scheduler.Node
	if p.scheduler.Pod != "" {
		where = "in " + p.scheduler.Pod + ", " + where
	}
	say(fmt.Sprintf("%s is %s; starting the pod %s/%s there", p.scheduler.Name, where, p.spec.Namespace, p.spec.Name))
	err := v.inPod(p)
	if !errors.Is(err, errLacksSysAdmin) {
		return err
	}
	p.spec.Name, p.spec.SysAdmin = newPodName(), true
	say("that node's kernel demands CAP_SYS_ADMIN too, so starting " + p.spec.Name + " with it; " +
		"--sys-admin=never tries without")
	return v.inPod(p)
}

// inPod starts the pod, runs probe in it and deletes it.
func (v *visit) inPod(p plan) error {
	j, err := startJanitor(v.client, p.spec.Namespace, p.spec.Name)
	if err != nil {
		return err
	}
	defer j.deletePod()
	if err := pod.Start(v.interrupted, v.client, p.spec); err != nil {
		return err
	}
	started := remote.Pod{Config: v.config, Client: v.client, Namespace: p.spec.Namespace, Name: p.spec.Name}
	if err := started.Ping(v.interrupted); err != nil {
		return err
	}
	if p.spec.Attaches && !p.spec.SysAdmin && v.options.sysAdmin == "auto" {
		lacks, err := started.LacksSysAdmin(v.interrupted)
		if lacks {
			return errLacksSysAdmin
		}
		if err != nil {
			return err
		}
	}
	finishing, finish := context.WithCancel(v.interrupted)
	defer finish()
	deadline := time.AfterFunc(v.options.deadline, func() {
		say(fmt.Sprint("the --deadline of ", v.options.deadline, " has come"))
		finish()
	})
	defer deadline.Stop()
	code, err := started.Run(v.abandoned, remote.Command{
		Args: p.args, ReadsKeys: v.command.hasScreen, Recording: v.recording, Interrupt: finishing,
	})
	if code == killedCode {
		return problem.New("run probe", "it was killed",
			"see whether its pod was deleted or evicted, or ran out of memory")
	}
	if code != 0 && err == nil {
		return exitCode(code)
	}
	return err
}

// killedCode is what a container runtime reports after SIGKILL.
const killedCode = 128 + 9
