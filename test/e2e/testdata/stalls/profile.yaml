name: stalls
spans:
  - {func: main.cycle, level: root}
