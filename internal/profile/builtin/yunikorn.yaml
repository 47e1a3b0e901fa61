# Apache YuniKorn's scheduling cycle: pkg/scheduler in yunikorn-core.
name: yunikorn
packages:
  scheduler: github.com/apache/yunikorn-core/pkg/scheduler
  objects: github.com/apache/yunikorn-core/pkg/scheduler/objects
failures: [skip, notPlaced, None]
enums:
  result: [None, Allocated, AllocatedReserved, Reserved, Unreserved, Replaced]
reasons:
  too large for the node: too large for any of {n} nodes
  no free room: no free room on any of {n} nodes
  cordoned: all {n} nodes are cordoned

spans:
  # Alone, the root's result says only whether something was placed.
  - func: scheduler.(*ClusterContext).schedule
    level: root
    tier: cycle
    outcomes:
      - {when: result0 == true, inherit: first, state: placed}
      - {inherit: first, state: notPlaced}

  # Partitions. They return nil for a reservation and overwrite AllocatedReserved,
  # so the true state is that of the last step below. A result goes to the
  # resource manager.
  - &partition
    func: scheduler.(*PartitionContext).tryAllocate
    level: partition
    phase: tryAllocate
    tier: object
    name: receiver.Name
    withholds: receiver.reservations
    places: {request: result0.Request.allocationKey, node: result0.NodeID}
    outcomes:
      - {when: result0 != nil, inherit: last, state: {from: result0.ResultType, enum: result}}
      - {inherit: last, state: skip}
  - {<<: *partition, func: scheduler.(*PartitionContext).tryReservedAllocate, phase: tryReservedAllocate}
  - {<<: *partition, func: scheduler.(*PartitionContext).tryPlaceholderAllocate, phase: tryPlaceholderAllocate}
  - func: scheduler.(*PartitionContext).allocate
    level: partition
    phase: allocate
    tier: object
    name: receiver.Name
    outcomes:
      - {when: result0 == nil && arg0.ResultType != 3 && arg0.ResultType != 4,
         state: skip, info: the application or the node was removed meanwhile}
      - {state: {from: arg0.ResultType, enum: result}}
  - {func: scheduler.(*PartitionContext).reserve, level: node, phase: reserve, tier: object, name: arg1.NodeID}
  - {func: scheduler.(*PartitionContext).unReserve, level: node, phase: unReserve, tier: object, name: arg1.NodeID}

  # These wait for the resource manager's answer, with no timeout.
  - &notify
    func: scheduler.(*ClusterContext).notifyRMNewAllocation
    from: [scheduler.(*ClusterContext).schedule]
    level: partition
    phase: notify
    tier: object
  - {<<: *notify, func: scheduler.(*ClusterContext).notifyRMAllocationReleased}
  - {func: objects.(*Application).notifyRMAllocationReleased, level: app, phase: notify, tier: object, name: receiver.ApplicationID}

  # Queues.
  - &queue
    func: objects.(*Queue).TryAllocate
    level: queue
    phase: tryAllocate
    tier: object
    name: receiver.QueuePath
    outcomes: &plain
      - &result {when: result0 != nil, state: {from: result0.ResultType, enum: result}}
      - {state: skip}
  - {<<: *queue, func: objects.(*Queue).TryReservedAllocate, phase: tryReservedAllocate}
  - {<<: *queue, func: objects.(*Queue).TryPlaceholderAllocate, phase: tryPlaceholderAllocate}
  - func: objects.(*Queue).sortQueues
    level: queue
    phase: sortQueues
    tier: object
    name: receiver.QueuePath
    offers: {count: len(result0), rest: never reached}
  - func: objects.(*Queue).sortApplications
    level: queue
    phase: sortApps
    tier: object
    name: receiver.QueuePath
    offers: {count: len(result0), rest: never reached}

  # Applications. The queue calls updateRunnableStatus on each in turn. If
  # tryAllocate does not follow, it passed the application over: at a limit,
  # which holds back only those that have not begun to run, or else in back-off.
  - func: objects.(*Application).updateRunnableStatus
    as: fallback
    level: app
    phase: tryAllocate
    tier: object
    name: receiver.ApplicationID
    outcomes:
      - {when: arg0 == false && receiver.stateMachine.current == "Accepted",
         state: skip, info: the queue is at its application limit}
      - {when: arg1 == false && receiver.stateMachine.current == "Accepted",
         state: skip, info: the user or group is at its application limit}
      - {state: skip, info: backing off after unschedulable requests}
  - &app
    func: objects.(*Application).tryAllocate
    level: app
    phase: tryAllocate
    tier: object
    name: receiver.ApplicationID
    outcomes: *plain
  - {<<: *app, func: objects.(*Application).tryReservedAllocate, phase: tryReservedAllocate}
  - {<<: *app, func: objects.(*Application).tryPlaceholderAllocate, phase: tryPlaceholderAllocate, walks: all}
  - func: objects.(*Queue).GetBackoffDelay
    from: [objects.(*Application).tryAllocate]
    as: note
    tier: object
    outcomes: [{info: "too many unschedulable requests, so it backs off"}]

  # Requests. The loop over them has no function for its body, so each way out
  # of that body is a span.
  - &quota
    func: objects.(*Allocation).setHeadroomCheckFailed
    as: mark
    level: request
    phase: tryAllocate
    tier: object
    name: receiver.allocationKey
    tries: receiver
    outcomes: [{state: skip, info: Not enough queue quota}]
  - <<: *quota
    func: objects.(*Allocation).setUserQuotaCheckFailed
    outcomes: [{state: skip, info: Not enough user quota}]
  - &request
    func: objects.(*Application).tryNodes
    level: request
    phase: tryAllocate
    tier: object
    name: arg0.allocationKey
    tries: arg0
    walks: all
    outcomes:
      - {when: result0 == nil, state: skip, explain: trials}
      - {when: result0.ResultType == 3, state: Reserved, explain: trials}
      - *result
  - {<<: *request, func: objects.(*Application).tryNodesNoReserve, phase: tryReservedAllocate}
  - <<: *request
    func: objects.(*Application).tryRequiredNode
    phase: tryRequiredNode
    walks: one
    outcomes:
      - {when: result0 == nil, state: skip, explain: last, info: the required node does not exist}
      - {when: result0.ResultType == 3, state: Reserved, explain: last}
      - *result
  - func: objects.(*Application).checkHeadRooms
    level: request
    phase: tryReservedAllocate
    tier: object
    name: arg0.allocationKey
    tries: arg0
    outcomes:
      - {when: result0 == true, drop: true}
      - {state: skip, info: Not enough queue or user quota}
  - func: objects.(*Application).tryNode
    from: [objects.(*Application).tryReservedAllocate]
    level: request
    phase: tryReservedAllocate
    tier: object
    name: arg1.allocationKey
    trial: true
    outcomes:
      - {when: result0 != nil, state: AllocatedReserved}
      - {when: result1 != nil, state: skip, explain: last}
      - {state: skip, info: no free room on its reserved node}
  - func: objects.(*baseNodeCollection).cloneSortedNodes
    as: note
    tier: object
    offers: {count: receiver.sortedNodes.length, rest: reserved}

  # Preemption. YuniKorn's closing "Preemption does not help" is left out: it
  # follows every refusal, whatever the reason.
  - func: objects.(*Application).tryPreemption
    level: request
    phase: tryPreemption
    tier: object
    name: arg3.allocationKey
    tries: arg3
    outcomes: [*result, {state: skip, info: no node has victims that would make room}]
  - func: objects.(*PreemptionContext).tryPreemption
    level: request
    phase: tryPreemption
    tier: object
    name: receiver.requiredAsk.allocationKey
    outcomes: [{state: skip, info: waits for its victims to leave the required node}]
  - &message
    func: objects.(*Allocation).LogAllocationFailure
    from:
      - objects.(*Application).tryPreemption
      - objects.(*Preemptor).TryPreemption
      - objects.(*PreemptionContext).tryPreemption
    as: note
    tier: object
    outcomes: [{info: {from: arg0}}]
  - {func: objects.(*Preemptor).calculateVictimsByNode, level: node, phase: tryPreemption, tier: node}

  # Nodes. A trial ends at the first of these checks that refuses it, or in tryNode.
  - func: objects.(*Node).IsSchedulable
    from: [objects.(*Application).try*]
    as: mark
    level: node
    phase: tryAllocate
    tier: node
    name: receiver.NodeID
    trial: true
    outcomes:
      - {when: receiver.schedulable == true, drop: true}
      - {state: skip, info: cordoned}
  - &check
    func: objects.(*Node).FitInNode
    from: [objects.(*Application).try*]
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
    from: [objects.(*Application).tryPlaceholderAllocate*]
    outcomes:
      - {when: result0 == true, drop: true}
      - {state: skip, info: no free room}
  - func: objects.(*Application).tryNode
    level: node
    phase: tryAllocate
    tier: node
    name: arg0.NodeID
    trial: true
    outcomes:
      - *result
      - {when: result1 != nil, state: skip, explain: last}
      - {state: skip, info: no free room}
  - func: objects.(*Node).isReservedForAllocation
    from: [objects.(*Node).preAllocateCheck]
    as: note
    tier: node
    outcomes: [{when: result0 == false, info: reserved for another request}]

  # The shim's predicates. For a placeholder's successor they are the whole trial.
  - &predicates
    func: objects.(*Node).preConditions
    level: node
    phase: predicates
    tier: node
    name: receiver.NodeID
    outcomes: [{when: result0 != nil, state: skip}]
  - {<<: *predicates, from: [objects.(*Application).tryPlaceholderAllocate], tier: object, trial: true, tries: arg0}
  - {<<: *predicates, from: [objects.(*Application).tryPlaceholderAllocate.func*], trial: true}
  - {<<: *message, from: [objects.(*Node).preConditions], tier: node}
