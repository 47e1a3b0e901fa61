# Apache YuniKorn's scheduling cycle: pkg/scheduler in yunikorn-core 1.5 to 1.9, and its Kubernetes shim, if any.
name: yunikorn
packages:
  scheduler: github.com/apache/yunikorn-core/pkg/scheduler
  objects: github.com/apache/yunikorn-core/pkg/scheduler/objects
  rmproxy: github.com/apache/yunikorn-core/pkg/rmproxy
  si: github.com/apache/yunikorn-scheduler-interface/lib/go/si
  shim: github.com/apache/yunikorn-k8shim/pkg/cache
  client: github.com/apache/yunikorn-k8shim/pkg/client
  v1: k8s.io/api/core/v1
  meta: k8s.io/apimachinery/pkg/apis/meta/v1
  apierrors: k8s.io/apimachinery/pkg/api/errors
types:
  # In 1.5 an allocation is a result, and requests have a type of their own.
  Request: [objects.AllocationAsk, objects.Allocation]
  Result: [{type: objects.Allocation, if: objects.AllocationAsk}, objects.AllocationResult]
  Ptr: unsafe.Pointer # A pointer that no span reads.
fields:
  ResultType: [ResultType, result]
  Request: [Request, ask]
  NodeID: [NodeID, nodeID]
failures: [skip, notPlaced, None, failed]
enums:
  result: [None, Allocated, AllocatedReserved, Reserved, Unreserved, Replaced]
reasons:
  too large for the node: too large for any of {n} nodes
  no free room: no free room on any of {n} nodes
  cordoned: all {n} nodes are cordoned

terms:
  app: application
notTried: >-
  YuniKorn ends a cycle at the first request that it places, and passes over an application that is held
  by an application limit or is backing off. Ask about the request's application and its queue, which
  may have been passed over.
activities:
  partition: partition
  queue: queue
  omit: [predicates]
  states: {Reserved: RESERVED, Unreserved: SKIPPED, AllocatedReserved: ALLOCATED_FROM_RESERVED}
  reReserved: [tryReservedAllocate]

spans:
  # Alone, the root's result says only whether something was placed. A cycle goes on
  # after a step that only reserved or unreserved, so the last result is its own.
  - func: scheduler.(*ClusterContext).schedule
    signature: func() bool
    level: root
    outcomes:
      - {when: result0 == true, inherit: last, state: placed}
      - {inherit: first, state: notPlaced}

  # Partitions. They return nil for a reservation and overwrite AllocatedReserved,
  # so the true state is that of the last step below. A result goes to the
  # resource manager. Their count of reservations is of no use for withholds: it
  # stays up for good when a request is removed while it holds one.
  - &partition
    func: scheduler.(*PartitionContext).tryAllocate
    signature: func() *Result
    level: partition
    phase: tryAllocate
    tier: object
    name: receiver.Name
    places: {request: result0.Request.allocationKey, node: result0.NodeID}
    request: {name: result0.Request.allocationKey, created: result0.Request.createTime}
    outcomes:
      - {when: result0 != nil, inherit: last, state: {from: result0.ResultType, enum: result}}
      - {inherit: last, state: skip}
  - {<<: *partition, func: scheduler.(*PartitionContext).tryReservedAllocate, phase: tryReservedAllocate}
  - {<<: *partition, func: scheduler.(*PartitionContext).tryPlaceholderAllocate, phase: tryPlaceholderAllocate}
  - func: scheduler.(*PartitionContext).allocate
    signature: func(*Result) *Result
    level: partition
    phase: allocate
    tier: object
    name: receiver.Name
    outcomes:
      - {when: result0 == nil && arg0.ResultType != 3 && arg0.ResultType != 4,
         state: skip, info: the application or the node was removed meanwhile}
      - {state: {from: arg0.ResultType, enum: result}}
  - &reserve
    func: scheduler.(*PartitionContext).reserve
    signature: func(_ Ptr, node *objects.Node, _ *Request)
    level: node
    phase: reserve
    tier: object
    name: node.NodeID
  - {<<: *reserve, func: scheduler.(*PartitionContext).unReserve, phase: unReserve}

  # These wait for the resource manager's answer, with no timeout.
  - &notify
    func: scheduler.(*ClusterContext).notifyRMAllocationReleased
    from: [scheduler.(*ClusterContext).schedule]
    level: partition
    phase: notify
    tier: object
  - {<<: *notify, func: scheduler.(*ClusterContext).notifyRMNewAllocation, unless: &shim shim.(*Context).IsPodFitNode}
  - <<: *notify
    func: scheduler.(*ClusterContext).notifyRMNewAllocation
    if: *shim
    signature: func(_ string, allocation *objects.Allocation)
    key: allocation.allocationKey
  - func: objects.(*Application).notifyRMAllocationReleased
    signature: ["func([]Ptr, int32, string)", "func(string, []Ptr, int32, string)"]
    level: app
    phase: notify
    tier: object
    name: receiver.ApplicationID

  # Queues.
  - &queue
    func: objects.(*Queue).TryAllocate
    signature:
      - func(_, _, _ Ptr, _, _ bool) *Result
      - func(_, _, _ Ptr, _ bool) *Result
    level: queue
    phase: tryAllocate
    tier: object
    name: receiver.QueuePath
    outcomes: &plain
      - &result {when: result0 != nil, state: {from: result0.ResultType, enum: result}}
      - {state: skip}
  - {<<: *queue, func: objects.(*Queue).TryReservedAllocate, signature: func(Ptr) *Result, phase: tryReservedAllocate}
  - <<: *queue
    func: objects.(*Queue).TryPlaceholderAllocate
    signature: func(_, _ Ptr) *Result
    phase: tryPlaceholderAllocate
  - func: objects.(*Queue).sortQueues
    signature: func() []Ptr
    level: queue
    phase: sortQueues
    tier: object
    name: receiver.QueuePath
    offers: {count: len(result0), rest: never reached}
  - func: objects.(*Queue).sortApplications
    signature: ["func(bool) []Ptr", "func(_, _ bool) []Ptr"]
    level: queue
    phase: sortApps
    tier: object
    name: receiver.QueuePath
    offers: {count: len(result0), rest: never reached}

  # Applications. The queue calls updateRunnableStatus on each in turn. If
  # tryAllocate does not follow, it passed the application over: at a limit,
  # which holds back only those that have not begun to run, or else in back-off.
  - func: objects.(*Application).updateRunnableStatus
    signature: func(inQueue, forUser bool)
    as: fallback
    level: app
    phase: tryAllocate
    tier: object
    name: receiver.ApplicationID
    outcomes:
      - {when: inQueue == false && receiver.stateMachine.current == "Accepted",
         state: skip, info: the queue is at its application limit}
      - {when: forUser == false && receiver.stateMachine.current == "Accepted",
         state: skip, info: the user or group is at its application limit}
      - {state: skip, info: backing off after unschedulable requests}
  - &app
    func: objects.(*Application).tryAllocate
    signature: func(_ Ptr, _ bool, _ int64, _, _, _, _ Ptr) *Result
    level: app
    phase: tryAllocate
    tier: object
    name: receiver.ApplicationID
    outcomes: *plain
  - &appPass
    <<: *app
    func: objects.(*Application).tryReservedAllocate
    signature: func(_, _ Ptr) *Result
    phase: tryReservedAllocate
  - {<<: *appPass, func: objects.(*Application).tryPlaceholderAllocate, phase: tryPlaceholderAllocate, walks: all}
  - func: objects.(*Queue).GetBackoffDelay
    if: objects.(*Queue).GetBackoffDelay
    from: [objects.(*Application).tryAllocate]
    as: note
    tier: object
    outcomes: [{info: "too many unschedulable requests, so it backs off"}]

  # Requests. The loop over them has no function for its body, so each way out
  # of that body is a span.
  - &quota
    func: objects.(*Allocation*).setHeadroomCheckFailed
    signature: func(Ptr, string)
    as: mark
    level: request
    phase: tryAllocate
    tier: object
    name: receiver.allocationKey
    tries: receiver
    # The root queue's quota is the whole cluster.
    outcomes: [{state: skip, info: "Not enough queue quota, or the cluster is full"}]
  - <<: *quota
    func: objects.(*Allocation*).setUserQuotaCheckFailed
    signature: func(Ptr)
    outcomes: [{state: skip, info: Not enough user quota}]
  - &request
    func: objects.(*Application).tryNodes
    signature: func(request *Request, _ any) *Result
    level: request
    phase: tryAllocate
    tier: object
    name: request.allocationKey
    tries: request
    walks: all
    outcomes:
      - {when: result0 == nil, state: skip, explain: trials}
      - {when: result0.ResultType == 3, state: Reserved, explain: trials}
      - *result
  - <<: *request
    func: objects.(*Application).tryNodesNoReserve
    signature: func(request *Request, _ any, _ string) *Result
    phase: tryReservedAllocate
  - <<: *request
    func: objects.(*Application).tryRequiredNode
    signature: func(request *Request, _ Ptr) *Result
    if: objects.(*Application).tryRequiredNode
    phase: tryRequiredNode
    walks: one
    outcomes:
      - {when: result0 == nil, state: skip, explain: last, info: the required node does not exist}
      - {when: result0.ResultType == 3, state: Reserved, explain: trials}
      - *result
  - func: objects.(*Application).checkHeadRooms
    signature: func(request *Request, _, _ Ptr) bool
    level: request
    phase: tryReservedAllocate
    tier: object
    name: request.allocationKey
    tries: request
    outcomes:
      - {when: result0 == true, drop: true}
      - {state: skip, info: Not enough queue or user quota}
  - func: objects.(*Application).tryNode
    signature: &tryNode func(node *objects.Node, request *Request) (_ *Result, err error)
    unless: objects.AllocationAsk
    <<: &onReservedNode
      from: objects.(*Application).tryReservedAllocate
      level: request
      phase: tryReservedAllocate
      tier: object
      name: request.allocationKey
      trial: true
    outcomes:
      - {when: result0 != nil, state: AllocatedReserved}
      - {when: err != nil, state: skip, explain: last}
      - {state: skip, info: no free room on its reserved node}
  - func: objects.(*baseNodeCollection).cloneSortedNodes
    signature: func() Ptr
    as: note
    tier: object
    offers: {count: receiver.sortedNodes.length, rest: reserved}

  # Preemption. YuniKorn's closing "Preemption does not help" is left out: it
  # follows every refusal, whatever the reason.
  - func: objects.(*Application).tryPreemption
    signature:
      - func(_ Ptr, _ int64, _ Ptr, request *Request, _ any, _ bool) (*Result, bool)
      - func(_ Ptr, _ int64, request *Request, _ any, _ bool) (*Result, bool)
    level: request
    phase: tryPreemption
    tier: object
    name: request.allocationKey
    tries: request
    outcomes: [*result, {state: skip, info: nothing was preempted}]
  # This method's receiver stays on the stack, so a stripped binary does not describe its type.
  # The request's name comes from either of the calls with which it ends.
  - func: objects.(*PreemptionContext).tryPreemption
    unless: objects.(*Application).tryRequiredNodePreemption
    <<: &forRequiredNode
      level: request
      phase: tryPreemption
      tier: object
      outcomes: [&waits {state: skip, info: waits for its victims to leave the required node}]
  - func: objects.(*Application).tryRequiredNodePreemption
    signature: func(_ Ptr, request *Request) bool
    if: objects.(*Application).tryRequiredNodePreemption
    name: request.allocationKey
    <<: *forRequiredNode
    outcomes: [{when: result0 == false, state: skip, info: no victims on the required node}, *waits]
  - <<: &message
      func: objects.(*Allocation*).LogAllocationFailure
      signature: func(message string, _ bool)
      as: note
      tier: object
      outcomes: [{info: {from: message}}]
    unless: objects.AllocationAsk
    from:
      - objects.(*Application).tryPreemption
      - objects.(*Preemptor).TryPreemption
      - objects.(*Application).tryRequiredNodePreemption
  - <<:
      - &naming
        unless: objects.(*Application).tryRequiredNodePreemption
        from: objects.(*PreemptionContext).tryPreemption
        name: receiver.allocationKey
      - *message
  - {<<: *naming, func: objects.(*Allocation).MarkTriggeredPreemption, signature: func(), as: note, tier: object}
  - func: objects.(*Allocation).SendPreemptedBySchedulerEvent
    signature: func(preemptor, _, _ string)
    if: objects.(*Allocation).SendPreemptedBySchedulerEvent
    as: event
    request: {name: preemptor}
    victims: {names: receiver.allocationKey, node: receiver.nodeID}
  - {func: objects.(*Preemptor).calculateVictimsByNode, level: node, phase: tryPreemption, tier: node}
  - func: objects.preemptPredicateCheck
    signature: func(_ any, _, _ Ptr, args *si.PreemptionPredicatesArgs)
    joins: worker
    level: node
    phase: preemptionPredicates
    tier: node
    name: args.NodeID

  # Nodes. A trial ends at the first check that refuses it, or in tryNode. In tryNodes, the
  # only check between IsSchedulable and tryNode is FitInNode. So that hottest of loops needs
  # no probes on it: a schedulable node that does not reach tryNode is too small.
  - &schedulable
    func: objects.(*Node).IsSchedulable
    signature: func() bool
    from: [objects.(*Application).tryNodes.func*]
    as: fallback
    level: node
    phase: tryAllocate
    tier: node
    name: receiver.NodeID
    trial: true
    outcomes:
      - {when: receiver.schedulable == true, state: skip, info: too large for the node}
      - &cordoned {state: skip, info: cordoned}
  - <<: *schedulable
    from: [objects.(*Application).tryNodesNoReserve*, objects.(*Application).tryPlaceholderAllocate*]
    as: mark
    outcomes: [{when: receiver.schedulable == true, drop: true}, *cordoned]
  - &check
    func: objects.(*Node).FitInNode
    signature: func(Ptr) bool
    from: [objects.(*Application).tryNodesNoReserve*]
    level: node
    phase: tryAllocate
    tier: node
    name: receiver.NodeID
    trial: true
    outcomes:
      - {when: result0 == true, drop: true}
      - {state: skip, info: too large for the node}
  - <<: *check
    func: objects.(*Node).preAllocateCheck
    signature: func(Ptr, string) bool
    from: [objects.(*Application).tryPlaceholderAllocate*]
    outcomes:
      - {when: result0 == true, drop: true}
      - {state: skip, info: no free room}
  - func: objects.(*Application).tryNode
    signature: *tryNode
    unless: objects.AllocationAsk
    <<: &onNode {level: node, phase: tryAllocate, tier: node, name: node.NodeID, trial: true}
    outcomes:
      - *result
      - {when: err != nil, state: skip, explain: last}
      - {state: skip, info: no free room}
  - func: objects.(*Node).isReservedFor*
    signature: func(string) bool
    from: [objects.(*Node).preAllocateCheck]
    as: note
    tier: node
    outcomes: [{when: result0 == false, info: reserved for another request}]

  # The shim's predicates. For a placeholder's successor they are the whole trial. Their plugins are not
  # timed: those return only through stepped probes, which would make a walk ten times as costly.
  - <<:
      - &predicates
        {func: objects.(*Node).preConditions, level: node, phase: predicates, tier: node, name: receiver.NodeID}
      - &byError
        unless: objects.AllocationAsk
        signature: func(request *Request, _ bool) error
        outcomes: [{when: result0 != nil, state: skip}]
  - <<:
      - &onPlaceholdersNode
        {from: objects.(*Application).tryPlaceholderAllocate, tier: object, trial: true, tries: request}
      - *predicates
      - *byError
  - <<:
      - &onOtherNode {from: objects.(*Application).tryPlaceholderAllocate.func*, trial: true}
      - *predicates
      - *byError
  - {<<: *message, from: [objects.(*Node).preConditions], tier: node}

  # Before 1.6.1 a required node is tried in the application's own loop.
  - <<:
      - &onRequiredNode {from: objects.(*Application).tryAllocate, phase: tryRequiredNode, tries: request}
      - *onReservedNode
    func: objects.(*Application).tryNode
    signature: *tryNode
    if: objects.AllocationResult.ResultType
    unless: objects.(*Application).tryRequiredNode
    outcomes: [*result, {state: skip, explain: last, info: no free room}]

  # In 1.5 the predicates return true for a pass, and tryNode returns no error.
  - <<:
      - *predicates
      - &byBool
        if: objects.AllocationAsk
        signature: func(request *Request, _ bool) bool
        outcomes: [{when: result0 == false, state: skip}]
  - {<<: [*onPlaceholdersNode, *predicates, *byBool]}
  - {<<: [*onOtherNode, *predicates, *byBool]}
  - <<:
      - *onNode
      - &oldTryNode
        func: objects.(*Application).tryNode
        if: objects.AllocationAsk
        signature: func(node *objects.Node, request *Request) *Result
        outcomes: [*result, {state: skip, explain: last, info: no free room}]
  - <<: [*onReservedNode, *oldTryNode]
    outcomes:
      - {when: result0 != nil, state: AllocatedReserved}
      - {state: skip, explain: last, info: no free room on its reserved node}
  - {<<: [*onRequiredNode, *onReservedNode, *oldTryNode]}

  # The shim. It names each pod to the core by its UID, and binds the pods that the core has placed.
  - func: shim.(*Task).handleSubmitTaskEvent
    if: *shim
    signature: func()
    as: event
    request: {name: receiver.taskID}
    alias: receiver.alias
  - func: k8s.io/client-go/kubernetes/typed/core/v1.(*pods).Bind
    if: *shim
    signature: func(_ context.Context, binding *v1.Binding, _ meta.CreateOptions) (err error)
    joins: async
    key: binding.UID
    level: request
    phase: binding
    tier: object
    name: binding.UID
    request: {name: binding.UID}
    outcomes:
      - {when: err != nil, state: failed, info: {from: err.(*apierrors.StatusError).ErrStatus.Message}}
      - {state: bound}

state:
  root:
    - scheduler.(*Scheduler).internalInspectOutstandingRequests
    - scheduler.(*Scheduler).internalSchedule
  lists:
    # YuniKorn parks nothing. It tries a refused request again in every cycle.
    - status: queued
      unless: objects.AllocationAsk
      walk: &walk
        - {name: partition, in: receiver.clusterContext.partitions}
        - {name: app, in: partition.applications}
        - {name: request, in: app.requests}
        # The log keeps every message for good. One that is not YuniKorn's own is a predicate's.
        - name: logged
          is: >-
            request.allocLog[Message != "Not enough queue quota" && Message != "Not enough user quota" &&
            Message != "Preemption does not help" && Message != "Preemption preconditions failed" &&
            Message != "Preemption queue guarantees check failed" && Message != "Preemption max attempts exhausted" &&
            Message != "Preemption helped but short of resources" &&
            Message != "Victims picked earlier were released at the final stage"]
      key: request.allocationKey
      request:
        <<: &entry
          name: request.allocationKey
          alias:
            - request.tags["kubernetes.io/meta/namespace"] + "/" + request.tags["kubernetes.io/meta/podName"]
            - request.tags["kubernetes.io/meta/podName"]
          owners: [app.ApplicationID, app.queuePath]
          created: request.createTime
        node: request.nodeID
        since: request.bindTime
      rules:
        - &bound {when: request.allocated == true, status: bound}
        - if: objects.Application.runnableInQueue
          when: app.runnableInQueue == false && app.stateMachine.current == "Accepted"
          status: gated
          reason: the queue is at its application limit
        - if: objects.Application.runnableByUserLimit
          when: app.runnableByUserLimit == false && app.stateMachine.current == "Accepted"
          status: gated
          reason: the user or group is at its application limit
        - if: objects.Application.backoffDeadline
          until: app.backoffDeadline
          status: backingOff
          reason: its application has too many unschedulable requests
        - {when: request.userQuotaCheckFailed == true, reason: Not enough user quota}
        - when: request.headroomCheckFailed == true && app.queue.maxResource == nil && app.queue.parent.parent == nil
          reason: &full the cluster is full; no quota is set on its queue
        - when: >-
            request.headroomCheckFailed == true && app.queue.maxResource == nil &&
            app.queue.parent.maxResource == nil && app.queue.parent.parent.parent == nil
          reason: *full
        - {when: request.headroomCheckFailed == true, reason: "Not enough queue quota, or the cluster is full"}
        - when: request.schedulingAttempted == true && len(request.requiredNode) != 0
          reason: {from: '"it needs the node " + request.requiredNode + ", which did not take it"'}
        - when: request.schedulingAttempted == true && logged != nil
          reason: {from: '"no node took it; YuniKorn has logged: " + logged.Message'}
        - &refused {when: request.schedulingAttempted == true, reason: no node took it}
    - status: queued
      if: objects.AllocationAsk
      walk: *walk
      key: request.allocationKey
      request: *entry
      rules: [*bound, *refused]
    # The shim holds some pods back from the core.
    - status: gated
      if: shim.Task.alias
      walk:
        - {name: callback, in: receiver.clusterContext.rmEventHandler.(*rmproxy.RMProxy).rmIDToCallback}
        - {name: app, in: callback.(*shim.AsyncRMCallback).context.applications}
        - {name: task, in: app.taskMap, when: task.sm.current == "New"}
        - {name: claim, is: 'task.pod.Spec.Volumes[PersistentVolumeClaim != nil].PersistentVolumeClaim'}
      key: task.taskID
      request: {name: task.taskID, alias: task.alias, owners: [app.applicationID, app.queue], created: task.createTime}
      rules:
        - when: app.sm.current == "Reserving" && task.placeholder == false
          reason: the shim holds it until all placeholders of its gang are placed
        - when: app.sm.current != "Running" && app.sm.current != "Reserving"
          reason: {from: '"the shim holds it while its application is " + app.sm.current'}
        - when: claim != nil
          reason: the shim holds it until it has found all its volume claims, with none being deleted
        - reason: the shim has not yet handed it to the core
    - &binding
      status: binding
      if: *shim
      call: client.SchedulerKubeClient.Bind
      signature: func(pod *v1.Pod, _ string) error
      request: {name: pod.UID, alias: pod.Namespace + "/" + pod.Name, created: pod.CreationTimestamp}
      causes:
        - {cause: rateLimit, in: [k8s.io/client-go/rest.(*Request).tryThrottle*, golang.org/x/time/rate.*]}
        - {cause: apiServer, in: k8s.io/client-go/rest.(*Request).*}
    - <<: *binding
      call: shim.(*Context).bindPodVolumes
      signature: func(pod *v1.Pod) error
      causes: [{cause: volume, in: k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumebinding.*}]
    - holds:
        what: reservations
        explains: reserved
        advice: Shrink or remove those owners' requests, or free room for them. A reserved node takes nothing else meanwhile
      walk:
        - &partitions {name: partition, in: receiver.clusterContext.partitions}
        - {name: app, in: partition.applications}
        - {name: reservation, in: app.reservations}
      request: {name: reservation.nodeID, owners: &owners [app.ApplicationID, app.queuePath]}
    - holds:
        what: placeholders
        explains: the cluster is full
        advice: Remove one of those gangs, or lower their timeout. Gangs that do not fit together block each other
      walk:
        - *partitions
        - {name: app, in: partition.applications, when: len(app.placeholderData) != 0}
        - {name: allocation, in: app.allocations, when: allocation.placeholder == true}
      request: {name: allocation.allocationKey, owners: *owners}
  channels:
    - name: pendingEvents
      unless: scheduler.Scheduler.pendingAllocEvents
      carries: requests, applications and nodes from the shim
      is: receiver.pendingEvents
      reader: scheduler.(*Scheduler).handleRMEvent
    - &split
      name: pendingAllocEvents
      if: scheduler.Scheduler.pendingAllocEvents
      carries: requests and applications from the shim
      is: receiver.pendingAllocEvents
    - {<<: *split, name: pendingNodeEvents, carries: nodes from the shim, is: receiver.pendingNodeEvents}
    - {<<: *split, name: pendingInfraEvents, carries: settings from the shim, is: receiver.pendingInfraEvents}
    - name: pendingRMEvents
      carries: answers to the shim
      is: receiver.clusterContext.rmEventHandler.(*rmproxy.RMProxy).pendingRMEvents
      reader: rmproxy.(*RMProxy).handleRMEvents
