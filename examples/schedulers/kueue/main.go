// Command kueue runs Kueue's scheduler, with the controllers of its queues and workloads. The
// project's own manager also has webhooks and job integrations, which need certificates and a
// cluster. This one serves its metrics at the address that is its argument. KUBECONFIG names the cluster.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
	config "sigs.k8s.io/kueue/apis/config/v1beta2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
	"sigs.k8s.io/kueue/pkg/cache/queue"
	cache "sigs.k8s.io/kueue/pkg/cache/scheduler"
	"sigs.k8s.io/kueue/pkg/controller/core"
	"sigs.k8s.io/kueue/pkg/controller/core/indexer"
	"sigs.k8s.io/kueue/pkg/metrics"
	"sigs.k8s.io/kueue/pkg/scheduler"
	"sigs.k8s.io/kueue/pkg/scheduler/preemption/expectations"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "kueue:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 1 {
		return errors.New("give the address of the metrics, such as 127.0.0.1:8080")
	}
	ctrl.SetLogger(zap.New())
	metrics.Register()
	cluster, err := ctrl.GetConfig()
	if err := errors.Join(err, kueue.AddToScheme(scheme.Scheme)); err != nil {
		return err
	}
	manager, err := ctrl.NewManager(cluster, ctrl.Options{Metrics: server.Options{BindAddress: args[0]}})
	if err != nil {
		return fmt.Errorf("connect to the cluster: %w", err)
	}
	ctx := ctrl.SetupSignalHandler()
	if err := assemble(ctx, manager); err != nil {
		return fmt.Errorf("set up the controllers: %w", err)
	}
	return manager.Start(ctx)
}

// assemble gives a manager all that it is to run.
func assemble(ctx context.Context, manager ctrl.Manager) error {
	if err := indexer.Setup(ctx, manager.GetFieldIndexer()); err != nil {
		return err
	}
	client, preemptions, requeuer := manager.GetClient(), expectations.New(), queue.NewRequeuer()
	admitted := cache.New(client)
	pending := queue.NewManager(client, admitted, requeuer, queue.WithPreemptionExpectations(preemptions))
	go pending.CleanUpOnContext(ctx)

	_, err := core.SetupControllers(manager, pending, admitted, &config.Configuration{}, nil, preemptions, nil)
	events := manager.GetEventRecorderFor("kueue-admission") //nolint:staticcheck // Kueue takes no other recorder.
	admission := scheduler.New(pending, admitted, client, events, scheduler.WithPreemptionExpectations(preemptions))
	return errors.Join(err, manager.Add(requeuer), manager.Add(admission))
}
