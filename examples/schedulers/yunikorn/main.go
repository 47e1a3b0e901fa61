// Command yunikorn runs YuniKorn's core under its Kubernetes shim. The project's own
// command also serves its web application on every interface. This one serves only
// the metrics, at the address that is its argument. KUBECONFIG names the cluster.
package main

import (
	"errors"
	"fmt"
	"net/http"
	"os"

	"github.com/apache/yunikorn-core/pkg/entrypoint"
	"github.com/apache/yunikorn-k8shim/pkg/client"
	"github.com/apache/yunikorn-k8shim/pkg/conf"
	"github.com/apache/yunikorn-k8shim/pkg/plugin/predicates"
	"github.com/apache/yunikorn-k8shim/pkg/shim"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

func main() {
	fmt.Fprintln(os.Stderr, "yunikorn:", run(os.Args[1:]))
	os.Exit(1)
}

// run returns only if it fails.
func run(args []string) error {
	if len(args) != 1 {
		return errors.New("give the address of the metrics, such as 127.0.0.1:9080")
	}
	predicates.EnableOptionalKubernetesFeatureGates()
	settings, err := client.LoadBootstrapConfigMaps()
	if err != nil {
		return fmt.Errorf("read the ConfigMaps: %w", err)
	}
	if err := conf.UpdateConfigMaps(settings, true); err != nil {
		return fmt.Errorf("apply the ConfigMaps: %w", err)
	}
	const manualScheduling, webApplication = false, false
	core := entrypoint.StartAllServicesWithParams(manualScheduling, webApplication)
	if err := shim.NewShimScheduler(core.RMProxy, conf.GetSchedulerConf(), settings).Run(); err != nil {
		return fmt.Errorf("start the shim: %w", err)
	}
	return http.ListenAndServe(args[0], promhttp.Handler())
}
