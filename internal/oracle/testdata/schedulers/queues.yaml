# This follows the built-in profile of YuniKorn.
name: queues
failures: [skip, notPlaced, None]
enums:
  result: [None, Allocated, Reserved, Replaced]
reasons:
  too large for the node: too large for any of {n} nodes
  no free room: no free room on any of {n} nodes

spans:
  - func: main.schedule
    signature: &signature func(subject, request *main.object) (result *main.result)
    level: root
    outcomes:
      - {when: result != nil, inherit: last, state: placed}
      - {inherit: first, state: notPlaced}

  - &partition
    func: main.tryPartition
    signature: *signature
    level: partition
    phase: tryAllocate
    tier: object
    name: subject.name
    places: {request: result.request, node: result.node}
    outcomes:
      - {when: result != nil, inherit: last, state: &code {from: result.code, enum: result}}
      - {inherit: last, state: skip}
  - {<<: *partition, func: main.replaceInPartition, phase: tryPlaceholderAllocate}
  - &step
    func: main.commit
    signature: *signature
    level: partition
    phase: allocate
    tier: object
    name: subject.name
    outcomes: [&result {when: result != nil, state: *code}, {state: skip}]
  - {func: main.notify, level: partition, phase: notify, tier: object}

  - {<<: *step, func: main.tryQueue, level: queue, phase: tryAllocate}
  - func: main.sortApplications
    signature: *signature
    level: queue
    phase: sortApps
    tier: object
    name: subject.name
    offers: {count: subject.size, rest: never reached}

  - &application {<<: *step, func: main.tryApplication, level: app, phase: tryAllocate}
  - {<<: *application, func: main.replaceInApplication, phase: tryPlaceholderAllocate, walks: all}
  - <<: *application
    func: main.checkRunnable
    as: fallback
    outcomes: [{state: skip, info: the queue is at its application limit}]

  - &request
    <<: *step
    func: main.exceedQuota
    as: mark
    level: request
    phase: tryAllocate
    tries: subject
    outcomes: [{state: skip, info: Not enough queue quota}]
  - <<: *request
    func: main.tryNodes
    as: span
    walks: all
    outcomes:
      - {when: result == nil, state: skip, explain: trials}
      - {when: result.code == 2, state: Reserved, explain: trials}
      - *result
  - {func: main.listNodes, signature: *signature, as: note, tier: object, offers: {count: subject.size, rest: reserved}}

  - &trial
    func: main.tryNode
    signature: *signature
    level: node
    phase: tryAllocate
    tier: node
    name: subject.name
    trial: true
    outcomes:
      - {when: result == nil, state: skip, info: no free room}
      - {when: result.code == 0, state: skip, explain: last}
      - *result
  - <<: *trial
    func: main.checkSize
    outcomes: [{when: result != nil, drop: true}, {state: skip, info: too large for the node}]
  - &predicates
    <<: *trial
    func: main.runPredicates
    phase: predicates
    trial: false
    outcomes: [{when: result != nil, state: skip}]
  - {<<: *predicates, func: main.checkPlaceholder, tier: object, trial: true, tries: request}
  - {func: main.logFailure, signature: *signature, as: note, tier: node, outcomes: [{info: {from: subject.name}}]}
