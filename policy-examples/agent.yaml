# A coding agent may try anything in a sandbox: no network, no host variables, no export. Only
# the formatter's changes come back to your tree.
#
#   sandbox:   sh -c ls
#   sandbox:   git diff
#   allow:     make format
#   escalate:  make deploy
#   deny:      git push origin main
version: 1
default: sandbox
rules:
  # The Makefile is the agent's too, so read the changes before you run them outside a cell.
  - name: format
    exec: [make, format]
    verdict: allow
    export:
      apply: true
  - name: deploy
    exec: [make, deploy, "**"]
    verdict: escalate
  # This gives a clear answer, not safety: "sh -c" gets past it, and then finds no network.
  - name: no pushing
    exec: [git, push, "**"]
    verdict: deny
    reason: leave the commits for a person to review and push
cell:
  timeout: 5m
  memory: 2GiB
  processes: 512
  file_size: 1GiB
  request_env: [CC, CFLAGS, "LC_*"]    # the only variables that a proposal may set
