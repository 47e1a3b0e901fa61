name: crew
failures: [skip]
spans:
  - func: main.shift
    signature: func(t *main.ticket) (ok bool)
    level: root
    key: t
    tries: t
    outcomes: &outcomes [{when: ok == true, state: done}, {state: skip}]
  - func: main.survey
    signature: func() (fit, refused int)
    as: note
    tier: cycle
    outcomes: [{when: fit == -1}, {counts: {fit: fit, refused: refused}}]
  - func: main.filter
    signature: func(all []*main.node) (fit int)
    level: pod
    phase: filter
    tier: object
    walks: all
    offers: {count: len(all)}
    outcomes: [{when: fit == 0, state: skip, explain: trials}, {state: done}]
  - {func: main.simulate, level: pod, phase: simulate, tier: object}
  - func: main.weigh
    signature: func(n *main.node) (ok bool)
    joins: worker
    level: node
    tier: node
    name: n.name
    trial: true
    outcomes: *outcomes
  - {func: main.ask, signature: func(plugin string) (ok bool),
     level: plugin, tier: node, name: plugin, outcomes: *outcomes}
  - {func: main.complain, signature: func(why string), joins: follower,
     level: pod, phase: failure, tier: cycle, outcomes: [{info: {from: why}}]}
  - {func: main.deliver, signature: func(t *main.ticket) (ok bool), joins: async, key: t,
     level: pod, phase: binding, tier: cycle, outcomes: *outcomes}
