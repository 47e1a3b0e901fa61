package main

import (
	"errors"
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/apache/yunikorn-scheduler-interface/lib/go/common"
	"github.com/apache/yunikorn-scheduler-interface/lib/go/si"
)

const nodeCores = 16

func cores(n int) *si.Resource {
	return &si.Resource{Resources: map[string]*si.Quantity{common.CPU: {Value: int64(n) * 1000}}}
}

func pods(n int64) *si.Resource {
	return &si.Resource{Resources: map[string]*si.Quantity{"pods": {Value: n}}}
}

func nodeName(i int) string { return "node-" + strconv.Itoa(i) }

// buildCluster adds the nodes and what already runs on them.
func (s *shim) buildCluster() error {
	s.updateNodes(si.NodeInfo_CREATE)
	if s.load.occupy != nil {
		s.load.occupy(s)
	}
	// The core forgets a user whose last pod ends, and panics if that happens in
	// mid-cycle. So the tenant keeps one pod, which takes no core.
	s.addApp("resident", "root.background", nil)
	pod := s.request("resident", 0)
	pod.NodeID, pod.ResourcePerAlloc = nodeName(0), pods(1)
	s.update(pod, nil)

	// The core handles events in order, so it has done all of the above once it
	// knows that pod.
	p := s.core.Scheduler.GetClusterContext().GetPartitionWithoutClusterID(partition)
	known := func() bool {
		app := p.GetApplication("resident")
		return app != nil && len(app.GetAllAllocations()) > 0
	}
	for deadline := time.Now().Add(5 * time.Minute); !known() || s.nodesAccepted.Load() < int64(s.nodes); {
		if time.Now().After(deadline) {
			return errors.New("build the cluster: the core did not accept every node within 5 minutes")
		}
		time.Sleep(5 * time.Millisecond)
	}
	return nil
}

func (s *shim) updateNodes(action si.NodeInfo_ActionFromRM) {
	nodes, size := make([]*si.NodeInfo, s.nodes), cores(nodeCores)
	maps.Copy(size.Resources, pods(110).Resources)
	for i := range nodes {
		nodes[i] = &si.NodeInfo{
			NodeID: nodeName(i), Action: action, SchedulableResource: size,
			Attributes: map[string]string{common.NodePartition: partition},
		}
	}
	complain(s.core.RMProxy.UpdateNode(&si.NodeRequest{RmID: rmID, Nodes: nodes}))
}

// addForeignPods leaves one core free on each node from the given one on, with
// pods that another scheduler placed.
func (s *shim) addForeignPods(from int) {
	for i := from; i < s.nodes; i++ {
		s.update(&si.Allocation{
			AllocationKey: fmt.Sprintf("foreign-%d", i), NodeID: nodeName(i), PartitionName: partition,
			ResourcePerAlloc: cores(nodeCores - 1),
			AllocationTags:   map[string]string{common.Foreign: common.AllocTypeDefault},
		}, nil)
	}
}

func (s *shim) addApp(id, queue string, gang *si.Resource) {
	complain(s.core.RMProxy.UpdateApplication(&si.ApplicationRequest{RmID: rmID, New: []*si.AddApplicationRequest{{
		ApplicationID: id, QueueName: queue, PartitionName: partition, PlaceholderAsk: gang,
		Ugi: &si.UserGroupInformation{User: "tenant", Groups: []string{"tenants"}},
	}}}))
}

func (s *shim) removeApp(id string) {
	complain(s.core.RMProxy.UpdateApplication(&si.ApplicationRequest{RmID: rmID, Remove: []*si.RemoveApplicationRequest{{
		ApplicationID: id, PartitionName: partition,
	}}}))
}

// request returns a new request of app for n cores.
func (s *shim) request(app string, n int) *si.Allocation {
	return &si.Allocation{
		AllocationKey: app + "-exec-" + strconv.FormatUint(s.serial.Add(1), 10),
		ApplicationID: app, PartitionName: partition, ResourcePerAlloc: cores(n),
		PreemptionPolicy: &si.PreemptionPolicy{AllowPreemptSelf: true, AllowPreemptOther: true},
	}
}

// finished is the release of an allocation whose pod has ended.
func finished(a *si.Allocation) *si.AllocationRelease {
	return &si.AllocationRelease{
		PartitionName: partition, ApplicationID: a.ApplicationID, AllocationKey: a.AllocationKey,
		TerminationType: si.TerminationType_STOPPED_BY_RM,
	}
}

// update submits a request and a release; either may be nil.
func (s *shim) update(request *si.Allocation, release *si.AllocationRelease) {
	r := &si.AllocationRequest{RmID: rmID}
	if request != nil {
		r.Allocations = []*si.Allocation{request}
	}
	if release != nil {
		r.Releases = &si.AllocationReleasesRequest{AllocationsToRelease: []*si.AllocationRelease{release}}
	}
	complain(s.core.RMProxy.UpdateAllocation(r))
}
