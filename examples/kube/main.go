// Command kube runs a real etcd, kube-apiserver and scheduler on loopback,
// with nodes and pods that are only objects in the API.
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// options holds the command's flags.
type options struct {
	bin, scheduler, dir string
	// kind is that of a batch scheduler, or empty for kube-scheduler.
	kind string
	// groups switches on pod groups, which kube-apiserver and kube-scheduler have from 1.37.
	groups        bool
	nodes, qps    int
	extenderDelay time.Duration
	duration      time.Duration
}

const usage = `Runs a Kubernetes control plane with a simulated cluster.

Each command on stdin is answered with a line of JSON: what kube-scheduler itself
has counted so far, its pid, the name of the last pod, and the path of a kubeconfig.

  resume, pause  start and stop a stream of small pods
  pods N         add so many small pods
  misfit [N]     add pods that fit no node; the scheduler parks them for 5 minutes
  denied         add a pod whose binding an admission policy denies, at every retry
  long           add a pod with a name of 253 bytes, in a namespace of 63
  extended       add a pod that a slow extender must approve
  preempt        add a pod that must evict another
  list           also give every pod's node, or why it has none
  collect        make the scheduler collect its garbage
  halt           pause, and ask the scheduler only once what it has counted
  standby        start another scheduler, which finds the leader's lease taken
  orphan         start another scheduler, whose API server is dead
  counts, quit

Of those, all that add pods, and pause, answer once the scheduler has dealt with every pod.
These make pods wait, and answer at once:
  burst N        add so many small pods; a low --qps makes their bindings wait
  crowd N        add so many urgent pods that the slow extender must approve
  misfits N      add so many pods that fit no node; a low --qps makes their status writes wait
  shy N          add so many pods with anti-affinity
  residents N    add so many like those, which are on their nodes already
  gated          add a pod with a scheduling gate, for which there is no node yet
  ungate         remove that pod's gate
  wake, fit      add a node for it that is cordoned, or one that takes it
  freeze N, thaw stop the API server with so many pods on their way, and let it go on
  gang N         add a pod group of so many pods that each take a node; it needs --groups
  packed [N]     add pods that each take a node, for the scheduler's other profile, packer
  resize         add a pod that is on a node, and whose resize is deferred
  volume         add a pod whose volume is never provisioned
  churn          keep adding, changing and deleting pods that wait, until pause

With --kind, a batch scheduler runs in the place of kube-scheduler. These are its commands,
besides counts, list and quit. They do not wait for the scheduler to deal with a job.
  queue NAME CPUS   add a queue with a quota
  job NAME OPTION…  add a job: tasks=N, cpu=AMOUNT, queue=NAME and claim=NAME; gang if all its
                    tasks must start together; urgent if it may preempt; nowhere if no node has its label
  run NAME          mark a job's pods as running, so that another queue may reclaim their room
  delete NAME       remove a job's pods, or its workload
  stream            keep adding small jobs
  pause, resume     stop the scheduler's process just after a cycle, and let it go on

Flags:
`

// The children are told to die with the thread that started them.
func init() { runtime.LockOSThread() }

func main() {
	var o options
	flag.StringVar(&o.bin, "bin", "", "the directory of etcd and kube-apiserver")
	flag.StringVar(&o.scheduler, "scheduler", "", "the scheduler to run (default: the kube-scheduler in --bin)")
	flag.StringVar(&o.kind, "kind", "", "what --scheduler is, if not kube-scheduler: volcano, kueue or yunikorn")
	flag.BoolVar(&o.groups, "groups", false, "switch on pod groups, which need Kubernetes 1.37 or later")
	flag.StringVar(&o.dir, "dir", "", "where to make a directory for their files (default: the temporary one)")
	flag.IntVar(&o.nodes, "nodes", 100, "nodes in the cluster; three in ten are tainted")
	flag.IntVar(&o.qps, "qps", 5000, "requests a second that the scheduler may send, and the size of a burst")
	flag.DurationVar(&o.extenderDelay, "extender-delay", 300*time.Millisecond, "how long the extender takes (0: none)")
	flag.DurationVar(&o.duration, "duration", 0, "exit after this long (0: run until interrupted)")
	flag.Usage = func() {
		fmt.Fprint(os.Stderr, usage)
		flag.PrintDefaults()
	}
	flag.Parse()
	if err := run(o); err != nil {
		fmt.Fprintln(os.Stderr, "kube:", err)
		os.Exit(1)
	}
}

func run(o options) error {
	if o.bin == "" || o.nodes < 1 {
		return errors.New("give --bin, and at least one node; make demo-kube installs the programs")
	}
	if o.kind != "" && (batchSchedulers[o.kind] == nil || o.scheduler == "") {
		return errors.New("--kind is volcano, kueue or yunikorn, and needs --scheduler")
	}
	if o.qps < 1 {
		return errors.New("--qps must be at least 1")
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGPIPE)
	defer stop()
	if o.duration > 0 {
		time.AfterFunc(o.duration, stop)
	}
	plane, err := startPlane(ctx, o)
	defer plane.stop()
	if err == nil {
		err = runScheduler(ctx, &cluster{nodes: o.nodes, plane: plane}, o)
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func runScheduler(ctx context.Context, c *cluster, o options) error {
	if o.kind == "" {
		if err := c.startScheduler(ctx, o); err != nil {
			return err
		}
		return serve(ctx, c.handle)
	}
	b := &batchCluster{cluster: c, scheduler: batchSchedulers[o.kind], jobs: map[string]job{}}
	if err := b.scheduler.start(ctx, c.plane, o); err != nil {
		return err
	}
	return serve(ctx, b.handle)
}

func serve(ctx context.Context, handle func(context.Context, string) (counts, error)) error {
	// The end of stdin ends nothing, so that the example can run in the background.
	commands := make(chan string)
	go func() {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			if line := strings.ToLower(strings.TrimSpace(lines.Text())); line != "" {
				commands <- line
			}
		}
	}()
	for command := "counts"; command != "quit"; {
		answer, err := handle(ctx, command)
		if err == nil {
			err = json.NewEncoder(os.Stdout).Encode(answer)
		}
		if errors.Is(err, errUnknownCommand) {
			fmt.Fprintln(os.Stderr, "kube:", err)
		} else if err != nil {
			return err
		}
		select {
		case command = <-commands:
		case <-ctx.Done():
			return nil
		}
	}
	return nil
}
