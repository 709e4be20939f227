# Code from strangers: any command may run, once ClamAV has passed the tree.
#
#   allow:  make test
version: 1
default: allow
admit:
  scanner:                      # the tree's path is added; any exit status but 0 refuses
    - clamscan
    - --database=/var/lib/clamav
    - --recursive
    - --max-dir-recursion=2048  # or what lies more than 15 folders deep would pass
    - --infected                # print findings alone, which become the refusal's reason
    - --no-summary
    - --alert-exceeds-max       # or a file too big to scan would pass
  scanner_database: /var/lib/clamav
  scanner_time: 20m
