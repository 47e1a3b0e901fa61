package main

import (
	"context"
	"fmt"
	"strings"
)

// yunikorn is YuniKorn's core under its Kubernetes shim.
type yunikorn struct {
	podJobs
	// queues holds each queue's configuration, as JSON.
	queues []string
}

const configMaps = "/api/v1/namespaces/default/configmaps"

func (y *yunikorn) settings() string {
	const partitions = `{"partitions": [{"name": "default", "placementrules": [{"name": "provided"}],
"queues": [{"name": "root", "submitacl": "*", "queues": [%s]}]}]}`
	queues := fmt.Sprintf(partitions, strings.Join(y.queues, ", "))
	const configMap = `{"metadata": {"name": "yunikorn-configs"}, "data": {"log.level": "WARN", "queues.yaml": %q}}`
	return fmt.Sprintf(configMap, queues)
}

func (y *yunikorn) start(ctx context.Context, p *plane, o options) error {
	y.queues = []string{`{"name": "default"}`}
	if err := p.create(ctx, configMaps, "%s", y.settings()); err != nil {
		return err
	}
	return p.startBatch(ctx, o, p.scheduler)
}

func (y *yunikorn) addQueue(ctx context.Context, p *plane, name string, cpus int) error {
	const queue = `{"name": %q, "properties": {"preemption.delay": "1s"},
"resources": {"max": {"vcore": "%[2]d"}, "guaranteed": {"vcore": "%[2]d"}}}`
	y.queues = append(y.queues, fmt.Sprintf(queue, name, cpus))
	return p.patch(ctx, configMaps+"/yunikorn-configs", y.settings())
}

func (*yunikorn) addJob(ctx context.Context, p *plane, j job) error {
	const appFormat = `"yunikorn.apache.org/app-id": %q, "yunikorn.apache.org/queue": "root.%s"`
	annotations := fmt.Sprintf(appFormat, j.name, j.queue)
	if j.gang {
		groups := fmt.Sprintf(`[{"name": "main", "minMember": %d, "minResource": {"cpu": %q}}]`, j.tasks, j.cpu)
		const format = `, "yunikorn.apache.org/task-group-name": "main", "yunikorn.apache.org/task-groups": %q`
		annotations += fmt.Sprintf(format, groups)
	}
	return p.addTasks(ctx, j, "yunikorn", annotations)
}

func (*yunikorn) cycles(m metrics) (count, seconds float64) {
	const metric = "yunikorn_scheduler_scheduling_cycle_milliseconds" // Despite its name, it holds seconds.
	return m.sum(metric + "_count"), m.sum(metric + "_sum")
}
