# A scheduler like kube-scheduler. Its spans have the shapes of those in the built-in profile.
name: pods
failures: [Unschedulable, Error]
enums:
  code: [Success, Error, Unschedulable]
terms: {root: pod}
spans:
  - func: main.schedulePod
    signature: &signature func(*main.subject) *main.outcome
    level: root
    name: &pod arg0.namespace + "/" + arg0.name
    key: arg0.key
    tries: arg0
    places: {request: *pod, node: result0.node}
    outcomes: [{state: &code {from: result0.code, enum: code}}]
  - func: main.handleFailure
    signature: *signature
    joins: follower
    level: pod
    phase: failure
    tier: cycle
    outcomes: &status [{state: *code, info: {from: result0.text}}]
  - func: main.findNodes
    signature: *signature
    as: note
    tier: cycle
    outcomes: [{counts: {fit: result0.fit, refused: result0.refused}}]

  - &point {func: main.preFilter, signature: *signature, level: pod, phase: preFilter, tier: object, outcomes: *status}
  - &plugin {<<: *point, func: main.preFilterPlugin, level: plugin, name: arg0.name}
  - <<: *point
    func: main.filter
    phase: filter
    walks: all
    offers: {count: arg0.count}
    outcomes:
      - {when: result0 == nil, state: Unschedulable, explain: trials}
      - {state: Success}
  - {<<: *plugin, func: main.filterNode, joins: worker, level: node, phase: filter, tier: node, trial: true}
  - {<<: *plugin, func: main.filterPlugin, phase: filter, tier: node}
  - {<<: *point, func: main.score, phase: score}
  - {<<: *plugin, func: main.scorePlugin, joins: worker, phase: score, tier: node}

  - {<<: *point, func: main.binding, joins: async, key: arg0.key, phase: binding, tier: cycle, name: *pod}
  - {<<: *point, func: main.preBind, phase: preBind}
  - {<<: *plugin, func: main.preBindPlugin, phase: preBind, joins: worker, within: main.preBind}
  - {<<: *point, func: main.bind, phase: bind}
  - {<<: *plugin, func: main.bindPlugin, phase: bind}
