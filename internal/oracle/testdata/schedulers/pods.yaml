# This follows the built-in profile of kube-scheduler.
name: pods
failures: [Unschedulable, Error]
enums:
  code: [Success, Error, Unschedulable]

spans:
  - func: main.schedulePod
    signature: &signature func(subject, request *main.object) (result *main.result)
    level: root
    name: &pod subject.namespace + "/" + subject.name
    key: request
    tries: subject
    places: {request: *pod, node: result.node}
    outcomes: [{state: &code {from: result.code, enum: code}}]
  - {func: main.handleFailure, joins: follower, level: pod, phase: failure, tier: cycle}
  - {func: main.describeFailure, signature: *signature, as: note, tier: cycle, outcomes: [{info: {from: result.text}}]}
  - func: main.findNodes
    signature: *signature
    as: note
    tier: cycle
    outcomes: [{counts: {fit: result.fit, refused: result.refused}}]

  - {func: main.snapshot, level: pod, phase: snapshot, tier: object}
  - &point
    func: main.preFilter
    signature: *signature
    level: pod
    phase: preFilter
    tier: object
    outcomes: [{state: *code, info: {from: result.text}}]
  - &plugin {<<: *point, func: main.preFilterPlugin, level: plugin, name: subject.name}

  - <<: *point
    func: main.filter
    phase: filter
    walks: all
    offers: {count: subject.size}
    outcomes: [{when: result == nil, state: Unschedulable, explain: trials}, {state: Success}]
  - {<<: *plugin, func: main.filterNode, joins: worker, level: node, phase: filter, tier: node, trial: true}
  - {<<: *plugin, func: main.filterPlugin, phase: filter, tier: node}
  - {<<: *point, func: main.score, phase: score}
  - {<<: *plugin, func: main.scorePlugin, joins: worker, phase: score, tier: node}

  - {<<: *point, func: main.bindPod, joins: async, key: request, phase: binding, tier: cycle, name: *pod}
  - {<<: *point, func: main.preBind, phase: preBind}
  - {<<: *plugin, func: main.preBindPlugin, joins: worker, phase: preBind}
  - {<<: *point, func: main.bind, phase: bind}
