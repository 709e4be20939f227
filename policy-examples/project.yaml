# A project's everyday commands, and nothing else. The first rule that matches decides.
#
#   allow:     make test
#   escalate:  make publish
#   sandbox:   python3 tools/report.py --all
#   deny:      make test install
#   deny:      ./make test
#   deny:      python3 tools/../setup.py
version: 1
default: deny
rules:
  - name: tests
    exec: [make, test]
    verdict: allow
  - name: release
    exec: [make, publish]
    verdict: escalate
  - name: scripts
    exec: [python3, "tools/*.py", "**"]    # one glob an argument; a last ** is any further ones
    verdict: sandbox
cell:
  timeout: 10m
  memory: 2GiB
