# A scheduler like YuniKorn. Its spans have the shapes of those in the built-in profile.
name: queues
failures: [skip, notPlaced, None]
enums:
  result: [None, Allocated, Reserved, Replaced]
reasons:
  too large for the node: too large for any of {n} nodes
  no free room: no free room on any of {n} nodes
activities:
  partition: partition
  queue: queue
  omit: [predicates]
  states: {Reserved: RESERVED}
spans:
  - func: main.schedule
    signature: &signature func(*main.subject) *main.outcome
    level: root
    outcomes:
      - {when: result0 != nil, inherit: last, state: placed}
      - {inherit: first, state: notPlaced}

  - &partition
    func: main.partitionTry
    signature: *signature
    level: partition
    phase: tryAllocate
    tier: object
    name: arg0.name
    places: {request: result0.request, node: result0.node}
    outcomes:
      - {when: result0 != nil, inherit: last, state: &result {from: result0.code, enum: result}}
      - {inherit: last, state: skip}
  - {<<: *partition, func: main.partitionTryPlaceholder, phase: tryPlaceholderAllocate}
  - &named
    func: main.partitionAllocate
    signature: *signature
    level: partition
    phase: allocate
    tier: object
    name: arg0.name
    outcomes: [&success {when: result0 != nil, state: *result}, {state: skip}]
  - {<<: *named, func: main.reserveNode, level: node, phase: reserve, outcomes: []}
  - {<<: *named, func: main.queueTry, level: queue, phase: tryAllocate}
  - {<<: *named, func: main.appTry, level: app, phase: tryAllocate}
  - {<<: *named, func: main.appTryPlaceholder, level: app, phase: tryPlaceholderAllocate}

  - <<: &request {signature: *signature, level: request, phase: tryAllocate, tier: object, name: arg0.name, tries: arg0}
    func: main.overQuota
    as: mark
    outcomes: [{state: skip, info: Not enough queue quota}]
  - <<: *request
    func: main.tryNodes
    walks: all
    outcomes:
      - {when: result0 == nil, state: skip, explain: trials}
      - {when: result0.code == 2, state: Reserved, explain: trials}
      - *success
  - func: main.listNodes
    signature: *signature
    as: note
    tier: object
    offers: {count: arg0.count, rest: reserved}
  - <<: *request
    func: main.tryPreemption
    phase: tryPreemption
    outcomes: [*success, {state: skip, info: nothing was preempted}]

  - <<: &node {signature: *signature, level: node, phase: tryAllocate, tier: node, name: arg0.name}
    func: main.fitInNode
    trial: true
    outcomes:
      - {when: result0 != nil, drop: true}
      - {state: skip, info: too large for the node}
  - <<: *node
    func: main.tryNode
    trial: true
    outcomes:
      - {when: result0 == nil, state: skip, info: no free room}
      - {when: result0.code == 0, state: skip, explain: last}
      - *success
  - <<: &predicates {<<: *node, phase: predicates, outcomes: [{when: result0 != nil, state: skip}]}
    func: main.predicates
  - {<<: *predicates, func: main.placeholderPredicates, tier: object, trial: true, tries: arg0}
  - {func: main.logFailure, signature: *signature, as: note, tier: node, outcomes: [{info: {from: arg0.name}}]}
