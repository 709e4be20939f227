version: 1
default: deny
rules:
  - name: copy
    exec: [cp, greeting, "*.txt"]
    verdict: allow
  - name: release
    exec: [make, publish]
    verdict: escalate
cell:
  timeout: 10m
