# Kueue's admission cycle: pkg/scheduler in Kueue 0.17 to 0.19.
name: kueue
packages:
  scheduler: sigs.k8s.io/kueue/pkg/scheduler
  assigner: sigs.k8s.io/kueue/pkg/scheduler/flavorassigner
  preemption: sigs.k8s.io/kueue/pkg/scheduler/preemption
  queue: sigs.k8s.io/kueue/pkg/cache/queue
  cache: sigs.k8s.io/kueue/pkg/cache/scheduler
  workload: sigs.k8s.io/kueue/pkg/workload
  resources: sigs.k8s.io/kueue/pkg/resources
  kueue: sigs.k8s.io/kueue/apis/kueue/v1beta2
  apierrors: k8s.io/apimachinery/pkg/api/errors
types:
  Info: "*workload.Info"
  # These are types of arguments that no span reads.
  Logger: "struct{ _ any; _ int }"
  Ctx: context.Context
  Ptr: unsafe.Pointer
failures: [inadmissible, failed]
# After a cycle that admits nothing, Kueue pauses in this function.
idle: sigs.k8s.io/kueue/pkg/util/wait.*ntilWithBackoff

terms:
  request: workload
  queue: cluster queue
bound: admitted
notTried: >-
  Kueue tries only the first workload of each cluster queue in a cycle, and parks one that it has refused
  until quota is freed. kubectl describe workload shows its last refusal.

spans:
  - func: scheduler.(*Scheduler).schedule
    after: queue.(*Manager).Heads
    signature: func(Ctx) (admitted bool)
    level: root
    outcomes: [{when: admitted == true, state: admitted}, {state: inadmissible}]
  - {func: cache.(*Cache).Snapshot, level: cache, phase: snapshot, tier: object}

  # A cycle first nominates the head of each queue, and then admits or requeues each. The requeue
  # has the message that users see, and waits for the API server to take it.
  - &decision
    func: scheduler.(*Scheduler).requeueAndUpdate
    signature: func(_ Ctx, entry scheduler.entry)
    from: scheduler.(*Scheduler).schedule
    level: request
    phase: admit
    tier: cycle
    name: &entry entry.Obj.Namespace + "/" + entry.Obj.Name
    tries: *entry
    outcomes: [{state: inadmissible, info: {from: entry.inadmissibleMsg}}]
  - <<: *decision
    func: scheduler.(*Scheduler).admit
    signature:
      - func(_ Ctx, entry *scheduler.entry, _, _ Ptr) (err error)
      - func(_ Ctx, entry *scheduler.entry, _ Ptr) (err error)
    key: entry.Obj.UID
    places: {request: *entry, node: entry.ClusterQueue}
    request: {name: *entry, created: entry.Obj.CreationTimestamp}
    outcomes: [{when: err != nil, state: failed, info: {from: err.(*errors.errorString).s}}, {state: admitted}]
  - func: sigs.k8s.io/kueue/pkg/workload*.PatchAdmissionStatus
    signature: func(_ Ctx, _ any, object *kueue.Workload, _ any, _ Ptr, _ []Ptr) (err error)
    from: scheduler.(*Scheduler).admit.func*
    joins: async
    key: object.UID
    level: request
    phase: binding
    tier: cycle
    name: &object object.Namespace + "/" + object.Name
    request: {name: *object}
    outcomes:
      - {when: err != nil, state: failed, info: {from: err.(*apierrors.StatusError).ErrStatus.Message}}
      - {state: admitted}

  - &nominate
    func: scheduler.(*Scheduler).getAssignments
    signature:
      - func(_ Ctx, info Info, _ Ptr) (assigner.Assignment, []Ptr)
      - func(_ Logger, info Info, _ Ptr) (assigner.Assignment, []Ptr)
    level: queue
    phase: nominate
    tier: object
    name: info.ClusterQueue
  - <<: *nominate
    func: scheduler.(*Scheduler).getInitialAssignments
    level: request
    name: &info info.Obj.Namespace + "/" + info.Obj.Name

  # Flavors are tried in order: first their taints and labels, and then the quota of each resource.
  - &flavor
    func: assigner.(*FlavorAssigner).checkFlavorForPodSets
    signature:
      - func(_ Logger, flavor string, _, _ []Ptr, _ Ptr) (status *assigner.Status)
      - func(_ Logger, flavor string, _, _, _ []Ptr, _ Ptr) (status *assigner.Status)
    level: flavor
    phase: match
    tier: object
    name: flavor
    outcomes: &status
      - {when: len(status.reasons) != 0, state: inadmissible, info: {from: "status.reasons[0]"}}
      - {state: fits}
  - <<: *flavor
    func: assigner.(*FlavorAssigner).fitsResourceQuota
    signature:
      - >-
        func(_ Ctx, _ Logger, of resources.FlavorResource, _ resources.Amount, _ int64, _ cache.ResourceQuota)
        (_, _ int, status *assigner.Status)
      - >-
        func(_ Logger, of resources.FlavorResource, _ resources.Amount, _ int64, _ cache.ResourceQuota)
        (_, _ int, status *assigner.Status)
      - >-
        func(_ Logger, of resources.FlavorResource, _, _ int64, _ cache.ResourceQuota)
        (_, _ int, status *assigner.Status)
    phase: quota
    name: of.Flavor
  - func: cache.(*ClusterQueueSnapshot).FindTopologyAssignmentsForWorkload
    level: topology
    phase: place
    tier: object

  - {func: preemption.(*Preemptor).GetTargets, level: preemption, phase: search, tier: object}
  - func: preemption.(*Preemptor).IssuePreemptions
    signature: func(_ Ctx, _ Ptr, info Info, targets []*preemption.Target, _ Ptr) (_, _ int, _ error)
    as: event
    request: {name: *info}
    victims:
      count: len(targets)
      names:
        - targets[0].WorkloadInfo.Obj.Namespace + "/" + targets[0].WorkloadInfo.Obj.Name
        - targets[1].WorkloadInfo.Obj.Namespace + "/" + targets[1].WorkloadInfo.Obj.Name

state:
  root: queue.(*Manager).CleanUpOnContext
  lists:
    - &heap
      status: queued
      walk:
        - &queues {name: q, in: receiver.hm.clusterQueues}
        - {name: item, in: q.heap.data.items}
        - {name: info, is: item.obj}
        - &condition {name: reserved, is: 'info.Obj.Status.Conditions[Type == "QuotaReserved"]'}
      key: *info
      request: {name: *info, owners: q.name, created: info.Obj.CreationTimestamp}
      # The API server echoes each refusal back to the scheduler, as the workload's condition.
      rules: [{reason: {from: reserved.Message}}]
    - <<: *heap
      status: parked
      walk: [*queues, {name: info, in: q.inadmissibleWorkloads}, *condition]
