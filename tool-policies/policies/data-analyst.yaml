# Analysis of data that you mount read-only:
#   --policy data-analyst --mount ./data:/data
# The VM that sees the data has no network. Results go to /workspace.
# For numpy, pandas and matplotlib in every sandbox, copy this file and give execute `template: data-science`.
version: 1
defaults:
  hide: [.env, .netrc, .pgpass, .ssh, .aws]
  limits: {disk: 16GiB}
tools:
  execute:
    limits: {cpus: 2, memory: 4GiB, timeout: 30m, output: 32KiB}
  read_file:
    limits: {output: 64KiB}
