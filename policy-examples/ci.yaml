# A build server: fixed steps, each with its own time and its own outputs.
#
#   allow:  make all
#   allow:  make -j8 all
#   allow:  make check
#   deny:   make install
#   deny:   sh -c make
version: 1
default: deny
expires: 2h                     # a request that waits longer in a queue must be proposed again
rules:
  - name: build
    exec: [make, all]
    verdict: allow
    export: &program
      out: [build/app]
  - name: parallel build
    exec: [make, "-j[1-9]", all]
    verdict: allow
    export: *program
  - name: tests
    exec: [make, check]
    verdict: allow
    cell:
      timeout: 30m              # a rule's setting replaces the one below
    export:
      out: ["reports/*.xml"]    # these come back after a failure too
cell:
  timeout: 10m
  memory: 4GiB
  env:
    CI: "true"
  host_env: [SOURCE_DATE_EPOCH] # passed from the caller, if it is set
