# The network for one step alone. That step shares the host's network, local services included,
# so its receipt's seal is "broken"; every other command's holds.
#
#   allow:    npm ci --ignore-scripts
#   sandbox:  npm ci
#   sandbox:  npm test
version: 1
default: sandbox
rules:
  - name: fetch packages
    exec: [npm, ci, --ignore-scripts]
    verdict: allow
    cell:
      network: host
      host_env: [HTTPS_PROXY, NO_PROXY]
    export:
      out: [node_modules]
cell:
  timeout: 15m
