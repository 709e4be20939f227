# Code that nobody has read: any command may run, but it can change nothing and use little.
#
#   allow:  python3 answer.py
#   allow:  sh -c make
version: 1
default: allow
cell:
  read_only: true               # the workspace; /tmp and HOME stay writable, and count as memory
  memory: 512MiB
  cpu: 30s                      # for all of the cell's processes together
  processes: 64
  descriptors: 256
  file_size: 64MiB
  stream_size: 1MiB             # for standard output, and again for standard error
