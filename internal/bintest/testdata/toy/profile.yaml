name: toy
failures: [skip]
enums:
  kind: [None, Placed]
reasons:
  no room: no room on any of {n} nodes
spans:
  - func: main.cycle
    signature: func() bool
    level: root
    tier: cycle
    outcomes:
      - {when: result0 == true, inherit: first, state: placed}
      - {inherit: first, state: skip}
  - func: main.consider
    signature: func(*main.app)
    as: fallback
    level: app
    phase: try
    tier: object
    name: arg0.name
    outcomes: [{state: skip, info: paused}]
  - func: main.(*app).try
    signature: func() *main.placement
    level: app
    phase: try
    tier: object
    name: receiver.name
    outcomes: [{when: result0 == nil, state: skip}, {state: Placed}]
  - func: main.walk
    signature: func(*main.request) *main.placement
    level: request
    phase: try
    tier: object
    name: arg0.name
    tries: arg0
    walks: all
    places: {request: result0.request.name, node: result0.node.name}
    outcomes:
      - {when: result0 == nil, state: skip, explain: trials}
      - {state: {from: result0.kind, enum: kind}}
  - {func: main.list, signature: "func() []*main.node", as: note, tier: object,
     offers: {count: len(result0), rest: reserved}}
  - func: main.fit
    signature: func(*main.node, *main.request) error
    level: node
    phase: try
    tier: node
    name: arg0.name
    trial: true
    outcomes: [{when: result0 != nil, state: skip}, {state: Placed}]
  - {func: main.say, signature: func(string), from: [main.fit], as: note, tier: node, outcomes: [{info: {from: arg0}}]}
