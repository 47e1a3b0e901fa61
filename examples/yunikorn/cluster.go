package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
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

// nodeIndex is the inverse of nodeName.
func nodeIndex(name string) int {
	i, _ := strconv.Atoi(strings.TrimPrefix(name, "node-")) // The core knows no other nodes.
	return i
}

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
	deadline := time.Now().Add(5 * time.Minute)
	for !known() || s.nodesAccepted.Load() < int64(s.nodes) {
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
	logError(s.core.RMProxy.UpdateNode(&si.NodeRequest{RmID: rmID, Nodes: nodes}))
}

// addForeignPods fills the nodes from the given one on with pods that another scheduler
// placed. It leaves one core free on each.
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
	apps := []*si.AddApplicationRequest{{
		ApplicationID: id, QueueName: queue, PartitionName: partition, PlaceholderAsk: gang,
		Ugi: &si.UserGroupInformation{User: "tenant", Groups: []string{"tenants"}},
	}}
	logError(s.core.RMProxy.UpdateApplication(&si.ApplicationRequest{RmID: rmID, New: apps}))
}

func (s *shim) removeApp(id string) {
	apps := []*si.RemoveApplicationRequest{{ApplicationID: id, PartitionName: partition}}
	logError(s.core.RMProxy.UpdateApplication(&si.ApplicationRequest{RmID: rmID, Remove: apps}))
}

// request returns a new request of app for n cores.
func (s *shim) request(app string, n int) *si.Allocation {
	name := app + "-exec-" + strconv.FormatUint(s.serial.Add(1), 10)
	r := &si.Allocation{
		AllocationKey: name, ApplicationID: app, PartitionName: partition, ResourcePerAlloc: cores(n),
		PreemptionPolicy: &si.PreemptionPolicy{AllowPreemptSelf: true, AllowPreemptOther: true},
	}
	if s.uids {
		// The Kubernetes shim does the same: the pod's name is only a tag.
		r.AllocationKey = uidOf(name)
		setTag(r, common.DomainK8s+common.GroupMeta+common.KeyPodName, name)
	}
	return r
}

// uidOf returns a UID that looks random, but is the same in every run.
func uidOf(name string) string {
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

func setTag(r *si.Allocation, key, value string) {
	if r.AllocationTags == nil {
		r.AllocationTags = map[string]string{}
	}
	r.AllocationTags[key] = value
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
	logError(s.core.RMProxy.UpdateAllocation(r))
}
