# kube-scheduler's scheduling cycle: pkg/scheduler in Kubernetes 1.30.2 to 1.38.
name: kube-scheduler
packages:
  scheduler: k8s.io/kubernetes/pkg/scheduler
  framework: k8s.io/kubernetes/pkg/scheduler/framework
  impl: k8s.io/kubernetes/pkg/scheduler/framework/runtime
  preemption: k8s.io/kubernetes/pkg/scheduler/framework/plugins/defaultpreemption
  evaluator: k8s.io/kubernetes/pkg/scheduler/framework/preemption
  queue: k8s.io/kubernetes/pkg/scheduler/backend/queue
  cache: k8s.io/kubernetes/pkg/scheduler/backend/cache
  # Before 1.32 the queue and the cache were internal packages.
  oldQueue: k8s.io/kubernetes/pkg/scheduler/internal/queue
  oldCache: k8s.io/kubernetes/pkg/scheduler/internal/cache
  fwk: k8s.io/kube-scheduler/framework
  v1: k8s.io/api/core/v1
types:
  # In 1.34 State and Node became interfaces. Types move to fwk release by release.
  State: [fwk.CycleState, "*framework.CycleState"]
  Node: [fwk.NodeInfo, "*framework.NodeInfo"]
  Status: [fwk.Status, framework.Status]
  Plugin: [fwk.Plugin, framework.Plugin]
  PostFilterResult: [fwk.PostFilterResult, framework.PostFilterResult]
  Statuses: [fwk.NodeToStatusReader, framework.NodeToStatusReader, framework.NodeToStatusMap]
  Queue: ["*queue.PriorityQueue", "*oldQueue.PriorityQueue"]
  Cache: ["*cache.cacheImpl", "*oldCache.cacheImpl"]
  Info: "*framework.QueuedPodInfo"
  Group: "*framework.QueuedPodGroupInfo"
  Candidate: [fwk.PreemptionCandidate, evaluator.Candidate]
  # These are types of arguments that no span reads.
  Logger: "struct{ _ any; _ int }"
  Ctx: context.Context
  Ptr: unsafe.Pointer
fields:
  refusals: [NodeToStatus.nodeToStatus, NodeToStatusMap]
  groupNamespace: [Namespace, PodGroup.Namespace]
  members: [QueuedPodInfos, queuedPodInfos]
  groupName: [Name, PodGroup.Name]
failures: [Unschedulable, UnschedulableAndUnresolvable, Error, Pending]
enums:
  code: [Success, Error, Unschedulable, UnschedulableAndUnresolvable, Wait, Skip, Pending]
idle: k8s.io/kubernetes/pkg/scheduler/*/queue.(*PriorityQueue).Pop

terms:
  root: pod
  member: group member
  pod: extension point
notTried: >-
  kube-scheduler parks a pod that it has refused until the cluster changes or about 5 minutes pass, and
  does not try one that has a scheduling gate or another schedulerName. kubectl describe pod shows its
  last refusal.
activities:
  states: {Skip: SKIPPED} # A plugin that has nothing to do for this pod.

spans:
  - func: scheduler.(*Scheduler).schedulingCycle
    signature: &cycle >-
      func(_ Ctx, state State, _ any, info *framework.QueuedPodInfo, _ time.Time, _ Ptr)
      (result scheduler.ScheduleResult, _ Ptr, status *Status)
    level: root
    name: &pod info.Pod.Namespace + "/" + info.Pod.Name
    key: &key state.(*framework.CycleState)
    tries: *pod
    places: {request: *pod, node: result.SuggestedHost}
    request: &request
      name: *pod
      attempts: info.Attempts
      created: info.Pod.CreationTimestamp
      firstQueued: info.InitialAttemptTimestamp
      since: info.Timestamp
    # From 1.38 a running pod gets a cycle too, if its node has no room for it to grow.
    exempt: &resize len(info.Pod.Spec.NodeName) != 0
    outcomes:
      - {when: *resize, state: &code {from: status.code, enum: code}, info: resizes a pod that is on its node already}
      - {state: *code}

  # From 1.36 a pod group has one cycle for all its members.
  - func: &groups scheduler.(*Scheduler).scheduleOnePodGroup
    if: *groups
    root: true
    signature: func(_ Ctx, group Group)
    level: root
    name: group.PodGroupInfo.groupNamespace + "/" + group.PodGroupInfo.groupName
    outcomes: [{inherit: last, explain: last}]
  - func: scheduler.(*Scheduler).schedulingAlgorithm
    if: *groups
    unless: &newGroups scheduler.(*PodGroupSchedulingAlgorithm).schedulePod
    from: scheduler.(*Scheduler).podGroupPodSchedulingAlgorithm
    <<: &member
      signature: func(_ Ctx, _ State, _ any, info Info, _ time.Time) (_ scheduler.ScheduleResult, status *Status)
      level: member
      phase: schedule
      tier: cycle
      name: *pod
      tries: info
      outcomes: [{state: *code}]
  - {<<: *member, func: *newGroups, if: *newGroups}
  - func: scheduler.(*Scheduler).prepareForBindingCycle
    if: *groups
    from: scheduler.(*Scheduler).submitPodGroup*
    signature: >-
      func(_ Ctx, state State, _ any, info Info, _ Ptr, result scheduler.ScheduleResult) (_ Ptr, status *Status)
    level: member
    phase: place
    tier: cycle
    name: *pod
    key: *key
    places: {request: *pod, node: result.SuggestedHost}
    outcomes: [{state: *code}]

  # This function writes the pod's event and condition, so it can block on the API server.
  # The text of the event is made inside it.
  - func: scheduler.(*Scheduler).handleSchedulingFailure
    signature: func(_ Ctx, _ any, _ Ptr, status *Status, _ Ptr, _ time.Time)
    joins: follower
    level: pod
    phase: failure
    tier: cycle
    outcomes:
      - state: *code
        info: &message
          from: status.err.(*fmt.wrapError).msg + status.err.(*errors.errorString).s + status.reasons[0]
  - func: framework.(*FitError).Error
    signature: func() (message string)
    as: note
    tier: cycle
    outcomes: [{info: {from: message}}]

  # This function's diagnosis counts the nodes, so that every cycle has its counters. Before
  # 1.32 a refusal in preFilter is entered for every node, though none was tried.
  - func: scheduler.(*Scheduler).findNodesThatFitPod
    unless: impl.(*frameworkImpl).GetNodeHint
    signature: func(_ Ctx, _ any, _ State, _ Ptr) (feasible []Node, diagnosis framework.Diagnosis, err error)
    <<: &fit
      as: note
      tier: cycle
      outcomes:
        - {when: err != nil}
        - {when: len(diagnosis.PreFilterMsg) != 0, counts: {}}
        - {counts: {fit: len(feasible), refused: len(diagnosis.refusals)}}
  - func: &newFit scheduler.(*SchedulingAlgorithm).findNodesThatFitPod
    if: *newFit
    signature: >-
      func(_ Ctx, _ any, _ State, _ Ptr)
      (feasible []framework.NodeWithRank, diagnosis *framework.Diagnosis, _ string, err error)
    <<: *fit
  - func: scheduler.(*Scheduler).findNodesThatFitPod
    if: impl.(*frameworkImpl).GetNodeHint
    unless: *newFit
    signature:
      - >-
        func(_ Ctx, _ any, _ State, _ Ptr)
        (feasible []Node, diagnosis framework.Diagnosis, _ string, _ []byte, err error)
      - func(_ Ctx, _ any, _ State, _ Ptr) (feasible []Node, diagnosis framework.Diagnosis, _ string, err error)
    <<: *fit

  - func: k8s.io/kubernetes/pkg/scheduler/*/cache.(*cacheImpl).UpdateSnapshot
    level: pod
    phase: snapshot
    tier: object
  # Where a scheduler has several profiles, this says which one has the pod.
  - func: scheduler.*.*chedulePod
    calls: scheduler.*.findNodesThatFitPod
    signature: func(_ Ctx, profile framework.Framework, _ State, _ Ptr) (scheduler.ScheduleResult, error)
    as: mark
    level: pod
    phase: profile
    tier: object
    outcomes:
      - {when: profile.(*impl.frameworkImpl).profileName == "default-scheduler", drop: true}
      - {info: {from: profile.(*impl.frameworkImpl).profileName}}

  # From 1.35 a pod that is like the one before it may be tried on one node only.
  - func: &hint impl.(*frameworkImpl).GetNodeHint
    if: *hint
    signature:
      - func(_ Ctx, _ Ptr, _ []byte, _ State, _ int64) (node string)
      - func(_ Ctx, _ Ptr, _ State, _ int64) (node string, _ []byte)
    level: pod
    phase: nodeHint
    tier: object
    outcomes:
      - {when: len(node) == 0, drop: true}
      - {info: {from: '"tries " + node + " first, by the scores of the pod before it"'}}

  # Each extension point, and then its plugins. Four points wrap their plugins for metrics.
  - &point
    func: impl.(*frameworkImpl).RunPreFilterPlugins
    signature:
      - func(_ Ctx, _ State, _ Ptr) (_ Ptr, status *Status, _ Ptr)
      - func(_ Ctx, _ State, _ Ptr) (_ Ptr, status *Status)
    level: pod
    phase: preFilter
    tier: object
    outcomes: &status [{state: *code, info: {from: "status.reasons[0]"}}]
  - &plugin
    func: impl.(*frameworkImpl).runPreFilterPlugin
    signature:
      - func(_ Ctx, pl Plugin, _ State, _ Ptr, _ []Node) (_ Ptr, status *Status)
      - func(_ Ctx, pl Plugin, _ State, _ Ptr) (_ Ptr, status *Status)
    level: plugin
    phase: preFilter
    tier: object
    name: pl.(*impl.instrumentedPreFilterPlugin).PreFilterPlugin.Name()
    outcomes: *status

  - func: scheduler.*.findNodesThatPassFilters
    signature:
      - func(_ Ctx, _ any, _ State, _, _ Ptr, nodes []Node) (feasible []Node, err error)
      - >-
        func(_ Ctx, _ any, _ State, _, _ Ptr, nodes []Node, _ int32, _ bool)
        (feasible []framework.NodeWithRank, err error)
    level: pod
    phase: filter
    tier: object
    walks: all
    offers: {count: len(nodes)}
    outcomes:
      - {when: err != nil, state: Error}
      - {when: len(nodes) == 0, state: Unschedulable, info: no node that preFilter named exists}
      - {when: len(feasible) == 0, state: Unschedulable, explain: trials}
      - {state: Success}
  - func: impl.(*frameworkImpl).RunFilterPluginsWithNominatedPods
    signature: func(_ Ctx, _ State, _ Ptr, node Node) (status *Status)
    joins: worker
    level: node
    phase: filter
    tier: node
    name: &node node.(*framework.NodeInfo).node.Name
    trial: true
    outcomes:
      - {when: status.code == 1, state: Error, info: {from: status.plugin}} # the root gets the error's text
      - {state: *code, info: {from: 'status.plugin + ": " + status.reasons[0]'}}
  - <<: *plugin
    func: impl.(*frameworkImpl).runFilterPlugin
    signature: func(_ Ctx, pl Plugin, _ State, _ Ptr, _ Node) (status *Status)
    phase: filter
    tier: node
    name: pl.(*impl.instrumentedFilterPlugin).FilterPlugin.Name()

  - func: scheduler.(*HTTPExtender).Filter
    signature: func(_ Ptr, _ []Node) (feasible []Node, _, _ Ptr, err error)
    level: pod
    phase: extender
    tier: object
    name: receiver.extenderURL + "/" + receiver.filterVerb
    outcomes:
      - {when: len(receiver.filterVerb) == 0, drop: true}
      - {when: err != nil, state: Error}
      - {when: len(feasible) == 0, state: Unschedulable}
      - {state: Success}
  - &extender
    func: scheduler.(*HTTPExtender).ProcessPreemption
    signature: func(_, _ Ptr, _ any) (_ Ptr, err error)
    level: pod
    phase: extender
    tier: object
    name: receiver.extenderURL + "/" + receiver.preemptVerb
    outcomes: [&failed {when: err != nil, state: Error}, {state: Success}]
  - <<: *extender
    func: scheduler.(*HTTPExtender).Prioritize
    signature: func(_ Ptr, _ []Node) (_ Ptr, _ int64, err error)
    joins: worker
    name: receiver.extenderURL + "/" + receiver.prioritizeVerb
    outcomes: [{when: len(receiver.prioritizeVerb) == 0, drop: true}, *failed, {state: Success}]
  - <<: *extender
    func: scheduler.(*HTTPExtender).Bind
    signature: func(_ Ptr) (err error)
    name: receiver.extenderURL + "/" + receiver.bindVerb

  # Preemption.
  - func: impl.(*frameworkImpl).RunPostFilterPlugins
    signature: func(_ Ctx, _ State, _ Ptr, _ Statuses) (result *PostFilterResult, status *Status)
    level: pod
    phase: postFilter
    tier: object
    outcomes:
      - {when: status.code == 0, state: Success, info: {from: '"preempts on " + result.NominatedNodeName'}}
      - {state: *code}
  - <<: *plugin
    func: impl.(*frameworkImpl).runPostFilterPlugin
    signature: func(_ Ctx, pl Plugin, _ State, _ Ptr, _ Statuses) (_ Ptr, status *Status)
    phase: postFilter
    name: pl.Name()
  - func: preemption.(*DefaultPreemption).SelectVictimsOnNode
    signature:
      - func(_ Ctx, _ State, _ Ptr, node Node, _ []Ptr) (_ []Ptr, _ int, status *Status)
      - func(_ Ctx, _ State, _ Ptr, node Node, _, _ []Ptr) (_ []Ptr, _ int, status *Status)
    joins: worker
    level: node
    phase: postFilter
    tier: node
    name: *node
    outcomes: *status

  - <<: *point
    func: impl.(*frameworkImpl).RunPreScorePlugins
    signature: func(_ Ctx, _ State, _ Ptr, _ []Node) (status *Status)
    phase: preScore
  - <<: *plugin
    func: impl.(*frameworkImpl).runPreScorePlugin
    signature: func(_ Ctx, pl Plugin, _ State, _ Ptr, _ []Node) (status *Status)
    phase: preScore
    name: pl.(*impl.instrumentedPreScorePlugin).PreScorePlugin.Name()
  - <<: *point
    func: impl.(*frameworkImpl).RunScorePlugins
    signature: func(_ Ctx, _ State, _ Ptr, _ []Node) (_ []any, status *Status)
    phase: score
  - <<: *plugin
    func: impl.(*frameworkImpl).runScorePlugin
    signature:
      - func(_ Ctx, pl Plugin, _ State, _ Ptr, _ Node) (_ int64, status *Status)
      - func(_ Ctx, pl Plugin, _ State, _ Ptr, _ string) (_ int64, status *Status)
    joins: worker
    phase: score
    tier: node
    name: pl.(*impl.instrumentedScorePlugin).ScorePlugin.Name()

  - &onNode
    <<: *point
    func: impl.(*frameworkImpl).RunReservePluginsReserve
    signature: func(_ Ctx, _ State, _ Ptr, _ string) (status *Status)
    phase: reserve
  - &pluginOnNode
    <<: *plugin
    func: impl.(*frameworkImpl).runReservePluginReserve
    signature: func(_ Ctx, pl Plugin, _ State, _ Ptr, _ string) (status *Status)
    phase: reserve
    name: pl.Name()
  - <<: *point
    func: impl.(*frameworkImpl).RunPermitPlugins
    signature:
      - func(_ Ctx, _ State, _ Ptr, _ string) (status *Status)
      - func(_ Ctx, _ State, _ Ptr, _ string) (_ Ptr, status *Status)
    phase: permit
  - <<: *pluginOnNode
    func: impl.(*frameworkImpl).runPermitPlugin
    signature: func(_ Ctx, pl Plugin, _ State, _ Ptr, _ string) (status *Status, _ int64)
    phase: permit

  # Binding, which the next cycle does not wait for.
  - func: scheduler.(*Scheduler).bindingCycle
    signature: >-
      func(_ Ctx, state State, _ any, _ scheduler.ScheduleResult, info *framework.QueuedPodInfo, _ time.Time, _ Ptr)
      (status *Status)
    joins: async
    key: *key
    level: pod
    phase: binding
    tier: cycle
    name: *pod
    request: {name: *pod}
    outcomes:
      - when: status.err.(*framework.FitError) != nil
        state: *code
        info: a permit or preBind plugin rejected it, as when a gang times out
      - {state: *code, info: *message}
  - {<<: *onNode, func: &preFlight impl.(*frameworkImpl).RunPreBindPreFlights, if: *preFlight, phase: preBindPreFlight}
  # A binding that may take long first tells the API server which node it is for.
  - func: scheduler.updatePod
    if: *preFlight
    from: scheduler.(*Scheduler).bindingCycle
    level: pod
    phase: nominate
    tier: object
  - <<: *point
    func: impl.(*frameworkImpl).WaitOnPermit
    signature: func(_ Ctx, _ Ptr) (status *Status)
    phase: waitOnPermit
  - {<<: *onNode, func: impl.(*frameworkImpl).RunPreBindPlugins, phase: preBind}
  # Some versions run these plugins on goroutines of their own. Without within, a call
  # whose binding went unseen would pass for a worker of the cycle that is open now.
  - <<: *pluginOnNode
    func: impl.(*frameworkImpl).runPreBindPlugin
    phase: preBind
    joins: worker
    within: impl.(*frameworkImpl).RunPreBindPlugins
  - {<<: *onNode, func: impl.(*frameworkImpl).RunBindPlugins, phase: bind}
  - {<<: *pluginOnNode, func: impl.(*frameworkImpl).runBindPlugin, phase: bind}
  - {func: impl.(*frameworkImpl).RunPostBindPlugins, level: pod, phase: postBind, tier: object}

  # What happens to a pod between two attempts. A pod that is placed at once hits none of these.
  - &wake
    func: k8s.io/kubernetes/pkg/scheduler/*/queue.(*PriorityQueue).requeuePod*
    unless: &entities framework.QueuedEntityInfo
    signature: func(_ Logger, info Info, _ int, event string) (to string)
    from:
      - k8s.io/kubernetes/pkg/scheduler/*/queue.(*PriorityQueue).movePodsToActiveOrBackoffQueue
      - k8s.io/kubernetes/pkg/scheduler/*/queue.(*PriorityQueue).Update
    as: event
    request: {name: *pod}
    outcomes: &woken
      - {when: to == "Active", state: queued, info: {from: event}}
      - {when: to == "Backoff", state: backingOff, info: {from: event}}
      - {drop: true}
  - &move
    func: k8s.io/kubernetes/pkg/scheduler/*/queue.(*PriorityQueue).*ToActiveQ
    unless: *entities
    signature:
      - func(_ Logger, info Info, _ string, _ bool) (added bool)
      - func(_ Logger, info Info, _ string) (added bool)
      - func(_ Logger, info Info) (added bool, _ error)
    from: k8s.io/kubernetes/pkg/scheduler/*/queue.(*PriorityQueue).flushBackoffQCompleted
    as: event
    request: {name: *pod}
    outcomes: [{state: queued}]
  - <<: *move
    from: k8s.io/kubernetes/pkg/scheduler/*/queue.(*PriorityQueue).Update
    outcomes: [{when: added == true, state: queued, info: PodUpdate}, {drop: true}]
  - <<: *move
    from: k8s.io/kubernetes/pkg/scheduler/*/queue.(*PriorityQueue).activate
    outcomes: &activated [{when: added == true, state: queued, info: ForceActivate}, {drop: true}]
  # From 1.37 the queues hold entities, which are pods or groups.
  - &entity
    func: queue.(*PriorityQueue).requeueEntityWithQueueingStrategy
    if: *entities
    signature: func(_ Logger, entity framework.QueuedEntityInfo, _ int, event string) (to string)
    from:
      - queue.(*PriorityQueue).moveEntitiesToActiveOrBackoffQueue
      - queue.(*PriorityQueue).Update
      - queue.(*PriorityQueue).updatePod
    as: event
    request: {name: entity.(Info).Pod.Namespace + "/" + entity.(Info).Pod.Name}
    outcomes: *woken
  - &moveEntity
    <<: *entity
    func: queue.(*PriorityQueue).moveToActiveQ
    signature: func(_ Logger, entity framework.QueuedEntityInfo, _ string, _ bool, _ Ptr) (added bool)
    from: queue.(*PriorityQueue).flushBackoffQCompleted
    outcomes: [{state: queued}]
  - {<<: *moveEntity, from: queue.(*PriorityQueue).activate, outcomes: *activated}
  # This function is called only if a pod did wait for a permit.
  - {func: impl.(*waitingPodsMap).remove, as: event, outcomes: [{state: permitted}]}
  - &preempt
    func: evaluator.*.prepareCandidate
    signature:
      - func(_ Ctx, c Candidate, _ Ptr, _ string) Ptr
      - func(_ Ctx, c Candidate, _ any, _ string) Ptr
    as: event
    victims:
      node: c.(*evaluator.candidate).name
      count: len(c.(*evaluator.candidate).victims.Pods)
      names:
        - c.(*evaluator.candidate).victims.Pods[0].Namespace + "/" + c.(*evaluator.candidate).victims.Pods[0].Name
        - c.(*evaluator.candidate).victims.Pods[1].Namespace + "/" + c.(*evaluator.candidate).victims.Pods[1].Name
        - c.(*evaluator.candidate).victims.Pods[2].Namespace + "/" + c.(*evaluator.candidate).victims.Pods[2].Name
  - <<: *preempt
    func: &async evaluator.*.prepareCandidateAsync
    signature: ["func(c Candidate, _ Ptr, _ string)", "func(c Candidate, _ any, _ string)"]
    if: *async

state:
  root: scheduler.(*Scheduler).Run
  lists:
    - &heap
      status: queued
      unless: *entities
      walk:
        - &queue {name: q, is: receiver.SchedulingQueue.(Queue)}
        - {name: item, in: [q.activeQ.(*queue.activeQueue).queue.data.items, q.activeQ.data.items]}
        - &info {name: info, is: item.obj.(Info)}
        - &object {name: pod, is: info.Pod}
        - &condition {name: scheduled, is: 'pod.Status.Conditions[Type == "PodScheduled"]'}
      key: &name pod.Namespace + "/" + pod.Name
      request: &entry {<<: *request, name: *name, created: pod.CreationTimestamp, priority: pod.Spec.Priority}
      # The API server echoes each refusal back to the scheduler, as the pod's condition.
      rules: [&refusal {when: scheduled.Reason != "SchedulingGated", reason: {from: scheduled.Message}}]
    - <<: *heap
      status: backingOff
      walk:
        - *queue
        - {name: item, in: [q.backoffQ.(*queue.backoffQueue).podBackoffQ.data.items, q.podBackoffQ.data.items]}
        - *info
        - *object
        - *condition
    - <<: *heap
      if: queue.backoffQueue.podErrorBackoffQ
      status: backingOff
      walk:
        - *queue
        - {name: item, in: q.backoffQ.(*queue.backoffQueue).podErrorBackoffQ.data.items}
        - *info
        - *object
        - *condition
    - status: parked
      unless: *entities
      walk: [*queue, {name: info, in: q.unschedulablePods.podInfoMap}, *object, *condition]
      key: pod.Name + "_" + pod.Namespace
      request: *entry
      rules: &held
        - when: len(pod.Spec.SchedulingGates) == 1
          status: gated
          reason: {from: '"scheduling gate " + pod.Spec.SchedulingGates[0].Name'}
        - when: len(pod.Spec.SchedulingGates) != 0
          status: gated
          reason: {from: '"several scheduling gates, such as " + pod.Spec.SchedulingGates[0].Name'}
        - if: framework.QueuedPodInfo.GatingPlugin
          when: len(info.GatingPlugin) != 0
          status: gated
          reason: {from: '"the plugin " + info.GatingPlugin + " holds it back"'}
        - unless: framework.QueuedPodInfo.GatingPlugin
          when: info.Gated == true
          status: gated
          reason: a PreEnqueue plugin holds it back
        - *refusal

    # From 1.37 each queue has pods, and groups with their members.
    - &pods
      status: queued
      if: *entities
      walk:
        - *queue
        - &active {name: item, in: q.activeQ.(*queue.activeQueue).queue.data.queue}
        - &single {name: info, is: item.obj.(Info), when: &waits info != nil && len(info.Pod.Spec.NodeName) == 0}
        - *object
        - *condition
      request: *entry
      rules: [*refusal]
    - &members
      <<: *pods
      walk:
        - *queue
        - *active
        - &parts {name: part, in: item.obj.(Group).members}
        - &each {name: info, in: part}
        - *object
        - *condition
    - <<: *pods
      status: backingOff
      walk:
        - *queue
        - &backoff {name: item, in: q.backoffQ.(*queue.backoffQueue).entityBackoffQ.data.queue}
        - *single
        - *object
        - *condition
    - <<: *pods
      status: backingOff
      walk:
        - *queue
        - &errors {name: item, in: q.backoffQ.(*queue.backoffQueue).entityErrorBackoffQ.data.queue}
        - *single
        - *object
        - *condition
    - {<<: *members, status: backingOff, walk: [*queue, *backoff, *parts, *each, *object, *condition]}
    - {<<: *members, status: backingOff, walk: [*queue, *errors, *parts, *each, *object, *condition]}
    - <<: *pods
      status: parked
      walk:
        - *queue
        - &parked {name: entity, in: q.unschedulableEntities.entityInfoMap}
        - {name: info, is: entity.(Info), when: *waits}
        - *object
        - *condition
      key: '"pod/" + pod.Namespace + "/" + pod.Name'
      rules: *held
    - <<: *members
      status: parked
      walk:
        - *queue
        - *parked
        - {name: part, in: entity.(Group).members}
        - *each
        - *object
        - *condition
      rules:
        - when: len(entity.(Group).GatingPlugin) != 0
          status: gated
          reason: {from: '"the plugin " + entity.(Group).GatingPlugin + " holds its group back"'}
        - *refusal
    - <<: *members
      walk: [*queue, {name: part, in: q.pendingPodGroupPods.podGroupToPodInfos}, *each, *object, *condition]
    - <<: *members
      status: gated
      walk: [*queue, {name: part, in: q.incompletePodGroupPods.podGroupToPodInfos}, *each, *object, *condition]
      rules: [{reason: its pod group does not exist yet}]

    # A pod is in no queue while it is tried or bound.
    - status: queued
      call: scheduler.(*Scheduler).schedulingCycle
      signature: *cycle
      walk: [{name: pod, is: info.Pod, when: len(pod.Spec.NodeName) == 0}]
      request: *request
    - status: binding
      call: scheduler.(*Scheduler).bindingCycle
      signature: >-
        func(_ Ctx, _ State, _ any, result scheduler.ScheduleResult, info Info, start time.Time, _ Ptr) *Status
      request: {<<: *request, since: start, node: result.SuggestedHost}
      causes:
        - {cause: rateLimit, in: [k8s.io/client-go/rest.(*Request).tryThrottle*, golang.org/x/time/rate.*]}
        - {cause: apiServer, in: k8s.io/client-go/rest.(*Request).*}
        - {cause: permit, in: impl.(*frameworkImpl).WaitOnPermit}
        - {cause: volume, in: k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumebinding.*}
        - {cause: device, in: k8s.io/kubernetes/pkg/scheduler/framework/plugins/dynamicresources.*}

    # The cache also has the pods that are still being bound, which lack the condition.
    - status: bound
      walk:
        - {name: state, in: receiver.Cache.(Cache).podStates}
        - {name: pod, is: state.pod}
        - {name: bound, is: 'pod.Status.Conditions[Type == "PodScheduled" && Status == "True"]'}
      key: pod.UID
      request: {name: *name, created: pod.CreationTimestamp, since: bound.LastTransitionTime, node: pod.Spec.NodeName}
      rules: [{when: bound.Status != "True", status: unknown}]
