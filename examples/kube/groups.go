package main

import (
	"context"
	"fmt"
)

const groupsGate = "--feature-gates=GenericWorkload=true"

// addGang adds a pod group whose members must all be placed together.
func (c *cluster) addGang(ctx context.Context, members int) error {
	const group = `{"metadata": {"name": %q}, "spec": {"schedulingPolicy": {"gang": {"minCount": %d}}}}`
	name := c.nextName("gang")
	const path = "/apis/scheduling.k8s.io/v1beta1/namespaces/default/podgroups"
	if err := c.create(ctx, path, group, name, members); err != nil {
		return err
	}
	for member := range members {
		p := podSpec{name: fmt.Sprint(name, "-", member), resource: "cpu", amount: "30"}
		p.more = fmt.Sprintf(`"schedulingGroup": {"podGroupName": %q}`, name)
		if err := c.addPod(ctx, p); err != nil {
			return err
		}
	}
	return nil
}
