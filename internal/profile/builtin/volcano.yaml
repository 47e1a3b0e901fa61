# Volcano's vc-scheduler: pkg/scheduler in Volcano 1.14 and 1.15. A cycle is one session.
name: volcano
packages:
  scheduler: volcano.sh/volcano/pkg/scheduler
  framework: volcano.sh/volcano/pkg/scheduler/framework
  api: volcano.sh/volcano/pkg/scheduler/api
  util: volcano.sh/volcano/pkg/scheduler/util
  cache: volcano.sh/volcano/pkg/scheduler/cache
  allocate: volcano.sh/volcano/pkg/scheduler/actions/allocate
  preempt: volcano.sh/volcano/pkg/scheduler/actions/preempt
  reclaim: volcano.sh/volcano/pkg/scheduler/actions/reclaim
  predicates: volcano.sh/volcano/pkg/scheduler/plugins/predicates
  scheduling: volcano.sh/apis/pkg/apis/scheduling
  client: k8s.io/client-go/kubernetes/typed/core/v1
  v1: k8s.io/api/core/v1
  apierrors: k8s.io/apimachinery/pkg/api/errors
  meta: k8s.io/apimachinery/pkg/apis/meta/v1
types:
  Task: "*api.TaskInfo"
  Node: "*api.NodeInfo"
  Ptr: unsafe.Pointer # A pointer that no span reads.
failures: [refused, failed]
# A session retries everything that waits, and the next session begins a second later.
slow: 500ms

terms:
  request: task
notTried: >-
  Volcano tries a task only once its job is enqueued and has enough pods, and it stops at the first task
  that leaves a gang short. Ask about the task's job, which is its namespace and pod group.

spans:
  - {func: scheduler.(*Scheduler).runOnce, level: root}
  - {func: framework.OpenSession, level: session, phase: open, tier: cycle}
  - {func: framework.CloseSession, level: session, phase: close, tier: cycle}
  - {func: cache.(*SchedulerCache).Snapshot, level: session, phase: snapshot, tier: object}
  # This waits for the API server, to which it writes every job's and pod's changed status.
  - {func: framework.closeSession, level: session, phase: writeStatus, tier: object}
  # These go through all jobs, pods or nodes. Probes on every plugin would take too long to arm.
  - &plugin {func: predicates.*.OnSessionOpen, level: plugin, phase: open, tier: object, name: receiver.Name()}
  - {<<: *plugin, func: volcano.sh/volcano/pkg/scheduler/plugins/nodeorder.*.OnSessionOpen}
  - {<<: *plugin, func: volcano.sh/volcano/pkg/scheduler/plugins/proportion.*.OnSessionOpen}
  - {<<: *plugin, func: volcano.sh/volcano/pkg/scheduler/plugins/capacity.*.OnSessionOpen}
  - {<<: *plugin, func: volcano.sh/volcano/pkg/scheduler/plugins/drf.*.OnSessionOpen}
  - {<<: *plugin, func: volcano.sh/volcano/pkg/scheduler/plugins/gang.*.OnSessionClose, phase: close}
  - func: volcano.sh/volcano/pkg/scheduler/actions/*.Execute
    level: action
    tier: cycle
    name: receiver.Name()

  # Queues and jobs. No function covers one queue's turn.
  - func: framework.(*Session).Overused
    signature: func(queue *api.QueueInfo) (over bool)
    level: queue
    phase: allocate
    tier: object
    name: queue.Name
    outcomes: [{when: over == true, state: refused, info: the queue has used its share}, {drop: true}]
  - func: allocate.(*Action).allocateResourcesForTasks
    signature: func(part *api.SubJobInfo, _ Ptr, _ string) (statement Ptr)
    level: job
    phase: allocate
    tier: object
    name: part.Job
    outcomes: [{when: statement == nil, state: refused}, {state: ready}]
  - func: framework.(*Session).JobEnqueueable
    signature: func(job any) (ok bool)
    level: job
    phase: enqueue
    tier: object
    name: job.(*api.JobInfo).UID
    outcomes: [{when: ok == false, state: refused, info: a plugin does not let it into its queue}, {state: enqueued}]
  # A plugin that refuses a job gives its reason in this event.
  - func: framework.(*Session).RecordPodGroupEvent
    signature: func(_ Ptr, _, _, message string)
    as: note
    tier: object
    outcomes: [{info: {from: message}}]
  - func: framework.(*Session).JobValid
    signature: func(job any) (result *api.ValidateResult)
    from: allocate.(*Action).buildAllocateContext
    level: job
    phase: validate
    tier: object
    name: job.(*api.JobInfo).UID
    outcomes:
      - {when: result != nil && result.Pass == false, state: refused, info: {from: result.Message}}
      - {drop: true}
  - {func: framework.(*Statement).Discard, level: gang, phase: rollBack, tier: object}
  - {func: framework.(*Statement).Commit, level: gang, phase: commit, tier: object}

  # Tasks. The loop over them has no function for its body, so each way out of that body is a span.
  - &search
    func: util.(*predicateHelper).PredicateNodes
    signature: func(task Task, nodes []Node, _ Ptr, _ bool, _ Ptr) (fit []Node, errs *api.FitErrors)
    from: [allocate.*, volcano.sh/volcano/pkg/scheduler/actions/backfill.*]
    level: request
    phase: allocate
    tier: object
    name: &task task.Namespace + "/" + task.Name
    tries: *task
    walks: all
    offers: {count: len(nodes), rest: refused an earlier task of its role}
    outcomes:
      - when: len(fit) == 0
        state: refused
        explain: trials
        counts: &counts {fit: len(fit), refused: len(errs.nodes)}
      - {state: fits, info: it is placed if enough of its gang fit too, counts: *counts}
  - &step
    func: framework.(*Session).Allocatable
    signature: func(queue *api.QueueInfo, task Task) (ok bool)
    from: allocate.*
    level: request
    phase: allocate
    tier: object
    name: *task
    tries: *task
    outcomes:
      - {when: ok == false, state: refused, info: {from: '"over the share of its queue, " + queue.Name'}}
      - {drop: true}
  - <<: *step
    func: framework.(*Session).PrePredicateFn
    signature: func(task Task) (err error)
    from: [allocate.*, volcano.sh/volcano/pkg/scheduler/actions/backfill.*]
    outcomes:
      - {when: err != nil, state: refused, info: &error {from: err.(*errors.errorString).s + err.(*fmt.wrapError).msg}}
      - {drop: true}
  - func: allocate.(*Action).prioritizeNodes
    level: nodes
    phase: score
    tier: object
  - <<: *step
    func: framework.(*Statement).unallocate
    signature: func(task Task) error
    from: framework.(*Statement).Discard
    as: mark
    outcomes: [{state: refused, info: "it fits, but too few of its gang do"}]

  # Preempting within a queue, and reclaiming from another. Each goes task by task, and is timed as the job's.
  - func: preempt.(*Action).preempt
    signature: func(_, _ Ptr, task Task, _ Ptr, _ any) (ok bool, _ error)
    level: job
    phase: preempt
    tier: object
    name: task.Job
    outcomes: [{when: ok == true, state: pipelined}, {state: refused, info: nothing to preempt}]
  - func: reclaim.(*Action).reclaimForTask
    signature: func(_, _ Ptr, task Task, _ Ptr)
    level: job
    phase: reclaim
    tier: object
    name: task.Job
  - func: cache.(*SchedulerCache).Evict
    signature: func(task Task, reason string) (err error)
    level: victim
    phase: evict
    tier: object
    name: *task
    outcomes:
      - {when: err != nil, state: failed, info: *error}
      - {state: evicted, info: {from: 'reason + " on " + task.NodeName'}}

  # Nodes, which workers check and score side by side.
  - &node
    func: allocate.(*Action).predicate
    signature: func(_ Task, node Node) (err error)
    joins: worker
    level: node
    phase: allocate
    tier: node
    name: node.Name
    trial: true
    outcomes:
      - {when: err != nil, state: refused, info: {from: "err.(*api.FitError).Status[0].Reason"}}
      - {state: fits}
  # Backfill checks its nodes through this method's value, which has a function of its own.
  - {<<: *node, func: framework.(*Session).PredicateForAllocateAction, from: framework.*-fm}
  - &onNode
    func: predicates.(*PredicatesPlugin).Predicate
    joins: worker
    level: plugin
    phase: predicate
    tier: node
    name: receiver.Name()
  - {<<: *onNode, func: volcano.sh/volcano/pkg/scheduler/plugins/nodeorder.(*NodeOrderPlugin).NodeOrderFn, phase: score}
  - {<<: *onNode, func: volcano.sh/volcano/pkg/scheduler/plugins/binpack.BinPackingScore, phase: score, name: '"binpack"'}

  # A placement counts once its gang is committed. Each is then bound on a goroutine of its own.
  - func: cache.(*SchedulerCache).AddBindTask
    signature: func(bind *cache.BindContext) (err error)
    level: request
    phase: place
    tier: cycle
    name: &placed bind.TaskInfo.Namespace + "/" + bind.TaskInfo.Name
    key: bind.TaskInfo.UID
    places: {request: *placed, node: bind.TaskInfo.NodeName}
    request: {name: *placed, created: bind.TaskInfo.Pod.CreationTimestamp}
    outcomes: [{when: err != nil, state: failed, info: *error}, {state: placed}]
  - func: client.(*pods).Bind
    signature: func(_ context.Context, binding *v1.Binding, _ meta.CreateOptions) (err error)
    joins: async
    key: binding.UID
    level: request
    phase: binding
    tier: cycle
    name: &bound binding.Namespace + "/" + binding.Name
    request: {name: *bound}
    outcomes:
      - when: err != nil
        state: failed
        info: {from: err.(*apierrors.StatusError).ErrStatus.Message}
      - {state: bound}

state:
  root: [cache.(*SchedulerCache).processResyncTask, cache.(*SchedulerCache).processCleanupJob]
  lists:
    # Volcano parks nothing. A task's Status is 1 while it is pending, and 8 while it is being bound.
    - status: queued
      walk:
        - &jobs {name: job, in: receiver.Jobs}
        - {name: task, in: job.Tasks, when: task.Status == 1}
        - {name: scheduled, is: 'task.Pod.Status.Conditions[Type == "PodScheduled"]'}
        - {name: gang, is: 'job.PodGroup.Status.Conditions[Type == "Unschedulable"]'}
      key: task.UID
      request: &entry {name: *task, owners: [job.UID, job.Queue], created: task.Pod.CreationTimestamp}
      rules:
        - {when: task.SchGated == true, status: gated, reason: it has a scheduling gate}
        - {when: job.PodGroup == nil, status: gated, reason: it has no pod group}
        - when: job.PodGroup.Status.Phase == "Pending"
          status: gated
          reason: {from: '"its job is not yet let into its queue, " + job.Queue'}
        # The API server echoes each refusal back to the scheduler, as a condition of the gang or the pod.
        - when: job.MinAvailable != 1 && job.PodGroup.Status.Phase == "Inqueue" && len(gang.Message) != 0
          reason: {from: gang.Message}
        - reason: {from: scheduled.Message}
    - status: binding
      walk: [*jobs, {name: task, in: job.Tasks, when: task.Status == 8}]
      key: task.UID
      request: *entry
    - status: bound
      walk:
        - *jobs
        - {name: task, in: job.Tasks, when: task.Status != 1 && task.Status != 8}
        - {name: bound, is: 'task.Pod.Status.Conditions[Type == "PodScheduled" && Status == "True"]'}
      key: task.UID
      request: {<<: *entry, since: bound.LastTransitionTime, node: task.NodeName}
  channels:
    - {name: BindFlowChannel, carries: placements to be bound, is: receiver.BindFlowChannel}
