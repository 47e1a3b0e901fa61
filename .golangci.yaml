version: "2"

linters:
  default: standard
  enable: [depguard, errorlint, forbidigo, misspell, nolintlint, revive, unconvert, unparam]
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: '(^|/)main(_test)?\.go$', linters: [forbidigo]}
  settings:
    misspell:
      ignore-rules: [rela] # ELF's relocations
    forbidigo:
      forbid:
        - {pattern: '^(os\.Exit|log\.Fatal.*)$', msg: only main exits}
    # Data flows down this list, and a package imports only what stands above it.
    # docs/architecture.md gives each its job.
    depguard:
      rules:
        diag:
          files: ["**/internal/diag/*.go", "!$test"]
          list-mode: lax
          deny: &own [{pkg: github.com/schedprobe/schedprobe/, desc: see the packages in docs/architecture.md}]
        cycle:
          files: ["**/internal/cycle/*.go", "!$test"]
          list-mode: lax
          deny: *own
          allow:
            - github.com/schedprobe/schedprobe/internal/diag$
        words:
          files: ["**/internal/view/words/*.go", "!$test"]
          list-mode: lax
          deny: *own
          allow:
            - github.com/schedprobe/schedprobe/internal/cycle$
        bpf:
          files: ["**/bpf/*.go", "!$test"]
          list-mode: lax
          deny: *own
          allow:
            - github.com/schedprobe/schedprobe/internal/cycle$
        insn:
          files: ["**/internal/insn/*.go", "!$test"]
          list-mode: lax
          deny: *own
        gobin:
          files: ["**/internal/gobin/*.go", "!$test"]
          list-mode: lax
          deny: *own
          allow:
            - github.com/schedprobe/schedprobe/internal/diag$
            - github.com/schedprobe/schedprobe/internal/insn$
        profile:
          files: ["**/internal/profile/*.go", "!$test"]
          list-mode: lax
          deny: *own
          allow:
            - github.com/schedprobe/schedprobe/internal/diag$
            - github.com/schedprobe/schedprobe/internal/cycle$
        memory:
          files: ["**/internal/memory/*.go", "!$test"]
          list-mode: lax
          deny: *own
          allow:
            - github.com/schedprobe/schedprobe/bpf$
            - github.com/schedprobe/schedprobe/internal/insn$
            - github.com/schedprobe/schedprobe/internal/gobin$
        plan:
          files: ["**/internal/plan/*.go", "!$test"]
          list-mode: lax
          deny: *own
          allow:
            - github.com/schedprobe/schedprobe/internal/diag$
            - github.com/schedprobe/schedprobe/internal/cycle$
            - github.com/schedprobe/schedprobe/bpf$
            - github.com/schedprobe/schedprobe/internal/insn$
            - github.com/schedprobe/schedprobe/internal/gobin$
            - github.com/schedprobe/schedprobe/internal/profile$
        state:
          files: ["**/internal/state/*.go", "!$test"]
          list-mode: lax
          deny: *own
          allow:
            - github.com/schedprobe/schedprobe/internal/cycle$
            - github.com/schedprobe/schedprobe/internal/insn$
            - github.com/schedprobe/schedprobe/internal/gobin$
            - github.com/schedprobe/schedprobe/internal/memory$
            - github.com/schedprobe/schedprobe/internal/plan$
        inspect:
          files: ["**/internal/inspect/*.go", "!$test"]
          list-mode: lax
          deny: *own
          allow:
            - github.com/schedprobe/schedprobe/internal/diag$
            - github.com/schedprobe/schedprobe/internal/cycle$
            - github.com/schedprobe/schedprobe/internal/insn$
            - github.com/schedprobe/schedprobe/internal/gobin$
            - github.com/schedprobe/schedprobe/internal/profile$
            - github.com/schedprobe/schedprobe/internal/plan$
        privilege:
          files: ["**/internal/privilege/*.go", "!$test"]
          list-mode: lax
          deny: *own
        target:
          files: ["**/internal/target/*.go", "!$test"]
          list-mode: lax
          deny: *own
          allow:
            - github.com/schedprobe/schedprobe/internal/diag$
            - github.com/schedprobe/schedprobe/internal/privilege$
        uprobe:
          files: ["**/internal/uprobe/*.go", "!$test"]
          list-mode: lax
          deny: *own
          allow:
            - github.com/schedprobe/schedprobe/bpf$
        guardian:
          files: ["**/internal/guardian/*.go", "!$test"]
          list-mode: lax
          deny: *own
          allow:
            - github.com/schedprobe/schedprobe/internal/diag$
            - github.com/schedprobe/schedprobe/internal/cycle$
            - github.com/schedprobe/schedprobe/bpf$
            - github.com/schedprobe/schedprobe/internal/uprobe$
        tracer:
          files: ["**/internal/tracer/*.go", "!$test"]
          list-mode: lax
          deny: *own
          allow:
            - github.com/schedprobe/schedprobe/internal/guardian$
            - github.com/schedprobe/schedprobe/internal/uprobe$
            - github.com/schedprobe/schedprobe/internal/diag$
            - github.com/schedprobe/schedprobe/internal/cycle$
            - github.com/schedprobe/schedprobe/bpf$
            - github.com/schedprobe/schedprobe/internal/insn$
            - github.com/schedprobe/schedprobe/internal/gobin$
            - github.com/schedprobe/schedprobe/internal/plan$
            - github.com/schedprobe/schedprobe/internal/privilege$
        stall:
          files: ["**/internal/stall/*.go", "!$test"]
          list-mode: lax
          deny: *own
          allow:
            - github.com/schedprobe/schedprobe/internal/cycle$
            - github.com/schedprobe/schedprobe/bpf$
            - github.com/schedprobe/schedprobe/internal/insn$
            - github.com/schedprobe/schedprobe/internal/gobin$
            - github.com/schedprobe/schedprobe/internal/target$
            - github.com/schedprobe/schedprobe/internal/memory$
        budget:
          files: ["**/internal/budget/*.go", "!$test"]
          list-mode: lax
          deny: *own
          allow:
            - github.com/schedprobe/schedprobe/internal/cycle$
        estimate:
          files: ["**/internal/estimate/*.go", "!$test"]
          list-mode: lax
          deny: *own
          allow:
            - github.com/schedprobe/schedprobe/internal/cycle$
        decode:
          files: ["**/internal/decode/*.go", "!$test"]
          list-mode: lax
          deny: *own
          allow:
            - github.com/schedprobe/schedprobe/internal/cycle$
            - github.com/schedprobe/schedprobe/bpf$
            - github.com/schedprobe/schedprobe/internal/gobin$
            - github.com/schedprobe/schedprobe/internal/profile$
            - github.com/schedprobe/schedprobe/internal/plan$
        interpret:
          files: ["**/internal/interpret/*.go", "!$test"]
          list-mode: lax
          deny: *own
          allow:
            - github.com/schedprobe/schedprobe/internal/cycle$
            - github.com/schedprobe/schedprobe/internal/view/words$
            - github.com/schedprobe/schedprobe/bpf$
            - github.com/schedprobe/schedprobe/internal/profile$
            - github.com/schedprobe/schedprobe/internal/plan$
            - github.com/schedprobe/schedprobe/internal/estimate$
            - github.com/schedprobe/schedprobe/internal/decode$
        totals:
          files: ["**/internal/totals/*.go", "!$test"]
          list-mode: lax
          deny: *own
          allow:
            - github.com/schedprobe/schedprobe/internal/cycle$
            - github.com/schedprobe/schedprobe/internal/estimate$
        lifecycle:
          files: ["**/internal/lifecycle/*.go", "!$test"]
          list-mode: lax
          deny: *own
          allow:
            - github.com/schedprobe/schedprobe/internal/cycle$
            - github.com/schedprobe/schedprobe/internal/plan$
            - github.com/schedprobe/schedprobe/internal/state$
            - github.com/schedprobe/schedprobe/internal/totals$
        keep:
          files: ["**/internal/keep/*.go", "!$test"]
          list-mode: lax
          deny: *own
          allow:
            - github.com/schedprobe/schedprobe/internal/cycle$
        session:
          files: ["**/internal/session/*.go", "!$test"]
          list-mode: lax
          deny: *own
          allow:
            - github.com/schedprobe/schedprobe/internal/diag$
            - github.com/schedprobe/schedprobe/internal/cycle$
            - github.com/schedprobe/schedprobe/internal/view/words$
            - github.com/schedprobe/schedprobe/bpf$
            - github.com/schedprobe/schedprobe/internal/profile$
            - github.com/schedprobe/schedprobe/internal/plan$
            - github.com/schedprobe/schedprobe/internal/budget$
            - github.com/schedprobe/schedprobe/internal/decode$
            - github.com/schedprobe/schedprobe/internal/interpret$
            - github.com/schedprobe/schedprobe/internal/totals$
            - github.com/schedprobe/schedprobe/internal/keep$
            - github.com/schedprobe/schedprobe/internal/lifecycle$
        analyze:
          files: ["**/internal/analyze/*.go", "!$test"]
          list-mode: lax
          deny: *own
          allow:
            - github.com/schedprobe/schedprobe/internal/cycle$
            - github.com/schedprobe/schedprobe/internal/estimate$
            - github.com/schedprobe/schedprobe/internal/totals$
        view:
          files: ["**/internal/view/*.go", "!$test"]
          list-mode: lax
          deny: *own
          allow:
            - github.com/schedprobe/schedprobe/internal/cycle$
            - github.com/schedprobe/schedprobe/internal/view/words$
            - github.com/schedprobe/schedprobe/internal/analyze$
        record:
          files: ["**/internal/record/*.go", "!$test"]
          list-mode: lax
          deny: *own
          allow:
            - github.com/schedprobe/schedprobe/internal/diag$
            - github.com/schedprobe/schedprobe/internal/cycle$
        export:
          files: ["**/internal/export/*.go", "!$test"]
          list-mode: lax
          deny: *own
          allow:
            - github.com/schedprobe/schedprobe/internal/diag$
            - github.com/schedprobe/schedprobe/internal/cycle$
            - github.com/schedprobe/schedprobe/internal/view$
            - github.com/schedprobe/schedprobe/internal/record$
        otlp:
          files: ["**/internal/export/otlp/*.go", "!$test"]
          list-mode: lax
          deny: *own
          allow:
            - github.com/schedprobe/schedprobe/internal/diag$
            - github.com/schedprobe/schedprobe/internal/cycle$
        prometheus:
          files: ["**/internal/export/prometheus/*.go", "!$test"]
          list-mode: lax
          deny: *own
          allow:
            - github.com/schedprobe/schedprobe/internal/export/otlp$
        queue:
          files: ["**/internal/queue/*.go", "!$test"]
          list-mode: lax
          deny: *own
          allow:
            - github.com/schedprobe/schedprobe/internal/diag$
            - github.com/schedprobe/schedprobe/internal/cycle$
        attach:
          files: ["**/internal/attach/*.go", "!$test"]
          list-mode: lax
          deny: *own
          allow:
            - github.com/schedprobe/schedprobe/internal/decode$
            - github.com/schedprobe/schedprobe/internal/diag$
            - github.com/schedprobe/schedprobe/internal/cycle$
            - github.com/schedprobe/schedprobe/internal/view/words$
            - github.com/schedprobe/schedprobe/bpf$
            - github.com/schedprobe/schedprobe/internal/gobin$
            - github.com/schedprobe/schedprobe/internal/profile$
            - github.com/schedprobe/schedprobe/internal/plan$
            - github.com/schedprobe/schedprobe/internal/target$
            - github.com/schedprobe/schedprobe/internal/tracer$
            - github.com/schedprobe/schedprobe/internal/stall$
            - github.com/schedprobe/schedprobe/internal/budget$
            - github.com/schedprobe/schedprobe/internal/session$
            - github.com/schedprobe/schedprobe/internal/view$
            - github.com/schedprobe/schedprobe/internal/export/otlp$
            - github.com/schedprobe/schedprobe/internal/queue$
            - github.com/schedprobe/schedprobe/internal/memory$
            - github.com/schedprobe/schedprobe/internal/state$
            - github.com/schedprobe/schedprobe/internal/lifecycle$
            - github.com/schedprobe/schedprobe/internal/privilege$
        tether:
          files: ["**/internal/tether/*.go", "!$test"]
          list-mode: lax
          deny: *own
        agent:
          files: ["**/internal/agent/*.go", "!$test"]
          list-mode: lax
          deny: *own
          allow:
            - github.com/schedprobe/schedprobe/internal/diag$
            - github.com/schedprobe/schedprobe/internal/cycle$
            - github.com/schedprobe/schedprobe/internal/gobin$
            - github.com/schedprobe/schedprobe/internal/privilege$
            - github.com/schedprobe/schedprobe/internal/target$
            - github.com/schedprobe/schedprobe/internal/tracer$
            - github.com/schedprobe/schedprobe/internal/attach$
        doctor:
          files: ["**/internal/doctor/*.go", "!$test"]
          list-mode: lax
          deny: *own
          allow:
            - github.com/schedprobe/schedprobe/internal/uprobe$
            - github.com/schedprobe/schedprobe/internal/diag$
            - github.com/schedprobe/schedprobe/internal/view/words$
            - github.com/schedprobe/schedprobe/internal/privilege$
            - github.com/schedprobe/schedprobe/internal/target$
            - github.com/schedprobe/schedprobe/internal/tracer$
            - github.com/schedprobe/schedprobe/internal/budget$
            - github.com/schedprobe/schedprobe/internal/attach$
        api:
          files: ["**/internal/api/*.go", "!$test"]
          list-mode: lax
          deny: *own
          allow:
            - github.com/schedprobe/schedprobe/internal/diag$
            - github.com/schedprobe/schedprobe/internal/cycle$
            - github.com/schedprobe/schedprobe/internal/keep$
            - github.com/schedprobe/schedprobe/internal/view$
            - github.com/schedprobe/schedprobe/internal/export$
            - github.com/schedprobe/schedprobe/internal/export/otlp$
        kernel:
          files: ["**/internal/**", "!**/internal/tracer/**", "!**/internal/guardian/**", "!**/internal/uprobe/**"]
          deny: [{pkg: github.com/cilium/ebpf, desc: "only tracer, guardian and uprobe talk to the kernel"}]
        telemetry:
          files: ["**/internal/**", "!**/internal/export/**"]
          deny: [{pkg: go.opentelemetry.io, desc: only export knows OpenTelemetry}]
        flags:
          files: ["**/internal/**"]
          deny: [{pkg: github.com/spf13, desc: only cmd/probe has flags}]

formatters:
  enable: [gofmt]
