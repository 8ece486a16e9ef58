version: v2
modules:
  - path: plugin/proto
