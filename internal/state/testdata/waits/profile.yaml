name: waits
spans: [{func: main.(*Scheduler).cycle, level: root}]
state:
  root: main.(*Scheduler).Run
  lists:
    - status: parked
      walk:
        - {name: job, in: receiver.parked}
        - &spec {name: spec, is: job.Spec}
      key: spec.Name
      request: &request
        name: spec.Name
        alias: ['spec.Tags["absent"] + spec.Name', 'spec.Tags["title"]']
        owners: spec.Tags["team"]
        attempts: job.Tries
        priority: spec.Priority
        created: spec.Created
        since: job.Since
      rules: &rules
        - {when: len(job.Gate) != 0, status: gated, reason: {from: job.Gate}}
        - reason: {from: 'spec.Conditions[Type == "Scheduled"].Message'}
    - status: queued
      walk: [{name: job, in: receiver.queue}, {name: spec, is: job.Spec}]
      request: *request
      rules: *rules
    - status: bound
      walk: [{name: job, in: receiver.done}, *spec]
      request: *request
    - status: binding
      call: main.(*Scheduler).bind
      signature: func(job *main.Job, _ func())
      request: {name: job.Spec.Name, since: job.Since}
      causes: [{cause: permit, in: main.awaitPermit}]
    - status: queued
      call: main.(*Scheduler).forget
      signature: func(job *main.Job, _ func())
      request: {name: job.Spec.Name}
    - holds: {what: gates, explains: no room}
      walk: [{name: job, in: receiver.done, when: len(job.Gate) != 0}]
      request: {name: job.Spec.Name, owners: 'job.Spec.Tags["team"]'}
  channels:
    - {name: events, is: receiver.events}
