name: batch
failures: [refused]
spans:
  - func: main.(*Scheduler).Run.func*
    calls: main.(*Scheduler).begin
    level: root

  - {func: main.(*Release).Execute, level: action, phase: release, tier: object}
  - {func: main.(*Allocate).Execute, level: action, phase: allocate, tier: object}

  - func: main.(*Scheduler).tryJob
    signature: func(job *main.Job) (placed int)
    level: job
    phase: allocate
    tier: object
    name: job.Name
    outcomes:
      - {when: placed == 0, state: refused}
      - {state: placed}

  - func: main.(*Scheduler).place
    signature: func(task *main.Task, nodes []*main.Node) (node *main.Node)
    level: request
    phase: allocate
    tier: object
    name: task.Name
    tries: task
    places: {request: task.Name, node: node.Name}
    walks: all
    offers: {count: len(nodes)}
    outcomes:
      - {when: node == nil, state: refused, explain: trials}
      - {state: placed}

  - func: main.check
    signature: func(task *main.Task, node *main.Node) (err error)
    level: node
    phase: allocate
    tier: node
    name: node.Name
    trial: true
    outcomes:
      - {when: err != nil, state: refused, info: {from: err.(*errors.errorString).s}}
      - {state: placed}
